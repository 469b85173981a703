"""How far each optimizer ends from the best of Pima's 255 feature subsets.

The cost is that of the crow search and grey wolf study: the 10-fold error of an RBF SVM (C = 32,
γ = 0.125) on the 392 complete rows, scaled to [-1, 1]. Each optimizer runs with its default
settings from 100 seeds. The gap is in percentage points of accuracy.
"""

import numpy as np
import pandas as pd
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from benchmarks.harness import DATA, table
from swarmdx.core.splits import make_folds
from swarmdx.fitness.engine import make_fitness
from swarmdx.optimizers.catalogue import OPTIMIZER_NAMES
from swarmdx.search.choice import DEFAULT_BUDGET
from swarmdx.search.driver import search
from swarmdx.search.spaces import SubsetSpace

BUDGETS = (100, DEFAULT_BUDGET)
SEEDS = range(100)
ZERO_IS_MISSING = ["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"]


def run() -> str:
    pima = pd.read_csv(DATA / "tables" / "pima_diabetes.csv")
    pima = pima[pima[ZERO_IS_MISSING].all(axis=1)]
    y = pima.pop("Outcome").to_numpy()
    svm, folds = SVC(C=32, gamma=0.125), make_folds(y, n_folds=10)
    fitness = make_fitness(svm, minmax_scale(pima, (-1, 1)), y, folds)
    space, cache = SubsetSpace(pima.shape[1]), {}

    def error(masks: np.ndarray, _: None) -> np.ndarray:
        return 100 * (1 - fitness(masks).mean(axis=1))

    def summary(name: str, budget: int) -> list[str]:
        options = {"optimizer": name, "budget": budget, "cache": cache}
        results = [search(space, error, seed=seed, **options) for seed in SEEDS]
        gaps = np.array([result.cost - best.cost for result in results])
        distinct = np.mean([result.n_evaluations for result in results])
        return [f"{gaps.mean():.2f}", f"{np.mean(gaps < 1e-9):.0%}", f"{distinct:.0f}"]

    best = search(space, error, optimizer="exhaustive", cache=cache)
    header = ["Optimizer"]
    for budget in BUDGETS:
        header += [f"Budget {budget:,}: mean gap", "Optimum found", "Distinct subsets"]
    rows = [
        [f"`{name}`", *(cell for budget in BUDGETS for cell in summary(name, budget))]
        for name in OPTIMIZER_NAMES
        if name != "exhaustive"
    ]
    return (
        f"{table(header, rows)}\n\nThe optimum has {best.mask.sum()} features and an accuracy of "
        f"{100 - best.cost:.2f}%. The median subset's gap is "
        f"{np.median(list(cache.values())) - best.cost:.2f}."
    )
