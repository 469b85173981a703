"""The 3-D tallies of `counting` as compiled loops, for extractions long enough to repay compiling.

They are all in this file, because numba's cache misses a change in another. Hot indices are
unsigned, which spares the test for counting from the end.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from swarmdx.core.arrays import Array, BoolArray, FloatArray, IntArray
from swarmdx.imaging.grids import grid_along
from swarmdx.imaging.intensity import N_LEVELS
from swarmdx.imaging.tallies import Geometry, Pairs, Texture, directions

Function = TypeVar("Function", bound=Callable[..., Any])


def geometry(image: FloatArray, region: BoolArray, spacing: FloatArray) -> Geometry:
    padded, cases, layers, scatter, pull = _scan_cubes(image, region, spacing)
    points = _hull_candidates(padded, directions(3))
    return Geometry(
        cases, layers, scatter, pull, *_measure_hull(points, *_hull(points), spacing / 2)
    )


def resampled_texture(
    image: FloatArray, region: BoolArray, spacing: FloatArray, step: float
) -> Texture:
    sides = zip(region.shape, spacing.tolist(), strict=True)
    grids = np.array([grid_along(size, old_step, step) for size, old_step in sides])
    image, coverage = _resample(image, grids), _resample(region.astype(float), grids)
    pairs, runs = _count_neighbours(
        _grey_levels(image, coverage, N_LEVELS), directions(3), N_LEVELS
    )
    return Texture(Pairs(*_summarise(pairs)), runs)


def _kernel(function: Function) -> Function:
    try:
        return cast(Function, njit(nogil=True, cache=True, error_model="numpy")(function))
    except RuntimeError:  # No folder for the cache is writable.
        return cast(Function, njit(nogil=True, error_model="numpy")(function))


@_kernel
def _scan_cubes(
    image: FloatArray, region: BoolArray, spacing: FloatArray
) -> tuple[Array, FloatArray, FloatArray, FloatArray, FloatArray]:
    depth, rows, columns = region.shape
    padded = np.zeros((depth + 2, rows + 2, columns + 2), np.uint8)
    # Sums of the products of 1, z, y, x and the value, two at a time.
    sums = np.zeros((4, 5))
    for z in range(depth):
        for y in range(rows):
            count, along, squares, total, moment = 0.0, 0.0, 0.0, 0.0, 0.0
            for x in range(columns):
                if region[z, y, x]:
                    padded[z + 1, y + 1, x + 1] = 1
                    count, along, squares = count + 1, along + x, squares + x * x
                    total, moment = total + image[z, y, x], moment + x * image[z, y, x]
            row = (count, z * count, y * count, along, total)
            for j in range(5):
                sums[0, j] += row[j]
                sums[1, j] += z * row[j]
                sums[2, j] += y * row[j]
            for j, term in enumerate((along, z * along, y * along, squares, moment)):
                sums[3, j] += term
    scatter, pull = np.zeros((3, 3)), np.zeros(3)
    for i in range(3):
        mean = sums[0, i + 1] / sums[0, 0]
        pull[i] = (sums[i + 1, 4] - mean * sums[0, 4]) * spacing[i]
        for j in range(3):
            scatter[i, j] = (sums[i + 1, j + 1] - mean * sums[0, j + 1]) * spacing[i] * spacing[j]
    cases, layers = np.zeros(256), np.zeros(256)
    for z in range(depth + 1):
        for y in range(rows + 1):
            behind = 0
            for x in range(1, columns + 2):
                ahead = padded[z, y, x] + 4 * padded[z, y + 1, x]
                ahead += 16 * padded[z + 1, y, x] + 64 * padded[z + 1, y + 1, x]
                # Empty and full cubes hold no surface.
                if 0 < behind + 2 * ahead < 255:
                    cases[behind + 2 * ahead] += 1
                    layers[behind + 2 * ahead] += z
                behind = ahead
    return padded, cases, layers, scatter, pull


@_kernel
def _hull_candidates(padded: Array, ways: IntArray) -> IntArray:
    """As in `counting`, but in half voxels. The first four span a tetrahedron within the hull."""
    flat, (_, rows, columns) = padded.ravel(), padded.shape
    strides = (rows * columns, columns, 1)
    corners = []
    for place in range(len(flat)):
        if flat[place]:
            for k in range(len(ways)):
                step = ways[k, 0] * strides[0] + ways[k, 1] * strides[1] + ways[k, 2]
                if flat[place + step] and flat[place - step]:
                    break
            else:
                corners.append(place)
    points, count = np.zeros((4 + 6 * len(corners), 3), np.intp), 0
    for k in range(-1, len(corners)):
        # Taken in order, every point would lie outside the hull so far, and have to be added.
        place = corners[max(k, 0) * 2147483647 % len(corners)]
        for face in range(6 if k >= 0 else 4):
            axis, sign = face % 3, 1 - 2 * (face // 3)
            if k < 0 or not flat[place + sign * strides[axis]]:
                points[count, 0] = 2 * (place // strides[0])
                points[count, 1] = 2 * (place // columns % rows)
                points[count, 2] = 2 * (place % columns)
                points[count, axis] += sign
                count += 1
    return points[:count]


@_kernel
def _hull(points: IntArray) -> tuple[IntArray, FloatArray]:
    """Adds one point at a time. Gives each face's corners, and its plane as a column.

    The planes are whole numbers, which floats hold exactly and test quickly.
    """
    faces, planes = np.zeros((2 * len(points), 3), np.intp), np.zeros((4, 2 * len(points)))
    edges, heights = np.zeros((3 * len(faces), 2), np.intp), np.zeros(len(faces))
    for face, corners in enumerate(((0, 1, 2), (0, 2, 3), (0, 3, 1), (1, 3, 2))):
        faces[face, 0], faces[face, 1], faces[face, 2] = corners
    count, ready = 4, 0
    for new in range(4, len(points) + 1):
        for face in range(ready, count):
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            planes[3, face] = 0
            for k, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
                normal = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
                normal -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
                planes[k, face] = normal
                planes[3, face] += normal * points[a, k]
        if new == len(points):
            break
        z, y, x = points[new, 0], points[new, 1], points[new, 2]
        n_edges, n_seen = 0, 0
        for k in range(count):
            heights[k] = planes[0, k] * z + planes[1, k] * y + planes[2, k] * x - planes[3, k]
            n_seen += heights[k] > 0
        face = count
        while n_edges < 3 * n_seen:
            face -= 1
            if heights[face] > 0:
                count -= 1
                for k in range(3):
                    edges[n_edges, 0], edges[n_edges, 1] = faces[face, k], faces[face, k - 2]
                    n_edges += 1
                for k in range(3):
                    faces[face, k] = faces[count, k]
                for k in range(4):
                    planes[k, face] = planes[k, count]
        ready = count
        # The edges that only one removed face had are the rim of the hole.
        for one in range(n_edges):
            for other in range(n_edges):
                if edges[one, 0] == edges[other, 1] and edges[one, 1] == edges[other, 0]:
                    break
            else:
                faces[count, 0], faces[count, 1] = edges[one, 0], edges[one, 1]
                faces[count, 2] = new
                count += 1
    return faces[:count], planes


@_kernel
def _measure_hull(
    points: IntArray, faces: IntArray, planes: FloatArray, unit: FloatArray
) -> tuple[float, float, float]:
    area, volume, widest = 0.0, 0.0, 0.0
    used, corners, count = np.zeros(len(points), np.intp), np.zeros((len(points), 3)), 0
    for face in range(len(faces)):
        square = 0.0
        for k in range(3):
            square += (planes[k, face] / unit[k]) ** 2
            if not used[faces[face, k]]:
                used[faces[face, k]] = 1
                for axis in range(3):
                    corners[count, axis] = points[faces[face, k], axis] * unit[axis]
                count += 1
        area += math.sqrt(square) / 2
        volume += planes[3, face]
    for one in range(count):
        for other in range(one):
            square = 0.0
            for axis in range(3):
                square += (corners[one, axis] - corners[other, axis]) ** 2
            widest = max(widest, square)
    cell = unit[0] * unit[1] * unit[2]
    return area * cell, volume * cell / 6, math.sqrt(widest)


@_kernel
def _resample(array: FloatArray, grids: FloatArray) -> FloatArray:
    """Each row of `grids` is what `grid_along` gives for an axis."""
    counts = int(grids[0, 0]), int(grids[1, 0]), int(grids[2, 0])
    ends, shares = np.zeros((3, max(counts), 2), np.uintp), np.zeros((3, max(counts)))
    for axis in range(3):
        last = array.shape[axis] - 1
        for new in range(counts[axis]):
            place = min(max(grids[axis, 1] + grids[axis, 2] * new, 0.0), last)
            ends[axis, new, 0], ends[axis, new, 1] = int(place), min(int(place) + 1, last)
            shares[axis, new] = place - int(place)
    result, line = np.empty(counts), np.empty(array.shape[2])
    for z in range(counts[0]):
        below, above, up = ends[0, z, 0], ends[0, z, 1], shares[0, z]
        for y in range(counts[1]):
            front, back, along = ends[1, y, 0], ends[1, y, 1], shares[1, y]
            for x in range(len(line)):
                near = (1 - up) * array[below, front, x] + up * array[above, front, x]
                far = (1 - up) * array[below, back, x] + up * array[above, back, x]
                line[x] = (1 - along) * near + along * far
            for x in range(counts[2]):
                left, right = line[ends[2, x, 0]], line[ends[2, x, 1]]
                result[z, y, x] = left + shares[2, x] * (right - left)
    return result


@_kernel
def _grey_levels(image: FloatArray, coverage: FloatArray, n_levels: int) -> Array:
    """The levels from 1 where the region is, within a border of zeros."""
    values, covered = image.ravel(), coverage.ravel()
    enough, low, high = 0.0, math.inf, -math.inf
    for share in covered:
        enough = max(enough, min(share, 0.5) - 1e-6)
    for place in range(len(values)):
        if covered[place] >= enough:
            values[place] = np.rint(values[place] * 1e6) / 1e6
            low, high = min(low, values[place]), max(high, values[place])
    depth, rows, columns = image.shape
    levels = np.zeros((depth + 2, rows + 2, columns + 2), np.uint8)
    for z in range(depth):
        for y in range(rows):
            for x in range(columns):
                if coverage[z, y, x] >= enough:
                    level = n_levels * (image[z, y, x] - low) / (high - low) if high > low else 0.0
                    levels[z + 1, y + 1, x + 1] = min(int(level) + 1, n_levels)
    return levels


@_kernel
def _count_neighbours(levels: Array, ways: IntArray, n_levels: int) -> tuple[Array, Array]:
    flat, (depth, rows, columns) = levels.ravel(), levels.shape
    places, count = np.zeros(len(flat), np.intp), 0
    for place in range(len(flat)):
        places[count] = place
        count += flat[place] > 0
    pairs = np.zeros((len(ways), n_levels + 1, n_levels + 1), np.int32)
    runs, longest = np.zeros((len(ways), max(depth, rows, columns), n_levels + 1), np.int32), 1
    for way in range(len(ways)):
        step = (ways[way, 0] * rows + ways[way, 1]) * columns + ways[way, 2]
        for place in places[:count]:
            level, ahead = flat[np.uintp(place)], flat[np.uintp(place + step)]
            pairs[way, level, ahead] += 1
            if flat[np.uintp(place - step)] != level:
                length = 1
                while ahead == level:
                    length += 1
                    ahead = flat[np.uintp(place + length * step)]
                runs[way, np.uintp(length - 1), level] += 1
                longest = max(longest, length)
    return pairs, runs[:, :longest, 1:]


@_kernel
def _summarise(pairs: Array) -> tuple[FloatArray, ...]:
    n_ways, n_levels = len(pairs), pairs.shape[1] - 1
    by_level, by_difference = np.zeros((n_ways, n_levels)), np.zeros((n_ways, n_levels))
    by_sum, joint = np.zeros((n_ways, 2 * n_levels - 1)), np.zeros((3, n_ways))
    logs = np.zeros(64)
    for count in range(1, len(logs)):
        logs[count] = math.log2(count)
    row = 0
    for way in range(n_ways):
        total, peak, squares, information = 0, 0, 0.0, 0.0
        for i in range(n_levels):
            for j in range(i + 1):
                count = pairs[way, i + 1, j + 1] + pairs[way, j + 1, i + 1]
                # Both cells of the symmetric matrix at once, or the one on its diagonal.
                both = count if i == j else 2 * count
                total += both
                peak = max(peak, count)
                squares += float(both) * count
                information += both * (logs[count] if count < len(logs) else math.log2(count))
                by_level[row, i] += both / 2
                by_level[row, j] += both / 2
                by_difference[row, i - j] += both
                by_sum[row, i + j] += both
        if total:
            for k in range(n_levels):
                by_level[row, k] /= total
                by_difference[row, k] /= total
            for k in range(2 * n_levels - 1):
                by_sum[row, k] /= total
            joint[0, row], joint[1, row] = peak / total, squares / total / total
            joint[2, row] = math.log2(total) - information / total if peak < total else 0.0
            row += 1
    row = max(row, 1)
    peaks, energies, entropies = joint[0, :row], joint[1, :row], joint[2, :row]
    return by_level[:row], by_difference[:row], by_sum[:row], peaks, energies, entropies
