"""The sums over a region's voxels from which shape and texture features follow.

`counting` takes them with NumPy, and `kernels` with compiled loops. The formulas exist once.
"""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from swarmdx.core.arrays import Array, FloatArray, IntArray


class Geometry(NamedTuple):
    cases: Array
    """How many cubes of 2 × 2 × 2 voxels fall in each of marching cubes' 256 cases."""
    layers: Array
    """By case, the sum of those cubes' places along the first axis."""
    scatter: FloatArray
    """The sum of the outer products of the voxels' offsets from their centre."""
    pull: FloatArray
    """The sum of those offsets, weighted by the voxels' values."""
    hull_area: float
    hull_volume: float
    diameter: float


class Pairs(NamedTuple):
    """The symmetric co-occurrence matrices, a row for each direction that has a pair."""

    by_level: FloatArray
    by_difference: FloatArray
    by_sum: FloatArray
    peak: FloatArray
    energy: FloatArray
    entropy: FloatArray


class Texture(NamedTuple):
    pairs: Pairs
    runs: Array
    """(directions, length, level) counts."""


@cache
def directions(ndim: int) -> IntArray:
    """One of each opposite pair of neighbours: 4 in 2-D, 13 in 3-D."""
    ways = itertools.product((-1, 0, 1), repeat=ndim)
    return np.array([way for way in ways if way > (0,) * ndim])
