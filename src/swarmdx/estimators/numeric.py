"""Any table as plain numbers on their own scales, and each column's strength alone."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_selection import f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, scale

from swarmdx.core.arrays import Array, FloatArray, IntArray
from swarmdx.core.errors import InputError

# Rarer levels are pooled, so that a column of names does not become a column for each row.
_MOST_LEVELS = 20


@dataclass(frozen=True)
class Numeric:
    with_gaps: Any
    """Numbers as they came, and categories one-hot."""
    matrix: Any
    """The same, with medians in place of NaN."""
    sources: IntArray
    """The table's column behind each of the matrix's."""
    changed: bool

    @property
    def scaled(self) -> FloatArray:
        """The matrix as dense z-scores."""
        dense = self.matrix.toarray() if sparse.issparse(self.matrix) else self.matrix
        return np.asarray(scale(dense))


def as_numeric(X: Any) -> Numeric:
    """Encode an array, a sparse matrix or a frame. No label is read."""
    sources = np.arange(X.shape[1])
    if sparse.issparse(X):
        # An estimator that takes NaN in an array may still refuse it in a sparse matrix.
        if changed := bool(np.isnan(X.data).any()):
            X = SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(X)
        return Numeric(X, X, sources, changed)
    frame = pd.DataFrame(X, copy=False).set_axis(sources, axis=1).infer_objects()
    numbers = frame.select_dtypes(["number", "bool"])
    others = frame.drop(columns=numbers.columns)
    values, sources = numbers.to_numpy(dtype=float, na_value=np.nan), numbers.columns.to_numpy()
    if len(infinite := sources[np.isinf(values).any(axis=0)]):
        name = X.columns[infinite[0]] if hasattr(X, "columns") else infinite[0]
        raise InputError(f"Column {name} holds an infinite value. Replace it with NaN.")
    for source, column in others.items():
        block = _encode(column)
        values = np.hstack((values, block))
        sources = np.append(sources, [source] * block.shape[1])
    if others.shape[1]:
        order = sources.argsort(kind="stable")
        values, sources = values[:, order], sources[order]
    gaps = np.isnan(values)
    filled = (
        np.where(gaps, pd.DataFrame(values).median().fillna(0), values) if gaps.any() else values
    )
    return Numeric(values, filled, sources, changed=bool(others.shape[1] or gaps.any()))


def _encode(column: pd.Series) -> FloatArray:
    if column.dtype == object and column.dropna().map(pd.api.types.is_number).all():
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan)[:, None])
    encoder = OneHotEncoder(drop="if_binary", max_categories=_MOST_LEVELS, sparse_output=False)
    return np.asarray(encoder.fit_transform(column.to_numpy(dtype=str)[:, None]))


def column_strengths(numeric: Numeric, y: Array, classes: bool) -> FloatArray:
    """Each source column's F statistic against `y`; for a category, that of its best level."""
    with warnings.catch_warnings(action="ignore"):  # Constant columns give NaN, and rank last.
        statistics = (f_classif if classes else f_regression)(numeric.matrix, y)[0]
    strengths = np.zeros(numeric.sources.max() + 1)
    np.fmax.at(strengths, numeric.sources, statistics)
    return strengths
