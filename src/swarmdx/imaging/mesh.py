"""Measures of a region's marching-cubes surface, taken without building the surface.

On a binary image a cube's triangles depend only on which of its 8 corners are inside, so area and
volume are sums over a table of the 256 cases.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from skimage.measure import marching_cubes

from swarmdx.core.arrays import FloatArray
from swarmdx.imaging.tallies import Geometry


class _Cases(NamedTuple):
    normals: FloatArray
    """The distinct triangles' normals, as long as their areas, in a cube of side 1."""
    triangles: FloatArray
    """(cases, normals) counts."""
    flux: FloatArray
    """By case, the surface's signed area across the first axis."""
    moment: FloatArray
    """By case, that area weighted by its place along the first axis."""


def area_and_volume(geometry: Geometry, spacing: FloatArray) -> tuple[float, float]:
    cases, voxel = _cases(), math.prod(spacing.tolist())
    area = geometry.cases @ cases.triangles @ np.sqrt(cases.normals**2 @ spacing**-2)
    # The divergence theorem, for the field that grows along the first axis.
    volume = abs(geometry.layers @ cases.flux + geometry.cases @ cases.moment)
    return float(area) * voxel, float(volume) * voxel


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
    np.add.at(triangles, (np.array(codes), kind.ravel()), 1)
    flux = np.bincount(codes, normals[:, 0], minlength=256)
    moment = np.bincount(codes, normals[:, 0] * (a + b + c)[:, 0] / 3, minlength=256)
    return _Cases(distinct, triangles, flux.astype(float), moment.astype(float))
