"""A whole `SwarmSelector` search beside NiaPy's and sklearn-genetic-opt's, per distinct subset.

All maximise accuracy over the same 10 folds, with no cap on the columns, on one thread.
swarmdx and NiaPy run the grey wolf optimizer with 20 wolves; NiaPy's fitness is `cross_val_score`.
Ours is the whole `fit` at its default budget. The peers stop after about 60 subsets, and each
keeps a cache, so that nobody pays for a repeat. Arrhythmia gives its first 150 columns.
"""

import random
from functools import cache

import numpy as np
from scipy.stats import gmean
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn_genetic import GAFeatureSelectionCV

from benchmarks.engine_cases import TEN_FOLDS, matrix
from benchmarks.harness import seconds, table
from benchmarks.peers import niapy_seconds
from swarmdx.estimators.selector import SwarmSelector

TABLES = ["breast cancer", "Z-Alizadeh Sani", "arrhythmia"]
ESTIMATORS = {"KNN": KNeighborsClassifier(), "SVM": SVC()}
SHARED = {"cv": TEN_FOLDS, "scoring": "accuracy"}


def by_swarmdx(estimator, X, y) -> float:
    selector = SwarmSelector(estimator, optimizer="gwo", **SHARED)
    return seconds(lambda: selector.fit(X, y), repeats=2) / selector.n_evaluations_


def by_niapy(estimator, X, y) -> float:
    error = cache(lambda on: 1 - cross_val_score(estimator, X[:, on], y, **SHARED).mean())
    return niapy_seconds(X.shape[1], error, 60) / error.cache_info().misses


def by_genetic(estimator, X, y) -> float:
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (the only generators that it reads)
    search = GAFeatureSelectionCV(
        estimator, population_size=20, generations=1, refit=False, verbose=False, **SHARED
    )
    return seconds(lambda: search.fit(X, y), repeats=1) / len(search.fitness_cache)


def run() -> str:
    rows, ratios = [], []
    for name in TABLES:
        X, y = matrix(name)
        X = X[:, :150]
        for learner, estimator in ESTIMATORS.items():
            ours, *peers = (by(estimator, X, y) for by in (by_swarmdx, by_niapy, by_genetic))
            cells = [f"{peer * 1e3:.0f} ms ({peer / ours:.0f}×)" for peer in peers]
            rows.append(
                [f"{name} ({len(y)} × {X.shape[1]})", learner, f"{ours * 1e3:.2f} ms", *cells]
            )
            ratios.append(np.divide(peers, ours))
    rows.append(["Geometric mean", "", "", *(f"**{mean:.0f}×**" for mean in gmean(ratios))])
    return table(["Table", "Learner", "swarmdx", "NiaPy", "sklearn-genetic-opt"], rows)
