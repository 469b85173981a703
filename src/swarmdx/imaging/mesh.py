"""Measures of a region's marching-cubes surface, taken without building the surface.

On a binary image a cube's triangles depend only on which of its 8 corners are inside, so area and
volume are sums over a table of the 256 cases.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from skimage.measure import marching_cubes

from swarmdx.core.arrays import Array, BoolArray, FloatArray, IntArray


class _Cases(NamedTuple):
    normals: FloatArray
    """The distinct triangles' normals, as long as their areas, in a cube of side 1."""
    triangles: FloatArray
    """(cases, normals) counts."""
    flux: FloatArray
    """By case, the surface's signed area across the first axis."""
    moment: FloatArray
    """By case, that area weighted by its place along the first axis."""


def area_and_volume(padded: BoolArray, spacing: FloatArray) -> tuple[float, float]:
    """`padded` has an empty border."""
    cases = _cases()
    codes = padded.view(np.uint8)
    codes = codes[:-1] + codes[1:] * 16
    codes = codes[:, :-1] + codes[:, 1:] * 4
    codes = codes[:, :, :-1] + codes[:, :, 1:] * 2
    layers = codes.reshape(len(codes), -1) + np.arange(0, 256 * len(codes), 256)[:, None]
    by_layer = np.bincount(layers.ravel(), minlength=256 * len(codes)).reshape(-1, 256)
    counts = by_layer.sum(axis=0)
    area = counts @ cases.triangles @ np.sqrt(cases.normals**2 @ spacing**-2)
    # The divergence theorem, for the field that grows along the first axis.
    volume = abs(np.arange(len(codes)) @ by_layer @ cases.flux + counts @ cases.moment)
    voxel = spacing.prod()
    return float(area * voxel), float(volume * voxel)


def hull_candidates(padded: BoolArray, places: IntArray) -> FloatArray:
    """Vertices of the surface, in voxels, among which are all those of its convex hull.

    `places` are the region's flat positions. A vertex lies half a step out from a voxel. It is
    inside the hull if that voxel lies midway between two others.
    """
    flat, strides = padded.ravel(), np.array(padded.strides)
    for ways in _WAYS:
        steps = (ways @ strides)[:, None]
        places = places[~(flat.take(places + steps) & flat.take(places - steps)).any(axis=0)]
    voxel, face = (~flat.take(places[:, None] + _FACES @ strides)).nonzero()
    centres: Array = np.array(np.unravel_index(places[voxel], padded.shape)).T
    return np.asarray(centres + _FACES[face] / 2)


_FACES = np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)])
_WAYS = _FACES[:3], np.array([way for way in np.ndindex(3, 3, 3) if way > (1, 1, 1)]) - 1


@cache
def _cases() -> _Cases:
    codes, corners = [], []
    for code in range(1, 255):
        cube = (code >> np.arange(8) & 1).reshape(2, 2, 2)
        vertices, faces, _, _ = marching_cubes(cube, 0.5, method="lorensen")
        codes += [code] * len(faces)
        corners += list(vertices[faces])
    a, b, c = np.array(corners, dtype=float).transpose(1, 0, 2)
    normals = np.cross(b - a, c - a) / 2
    distinct, kind = np.unique(abs(normals), axis=0, return_inverse=True)
    triangles = np.zeros((256, len(distinct)))
    np.add.at(triangles, (codes, kind.ravel()), 1)
    flux = np.bincount(codes, normals[:, 0], minlength=256)
    moment = np.bincount(codes, normals[:, 0] * (a + b + c)[:, 0] / 3, minlength=256)
    return _Cases(distinct, triangles, flux.astype(float), moment.astype(float))
