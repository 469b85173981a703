"""Fitting an ensemble's member on some of the rows, without losing a class or splitting a group."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV

from swarmdx.core.arrays import FloatArray, Folds, IntArray
from swarmdx.core.errors import InputError


def with_probabilities(member: Any, folds: Folds) -> Any:
    """`member`, with Platt's sigmoid on its out-of-fold margins if it has no probabilities."""
    if hasattr(member, "predict_proba"):
        return member
    numbers = fold_numbers(folds)
    return CalibratedClassifierCV(member, cv=_as_folds(numbers), ensemble=False)


def fit_member(member: Any, X: FloatArray, y: IntArray, rows: IntArray, folds: Folds) -> Any:
    """A copy with probabilities, fitted on `rows`. Repeats of a row share its fold."""
    rows = with_every_class(rows, y)
    if not hasattr(member, "predict_proba"):
        inner = _as_folds(fold_numbers(folds, len(y))[rows])
        inner = [(with_every_class(train, y[rows]), test) for train, test in inner]
        member = CalibratedClassifierCV(member, cv=inner, ensemble=False)
    return clone(member).fit(X[rows], y[rows])


def with_every_class(rows: IntArray, y: IntArray) -> IntArray:
    """`rows`, and one row of each class that they lack."""
    classes, first_rows = np.unique(y, return_index=True)
    return np.append(rows, first_rows[~np.isin(classes, y[rows])])


def fold_numbers(folds: Folds, n_rows: int | None = None) -> IntArray:
    """The first fold that holds each row out, or -1."""
    n_divided = 1 + max(int(np.max(part)) for fold in folds for part in fold)
    if n_rows not in (None, n_divided):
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
