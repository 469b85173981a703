"""How nearly each column, alone, tells the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from swarmdx.core.arrays import FloatArray, IntArray

LEAK = 0.97
"""A rule on one column that is right this often in every class gives the outcome away."""
STRONG = 0.93

_ROWS_PER_CLASS = 2000
_FEW_VALUES = 12
# Below these counts, a measurement can separate the classes by being a good marker.
_LEAST_ROWS, _LEAST_PER_CLASS = 50, 10
_LEAST_PATIENTS, _MARKER = 20, 0.8
_WIDE, _PAIRS = 500, 64


@dataclass(frozen=True)
class Strength:
    column: str
    recall: float
    """The share right in the class where the column's best rule does worst."""
    by_missing: bool
    is_leak: bool


def strong_columns(features: pd.DataFrame, y: IntArray, *, genes: bool) -> Iterator[Strength]:
    """The columns whose recall reaches `STRONG`. With `genes`, only those of few values count."""
    rng = np.random.default_rng(0)
    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    if max(map(len, members)) > _ROWS_PER_CLASS:
        rows = np.concatenate([rng.permutation(found)[:_ROWS_PER_CLASS] for found in members])
        features, y = features.iloc[rows], y[rows]
    y = np.unique(y, return_inverse=True)[1]
    if features.shape[1] > _WIDE:
        features = features.loc[:, _worth_a_look(features, y, rng, genes=genes)]
    for name, column in features.items():
        codes, distinct = pd.factorize(column)
        is_coded = column.dtype.kind != "f" or len(distinct) <= _FEW_VALUES
        filled = codes >= 0
        by_values = _by_level(codes, y) if is_coded else 0.0
        if is_coded and not filled.all():
            by_values = max(by_values, _by_level(codes[filled], y[filled], y.max() + 1))
        if column.dtype.kind == "f" and not genes:
            by_values = max(by_values, _by_cuts(column.to_numpy()[filled], y[filled], y.max() + 1))
        by_missing = 0.0 if filled.all() else _by_level(filled.astype(np.intp), y)
        recall = max(by_values, by_missing)
        if recall < STRONG:
            continue
        counts = np.bincount(y if by_missing >= by_values else y[filled], minlength=y.max() + 1)
        is_label = len(distinct) <= 2 * len(counts) and column.dtype.kind != "f"
        is_label |= len(distinct) <= len(counts) or by_missing >= by_values
        if is_label and not (genes and by_missing >= by_values):
            has_evidence = len(y) >= 12 and np.bincount(y).min() >= 3
        else:
            has_evidence = counts.sum() >= _LEAST_ROWS and np.sort(counts)[-2] >= _LEAST_PER_CLASS
        yield Strength(name, recall, by_missing >= by_values, recall >= LEAK and bool(has_evidence))


def recurs_with_outcome(column: pd.Series, y: IntArray) -> bool:
    """Whether rows that share one of the column's many values share their outcome too.

    A patient's rows do that, under any name. A strong marker does it as well, but by its size.
    """
    codes, distinct = pd.factorize(column)
    if not _LEAST_PATIENTS <= len(distinct) <= 0.75 * len(column) or (codes < 0).any():
        return False
    if column.dtype.kind == "f":
        values = column.to_numpy()
        if (values % 1).any() or _by_cuts(values, y, y.max() + 1) > _MARKER:
            return False
    return _by_level(codes, y) >= LEAK


def _worth_a_look(
    features: pd.DataFrame, y: IntArray, rng: np.random.Generator, *, genes: bool
) -> np.ndarray:
    """A quick sieve: a leak orders nearly every pair of rows from two classes the same way."""
    is_number = features.dtypes.to_numpy() == np.dtype(float)
    largest = np.argsort(np.bincount(y))[-2:]
    first, second = (
        features.iloc[rng.choice(np.flatnonzero(y == label), _PAIRS)]
        .loc[:, is_number]
        .to_numpy(dtype=float)
        for label in largest
    )
    above, below, level = (
        (test(first, second)).sum(axis=0) for test in (np.greater, np.less, np.equal)
    )
    ordered = np.maximum(above, below) > 0.8 * (above + below + level)
    if genes:
        ordered &= (first == first[0]).sum(axis=0) + (first == first[1]).sum(axis=0) > _PAIRS / 2
    look = ~is_number
    look[is_number] = ordered | ((np.isnan(first) != np.isnan(second)).mean(axis=0) > 0.8)
    return np.asarray(look)


def _by_level(codes: IntArray, y: IntArray, n_classes: int = 0) -> float:
    """The worst recall when each row is given the commonest class of the others at its level."""
    n_classes = n_classes or y.max() + 1
    totals = np.bincount(y, minlength=n_classes)
    if totals.min() < 3 and (n_classes == 2 or not len(y)):
        return 0.0
    levels = codes + 1
    table = np.zeros((levels.max() + 1, n_classes))
    np.add.at(table, (levels, y), 1)
    others = table[levels] - np.eye(n_classes)[y]
    # A level seen once says nothing either way, so long as most rows are at other levels.
    judged = others.any(axis=1)
    right = (others / np.maximum(totals, 1)).argmax(axis=1) == y
    n_judged = np.bincount(y[judged], minlength=n_classes)
    sizeable = totals >= 3
    if sizeable.sum() < 2 or (n_judged < totals / 2)[sizeable].any():
        return 0.0
    return float(
        (np.bincount(y[judged], right[judged], n_classes) / np.maximum(n_judged, 1))[sizeable].min()
    )


def _by_cuts(values: FloatArray, y: IntArray, n_classes: int) -> float:
    """The worst recall of the best cut-offs, with the classes in the order of their medians."""
    classes = [np.sort(values[y == label]) for label in range(n_classes)]
    classes = sorted((found for found in classes if len(found) >= 3), key=np.median)
    if len(classes) < 2:
        return 0.0
    cuts = [-np.inf]
    for lower, upper in pairwise(classes):
        below = lower.searchsorted(lower, "right") / len(lower)
        above = 1 - upper.searchsorted(lower, "right") / len(upper)
        cuts.append(lower[np.minimum(below, above).argmax()])
    bounds = pairwise([*cuts, np.inf])
    return min(
        float(np.mean((found > low) & (found <= high)))
        for found, (low, high) in zip(classes, bounds, strict=True)
    )
