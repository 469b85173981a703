"""`score_subsets` beside `cross_val_score`: 10 folds, accuracy, one thread.

Both score the same 30 random subsets of 5 to 20 columns of each table. Our time is the whole
call, set-up included. A cell gives the ratio, then our milliseconds and scikit-learn's a subset.
"""

from scipy.stats import gmean
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from benchmarks.engine_cases import SMALL_TABLES, TEN_FOLDS, matrix, race, random_masks, title
from benchmarks.harness import table

ESTIMATORS = {
    "KNN": KNeighborsClassifier(),
    "SVM, C = 1": SVC(),
    "SVM, C = 32, γ = 0.125": SVC(C=32, gamma=0.125),
    "Logistic": LogisticRegression(),
}


def run() -> str:
    rows, races = [], []
    for name in SMALL_TABLES:
        X, y = matrix(name)
        masks = random_masks(X.shape[1], 30)
        line = [race(e, X, y, masks, cv=TEN_FOLDS, scoring="accuracy") for e in ESTIMATORS.values()]
        cells = [f"{r.ratio:.0f}× ({r.ours * 1e3:.2f} / {r.theirs * 1e3:.0f} ms)" for r in line]
        rows.append([title(name), *cells])
        races += line
    ratios = [r.ratio for r in races]
    return (
        f"{table(['Table', *ESTIMATORS], rows)}\n\n"
        f"Geometric mean **{gmean(ratios):.0f}×**; lowest {min(ratios):.0f}×. No case's mean "
        f"accuracy is more than {max(abs(r.difference) for r in races):.4f} from scikit-learn's."
    )
