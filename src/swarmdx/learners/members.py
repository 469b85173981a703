"""Fitting an ensemble's member on some of the rows, without losing a class or splitting a group."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.utils.validation import has_fit_parameter

from swarmdx.core.arrays import FloatArray, Folds, IntArray
from swarmdx.core.errors import InputError
from swarmdx.learners.export import export
from swarmdx.learners.native import Classifier
from swarmdx.model.predictors import Predictor


class Member(Classifier):
    """`fit_member` as an estimator, for scikit-learn's voting, which knows nothing of folds."""

    def __init__(self, estimator: Any, folds: Folds) -> None:
        self.estimator = estimator
        self.folds = folds

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._training_data(X, y)
        self.estimator_ = fit_member(self.estimator, X, y, np.arange(len(y)), self.folds)
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        return np.asarray(self.estimator_.predict_proba(self._new_data(X)), dtype=float)

    def to_predictor(self) -> Predictor:
        return export(self.estimator_)


def fit_member(
    member: Any, X: FloatArray, y: IntArray, rows: IntArray, folds: Folds, *, platt: bool = True
) -> Any:
    """A copy fitted on `rows`, whose own splits follow `folds`. Repeats of a row share its fold.

    With `platt`, a member without probabilities gets a sigmoid of its out-of-fold margins.
    """
    rows = with_every_class(rows, y)
    X, y, numbers = X[rows], y[rows], fold_numbers(folds, len(y))[rows]
    if platt and not hasattr(member, "predict_proba"):
        inner = [(with_every_class(train, y), test) for train, test in _as_folds(numbers)]
        return CalibratedClassifierCV(member, cv=inner, ensemble=False).fit(X, y)
    groups = {"groups": numbers} if has_fit_parameter(member, "groups") else {}
    return clone(member).fit(X, y, **groups)


def with_every_class(rows: IntArray, y: IntArray) -> IntArray:
    """`rows`, and one row of each class that they lack."""
    classes, first_rows = np.unique(y, return_index=True)
    return np.append(rows, first_rows[~np.isin(classes, y[rows])])


def fold_numbers(folds: Folds, n_rows: int) -> IntArray:
    """The first fold that holds each row out, or -1."""
    n_divided = 1 + max(int(np.max(part)) for fold in folds for part in fold)
    if n_rows != n_divided:
        raise InputError(
            f"The ensemble's folds divide {n_divided:,} rows, but it was given {n_rows:,}. "
            "Make the folds from the rows that it is fitted on."
        )
    numbers = np.full(n_divided, -1)
    for number in reversed(range(len(folds))):
        numbers[folds[number][1]] = number
    return numbers


def _as_folds(numbers: IntArray) -> Folds:
    distinct = np.unique(numbers)
    if len(distinct) == 1:
        # Two folds leave a training part with nothing further to hold out.
        return [(np.arange(len(numbers)), np.arange(len(numbers)))]
    return [(np.flatnonzero(numbers != n), np.flatnonzero(numbers == n)) for n in distinct]
