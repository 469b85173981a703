"""Tree ensembles through `score_subsets`, beside `cross_val_score`: 10 folds, AUC, one thread.

Both fit stock estimators of 100 trees to the same 4 random subsets of 5 to 20 columns of each
table. Our time is the whole call. A cell gives the ratio, then our mean AUC less scikit-learn's,
which is partly chance, as the two draw different random numbers.
"""

import numpy as np
from scipy.stats import gmean
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)

from benchmarks.engine_cases import SMALL_TABLES, TEN_FOLDS, matrix, race, random_masks, title
from benchmarks.harness import table

ESTIMATORS = {
    "Random forest": RandomForestClassifier(random_state=0),
    "Extra trees": ExtraTreesClassifier(random_state=0),
    "Gradient boosting": GradientBoostingClassifier(random_state=0),
}


def run() -> str:
    rows, races = [], []
    for name in SMALL_TABLES:
        X, y = matrix(name)
        masks = random_masks(X.shape[1], 4)
        line = [race(e, X, y, masks, cv=TEN_FOLDS, scoring="roc_auc") for e in ESTIMATORS.values()]
        rows.append([title(name), *(f"{r.ratio:.0f}× ({r.difference:+.3f})" for r in line)])
        races.append(line)
    means = [
        f"**{gmean([r.ratio for r in column]):.0f}×** "
        f"({np.mean([r.difference for r in column]):+.3f})"
        for column in zip(*races, strict=True)
    ]
    return table(["Table", *ESTIMATORS], [*rows, ["Geometric mean (mean)", *means]])
