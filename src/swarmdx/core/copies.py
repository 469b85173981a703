"""Rows that repeat each other, which a split must not separate."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components

from swarmdx.core.arrays import Array, IntArray
from swarmdx.core.splits import feasible_folds

# With fewer distinct rows than this for each fold, rows match because the columns are coarse.
_DISTINCT_ROWS_PER_FOLD = 5


def row_patterns(X: Any) -> IntArray:
    """A number for each row, shared by rows whose values are all equal."""
    frame = pd.DataFrame(X.toarray() if issparse(X) else X)
    numbers = frame.select_dtypes("number")
    # Adding zero makes -0.0 and 0.0 the same bytes.
    values = np.ascontiguousarray(numbers.to_numpy(dtype=float, na_value=np.nan) + 0.0)
    keys = pd.DataFrame({"numbers": [row.tobytes() for row in values]})
    for position, (_, column) in enumerate(frame.select_dtypes(exclude="number").items()):
        keys[position] = pd.factorize(column)[0]
    return np.asarray(keys.groupby(list(keys), sort=False).ngroup(), dtype=np.intp)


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
    """`groups`, joined wherever rows of `X` are copies. None if every row stands alone.

    `y` holds class labels, or is None for a regression. Copies stay apart only when too few
    distinct rows would remain to fill the folds.
    """
    patterns = row_patterns(X)
    given = None if groups is None else join_groups(groups)
    n_distinct = patterns.max() + 1
    if n_distinct == len(patterns) or n_distinct < _DISTINCT_ROWS_PER_FOLD * n_folds:
        return given
    joined = patterns if given is None else join_groups(given, patterns)
    if y is not None and feasible_folds(y, joined, n_folds) < min(3, feasible_folds(y, given, 3)):
        return given
    return joined
