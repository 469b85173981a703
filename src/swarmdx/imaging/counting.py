"""The tallies in NumPy, for any dimension and with nothing to compile."""

import math
from functools import cache

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from swarmdx.core.arrays import Array, BoolArray, FloatArray, IntArray
from swarmdx.imaging.grids import resample
from swarmdx.imaging.intensity import N_LEVELS, entropy, grey_levels
from swarmdx.imaging.tallies import Geometry, Pairs, Texture, directions

# Level 0 stands for "outside the region".
_SIDE = N_LEVELS + 1
_FACES = np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])


def geometry(image: FloatArray, region: BoolArray, spacing: FloatArray) -> Geometry:
    padded = np.ascontiguousarray(np.pad(region, 1))
    codes = padded.view(np.uint8)
    codes = codes[:-1] + codes[1:] * 16
    codes = codes[:, :-1] + codes[:, 1:] * 4
    codes = codes[:, :, :-1] + codes[:, :, 1:] * 2
    by_layer = np.array([np.bincount(layer.ravel(), minlength=256) for layer in codes])
    offsets = np.argwhere(region) * spacing
    offsets -= offsets.mean(axis=0)
    hull = ConvexHull(_hull_candidates(padded) * spacing)
    return Geometry(
        cases=by_layer.sum(axis=0),
        layers=np.arange(len(codes)) @ by_layer,
        scatter=offsets.T @ offsets,
        pull=image[region] @ offsets,
        hull_area=hull.area,
        hull_volume=hull.volume,
        diameter=math.sqrt(pdist(hull.points[hull.vertices], "sqeuclidean").max()),
    )


def resampled_texture(
    image: FloatArray, region: BoolArray, spacing: FloatArray, step: float
) -> Texture:
    cubes, coverage = resample(np.array([image, region]), spacing, step)
    # A region thinner than a cube keeps its best-covered cubes.
    inside = coverage >= min(0.5, coverage.max()) - 1e-6
    # Rounding keeps the interpolation's last digit from making levels in a constant region.
    return texture(inside, grey_levels(cubes[inside].round(6)))


def texture(region: BoolArray, levels: IntArray, distance: int = 1) -> Texture:
    """`levels` holds those of the region's voxels, in the array's order."""
    inside = np.ascontiguousarray(np.pad(region, distance))
    places = np.flatnonzero(inside)
    grid = np.zeros(inside.size, dtype=np.int8)
    grid[places] = levels
    steps = distance * directions(region.ndim) @ inside.strides
    pairs = np.array(
        [np.bincount(levels * _SIDE + grid[places + step], minlength=_SIDE**2) for step in steps]
    )
    survivors = np.zeros((len(steps), max(region.shape) + 2, _SIDE), dtype=np.intp)
    for counts, step in zip(survivors, steps, strict=True):
        walkers, length = places, 0
        while len(walkers):
            counts[length] = np.bincount(grid[walkers], minlength=_SIDE)
            walkers, length = walkers[grid[walkers] == grid[walkers + step]] + step, length + 1
    # A run of length j has j - k voxels with k equal ones ahead: the second difference counts it.
    runs = np.diff(survivors, 2, axis=1)[:, :, 1:]
    return Texture(_summarise(pairs.reshape(-1, _SIDE, _SIDE)[:, 1:, 1:]), runs)


def _summarise(counts: IntArray) -> Pairs:
    used = counts.any(axis=(1, 2))
    # With no pair at all, one empty matrix makes the features 0.
    counts = counts[used] if used.any() else counts[:1]
    joint = (counts + counts.transpose(0, 2, 1)).reshape(len(counts), -1)
    shares = joint / np.maximum(joint.sum(axis=1, keepdims=True), 1)
    by_level, by_difference, by_sum = (shares @ weights for weights in _marginal_weights())
    energy = np.vecdot(shares, shares)
    return Pairs(by_level, by_difference, by_sum, shares.max(axis=1), energy, entropy(shares))


@cache
def _marginal_weights() -> list[Array]:
    """Each sums a flattened matrix: by level, by difference of levels, and by sum of levels."""
    first, second = np.indices((N_LEVELS, N_LEVELS)).reshape(2, -1)
    return [np.eye(key.max() + 1)[key] for key in (first, abs(first - second), first + second)]


def _hull_candidates(padded: BoolArray) -> FloatArray:
    """Vertices of the surface, in voxels, among which are all those of its convex hull.

    A vertex lies half a step out from a voxel. It is inside the hull if that voxel lies midway
    between two others.
    """
    flat, places = padded.ravel(), np.flatnonzero(padded)
    for step in directions(3) @ padded.strides:
        places = places[~(flat[places + step] & flat[places - step])]
    voxel, face = (~flat[places[:, None] + _FACES @ padded.strides]).nonzero()
    centres = np.transpose(np.unravel_index(places[voxel], padded.shape))
    return np.asarray(centres + _FACES[face] / 2)
