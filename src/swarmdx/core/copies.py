"""Rows that repeat each other, which a split must not separate."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components

from swarmdx.core.arrays import Array, FloatArray, IntArray
from swarmdx.core.errors import InputError
from swarmdx.core.splits import as_codes, feasible_folds

# With fewer distinct rows than this for each fold, rows match because the columns are coarse.
_DISTINCT_ROWS_PER_FOLD = 5
# A pattern is common from this share of the rows, or this many rows of differing outcomes.
_COMMON_SHARE, _COMMON_ROWS = 0.01, 5
# A common pattern is chance's work if other rows differ from it in just one column, for this
# share of the columns: chance fills a neighbourhood, where copying fills one point.
_NEIGHBOUR_SHARE = 1 / 3
_BLOCK_COLUMNS = 64


def row_patterns(X: Any) -> IntArray:
    """A number for each row, shared by rows whose values are all equal."""
    frame = _as_frame(X)
    hashes = np.zeros(frame.shape[0], dtype=np.uint64)
    for start in range(0, frame.shape[1], _BLOCK_COLUMNS):
        for cells in _cell_bits(frame, slice(start, start + _BLOCK_COLUMNS)):
            hashes = pd.util.hash_array(hashes + np.uint64(1)) ^ cells
        if len(pd.unique(hashes)) == len(hashes):
            break
    return np.asarray(pd.factorize(hashes)[0], dtype=np.intp)


def _as_frame(X: Any) -> Any:
    if issparse(X):
        return X.tocsc()
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X), copy=False)


def _cell_bits(frame: Any, columns: slice) -> Iterator[Array]:
    """Each column as 64-bit words that are equal where the cells are."""
    block = pd.DataFrame(frame[:, columns].toarray()) if issparse(frame) else frame.iloc[:, columns]
    for _, column in block.items():
        if column.dtype.kind == "f":
            # Adding zero makes -0.0 and 0.0 the same bits. NaN has many forms too.
            values = column.to_numpy(dtype=float, na_value=np.nan) + 0.0
            yield np.where(np.isnan(values), np.nan, values).view(np.uint64)
        elif isinstance(column.dtype, pd.CategoricalDtype):
            yield column.array.codes.astype(np.uint64)
        else:
            yield pd.factorize(column.astype(str) if column.dtype == object else column)[0].astype(
                np.uint64
            )


def join_groups(*groupings: Array) -> IntArray:
    """One grouping that keeps together whatever any of `groupings` does. NaN joins nothing."""
    n_rows = len(groupings[0])
    rows, nodes, n_nodes = [], [], n_rows
    for grouping in groupings:
        codes, distinct = pd.factorize(np.asarray(grouping))
        rows.append(np.flatnonzero(codes >= 0))
        nodes.append(n_nodes + codes[codes >= 0])
        n_nodes += len(distinct)
    edges = np.concatenate(rows), np.concatenate(nodes)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(n_nodes, n_nodes))
    return np.asarray(connected_components(graph, directed=False)[1][:n_rows], dtype=np.intp)


def group_copies(X: Any, y: Array | None, groups: Array | None, n_folds: int) -> IntArray | None:
    """`groups`, joined wherever rows of `X` may be copies. None if every row stands alone.

    `y` holds class labels, or is None for a regression. Matching rows stay apart only where
    chance plainly made them, or where too few distinct rows would remain to fill the folds.
    """
    if groups is not None and np.size(groups) != len(groups):
        raise InputError("`groups` must hold one value for each row. Join its columns into one.")
    given = None if groups is None else join_groups(np.ravel(groups))
    copies = possible_copies(X, y, n_folds)
    if copies is None:
        return given
    joined = copies if given is None else join_groups(given, copies)
    if y is not None and feasible_folds(y, joined, n_folds) < feasible_folds(
        y, given, min(3, n_folds)
    ):
        return given
    return joined


def possible_copies(X: Any, y: Array | None, n_folds: int) -> IntArray | None:
    """A number for each row, shared by rows that may be copies. None if there are none."""
    patterns = row_patterns(X)
    sizes = np.bincount(patterns)
    if len(sizes) == len(patterns):
        return None
    firsts = np.unique(patterns, return_index=True)[1]
    is_common = sizes >= max(_COMMON_ROWS, _COMMON_SHARE * len(patterns))
    # Keeping a common pattern in one fold would leave every fold unlike the whole cohort.
    by_chance = np.zeros(len(sizes), dtype=bool)
    if y is not None:
        classes = as_codes(y)
        is_mixed = np.bincount(patterns, classes != classes[firsts][patterns]) > 0
        by_chance = is_mixed & (sizes >= _COMMON_ROWS)
    is_scarce = len(sizes) < _DISTINCT_ROWS_PER_FOLD * n_folds
    judged = np.flatnonzero(sizes > 1 if is_scarce else is_common & ~by_chance)
    by_chance[judged] |= _neighbour_shares(X, firsts, judged) >= _NEIGHBOUR_SHARE
    if is_scarce and (by_chance.any() or len(sizes) < 2 * n_folds):
        return None
    alone = len(sizes) + np.arange(len(patterns))
    copies = as_codes(np.where(by_chance[patterns], alone, patterns))
    return None if copies.max() + 1 == len(copies) else copies


def _neighbour_shares(X: Any, rows: IntArray, judged: IntArray) -> FloatArray:
    """For `rows[judged]`, the share of columns in which alone some other of `rows` differs."""
    if not len(judged):
        return np.empty(0)
    frame = _as_frame(X)
    distinct = frame[rows] if issparse(frame) else frame.iloc[rows]
    columns = [cells for cells in _cell_bits(distinct, slice(None)) if (cells != cells[0]).any()]
    if not columns:
        return np.ones(len(judged))
    table = np.array(columns)
    differences = (table != table[:, [row]] for row in judged)
    return np.array(
        [differ[:, differ.sum(axis=0) == 1].any(axis=1).mean() for differ in differences]
    )
