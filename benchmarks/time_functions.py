"""The public functions and classes on one thread, small and large, on made-up tables.

Where scikit-learn can do the same job, it stands beside them. Ridge classifiers have no kernel, so
those rows time the generic path and everything around it.
"""

import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.stats import loguniform
from sklearn.base import clone
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import (
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import swarmdx
from benchmarks.commands import made_up_arrays
from benchmarks.harness import seconds, table
from swarmdx.report.fit import render

SIZES = (300, 20), (50_000, 20)
CANDIDATES = 30


def _jobs(X, y, folder: Path):
    """The name, our way, the peer's name, and its way."""
    ridge, logistic = RidgeClassifier(), make_pipeline(StandardScaler(), LogisticRegression())
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    measures = ["roc_auc", "accuracy", "recall", "precision", "f1", "neg_brier_score"]
    yield (
        "`evaluate`, logistic",
        lambda: swarmdx.evaluate(logistic, X, y).performance,
        "`cross_validate`, no intervals",
        lambda: cross_validate(logistic, X, y, cv=folds, scoring=measures),
    )
    space = {"alpha": loguniform(1e-3, 1e3)}
    yield (
        "`SwarmSearchCV`, ridge",
        lambda: swarmdx.SwarmSearchCV(ridge, space, budget=CANDIDATES).fit(X, y),
        "`RandomizedSearchCV`",
        lambda: RandomizedSearchCV(ridge, space, n_iter=CANDIDATES).fit(X, y),
    )
    selector = swarmdx.SwarmSelector(ridge, budget=CANDIDATES, max_features=10)
    masks = [np.random.default_rng(k).permutation(X.shape[1])[:10] for k in range(CANDIDATES)]
    yield (
        "`SwarmSelector`, ridge",
        lambda: selector.fit(X, y),
        "`cross_val_score` of as many subsets",
        lambda: [cross_val_score(ridge, X[:, columns], y) for columns in masks],
    )
    forward = make_pipeline(
        SequentialFeatureSelector(logistic, n_features_to_select=5), clone(logistic)
    )
    classifier = swarmdx.SwarmClassifier(max_features=5)
    yield (
        "`SwarmClassifier.fit`",
        lambda: classifier.fit(X, y),
        "forward selection",
        lambda: forward.fit(X, y),
    )
    yield (
        "`SwarmClassifier.predict_proba`",
        lambda: classifier.predict_proba(X),
        "its pipeline",
        lambda: forward.predict_proba(X),
    )
    classifier.model_.save(folder / "model.json")
    joblib.dump(forward, folder / "model.pickle")
    yield (
        "`load_model`",
        lambda: swarmdx.load_model(folder / "model.json"),
        "`joblib.load`",
        lambda: joblib.load(folder / "model.pickle"),
    )


def _milliseconds(time: float) -> str:
    return f"{1000 * time:,.{1 if time < 0.01 else 0}f} ms"


def _measure(rows: int, columns: int):
    X, y = made_up_arrays(rows, columns)
    with tempfile.TemporaryDirectory() as folder:
        for name, ours, peer, theirs in _jobs(X, y, Path(folder)):
            own, other = seconds(ours), seconds(theirs)
            yield name, peer, f"{_milliseconds(own)} ({other / own:.1f}×)"
    results = swarmdx.fit(pd.DataFrame(X).add_prefix("m").assign(outcome=y), "outcome").results
    yield "Drawing the report", "", _milliseconds(seconds(lambda: render(results)))


def run() -> str:
    small, large = (list(_measure(*size)) for size in SIZES)
    header = ["Job", "Peer", *(f"{rows:,} × {columns}" for rows, columns in SIZES)]
    return table(header, [[*one, other[-1]] for one, other in zip(small, large, strict=True)])
