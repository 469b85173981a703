"""Co-occurrence (GLCM) and run-length (GLRLM) features in 2-D or 3-D, named by their IBSI tags.

Each feature is computed for every direction and then averaged. All directions pass through NumPy
together, because on a small lesion the count of calls, not of voxels, sets the time.
"""

import itertools
from collections.abc import Iterator
from functools import cache

import numpy as np

from swarmdx.core.arrays import Array, FloatArray, IntArray
from swarmdx.imaging.intensity import N_LEVELS, entropy

# Level 0 stands for "outside the region".
_SIDE = N_LEVELS + 1
_LEVELS = np.arange(1.0, _SIDE)
_DIFFERENCES = np.arange(float(N_LEVELS))
_SUMS = np.arange(2.0, 2 * N_LEVELS + 1)
_PAIRS_AT_ONCE = 2**21


class Neighbours:
    """A region's grey levels, laid out so that one step in a direction is one addition."""

    def __init__(self, region: Array, levels: IntArray, distance: int = 1) -> None:
        """`levels` holds those of the region's voxels, in the array's order."""
        inside = np.zeros([size + 2 * distance for size in region.shape], dtype=bool)
        inside[(slice(distance, -distance),) * region.ndim] = region
        self.levels = levels
        self.places = inside.ravel().nonzero()[0]
        self.grid = np.zeros(inside.size, dtype=np.intp)
        self.grid[self.places] = levels
        self.steps = distance * _directions(region.ndim) @ inside.strides

    def batches(self) -> Iterator[tuple[IntArray, IntArray]]:
        """Some directions' steps, and the level one step on from each voxel: (steps, voxels)."""
        size = max(1, _PAIRS_AT_ONCE // len(self.places))
        for first in range(0, len(self.steps), size):
            steps = self.steps[first : first + size]
            yield steps, self.grid.take(self.places + steps[:, None])


def texture_features(region: Array, levels: IntArray) -> dict[str, float]:
    neighbours = Neighbours(region, levels)
    pairs, runs = [], []
    for steps, ahead in neighbours.batches():
        pairs.append(_count_pairs(levels, ahead))
        runs.append(_run_features(_count_runs(neighbours, steps, ahead), len(levels)))
    top = int(levels.max())
    return _average([_pair_features(_with_pairs(pairs), top)]) | _average(runs)


def difference_features(region: Array, levels: IntArray) -> dict[str, float]:
    """The grey-level difference method of Weszka, Dyer and Rosenfeld (1976), at distance 2."""
    batches = Neighbours(region, levels, distance=2).batches()
    counts = _with_pairs([_count_pairs(levels, ahead) for _, ahead in batches])
    shares = _marginals(counts)[1]
    features = {
        "gldm_mean": shares @ _DIFFERENCES,
        "gldm_contrast": shares @ _DIFFERENCES**2,
        "gldm_energy": np.vecdot(shares, shares),
        "gldm_entropy": entropy(shares),
        "gldm_inv_diff_mom": shares @ (1 / (1 + _DIFFERENCES**2)),
    }
    return _average([features])


@cache
def _directions(ndim: int) -> IntArray:
    """One of each opposite pair of neighbours: 4 in 2-D, 13 in 3-D."""
    return np.array(
        [way for way in itertools.product((-1, 0, 1), repeat=ndim) if way > (0,) * ndim]
    )


def _average(batches: list[dict[str, FloatArray]]) -> dict[str, float]:
    values = np.concatenate([np.array(list(batch.values())) for batch in batches], axis=1)
    return dict(zip(batches[0], (values.sum(axis=1) / values.shape[1]).tolist(), strict=True))


def _count_pairs(levels: IntArray, ahead: IntArray) -> IntArray:
    """(directions, level, level) counts, not yet symmetric."""
    cells = ahead + levels * _SIDE
    cells += np.arange(len(ahead))[:, None] * _SIDE**2
    counts = np.bincount(cells.ravel(), minlength=len(ahead) * _SIDE**2)
    return counts.reshape(-1, _SIDE, _SIDE)[:, 1:, 1:]


def _with_pairs(batches: list[IntArray]) -> IntArray:
    """The directions that hold a pair; if none does, one of them, so that features are 0."""
    counts = np.concatenate(batches)
    used = counts.any(axis=(1, 2))
    return counts[used] if used.any() else counts[:1]


@cache
def _marginal_weights() -> Array:
    """Sums a flattened matrix by level, by difference of levels and by sum of levels."""
    first, second = np.indices((N_LEVELS, N_LEVELS)).reshape(2, -1)
    level, total = np.eye(N_LEVELS), np.eye(len(_SUMS))
    by_level = (level[first] + level[second]) / 2
    return np.hstack([by_level, level[abs(first - second)], total[first + second]])


def _marginals(counts: IntArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each direction's distribution of levels, of their differences and of their sums."""
    sums = counts.reshape(len(counts), -1).astype(float) @ _marginal_weights()
    sums /= np.maximum(sums[:, :N_LEVELS].sum(axis=1, keepdims=True), 1)
    return sums[:, :N_LEVELS], sums[:, N_LEVELS : 2 * N_LEVELS], sums[:, 2 * N_LEVELS :]


def _pair_features(counts: IntArray, top_level: int) -> dict[str, FloatArray]:
    by_level, by_difference, by_sum = _marginals(counts)
    joint = (counts + counts.transpose(0, 2, 1)).reshape(len(counts), -1).astype(float)
    joint /= np.maximum(joint.sum(axis=1, keepdims=True), 1)

    mean = by_level @ _LEVELS
    dissimilarity, contrast = by_difference @ _DIFFERENCES, by_difference @ _DIFFERENCES**2
    centred = _SUMS - 2 * mean[:, None]
    squares = centred * centred
    weighted = by_sum * squares
    tendency = weighted.sum(axis=1)
    variance, covariance = (tendency + contrast) / 4, (tendency - contrast) / 4
    joint_entropy, level_entropy = entropy(joint), entropy(by_level)
    information = np.maximum(2 * level_entropy - joint_entropy, 0)
    varies = variance > 0
    return {
        "cm_joint_max": joint.max(axis=1),
        "cm_joint_avg": mean,
        "cm_joint_var": variance,
        "cm_joint_entr": joint_entropy,
        "cm_diff_avg": dissimilarity,
        "cm_diff_var": contrast - dissimilarity**2,
        "cm_diff_entr": entropy(by_difference),
        "cm_sum_avg": 2 * mean,
        "cm_sum_var": tendency,
        "cm_sum_entr": entropy(by_sum),
        "cm_energy": np.vecdot(joint, joint),
        "cm_contrast": contrast,
        "cm_dissimilarity": dissimilarity,
        "cm_inv_diff": by_difference @ (1 / (1 + _DIFFERENCES)),
        "cm_inv_diff_norm": by_difference @ (top_level / (top_level + _DIFFERENCES)),
        "cm_inv_diff_mom": by_difference @ (1 / (1 + _DIFFERENCES**2)),
        "cm_inv_diff_mom_norm": by_difference @ (1 / (1 + (_DIFFERENCES / top_level) ** 2)),
        "cm_inv_var": by_difference[:, 1:] @ (1 / _DIFFERENCES[1:] ** 2),
        "cm_corr": np.divide(covariance, variance, out=np.ones(len(mean)), where=varies),
        "cm_auto_corr": covariance + mean**2,
        "cm_clust_tend": tendency,
        "cm_clust_shade": np.vecdot(weighted, centred),
        "cm_clust_prom": np.vecdot(weighted, squares),
        "cm_info_corr1": -information / np.where(varies, level_entropy, 1),
        "cm_info_corr2": np.sqrt(1 - np.exp(-2 * information)),
    }


def _count_runs(neighbours: Neighbours, steps: IntArray, ahead: IntArray) -> IntArray:
    """(directions, length, level) counts.

    The voxels with at least k equal ones ahead number S(k), and a run of length j adds j - k to
    that. So the second difference of S counts the runs, without finding where any starts.
    """
    levels, size = neighbours.levels, len(steps) * _SIDE
    direction, voxel = np.divmod((ahead == levels).ravel().nonzero()[0], len(levels))
    step, level = steps[direction], levels[voxel]
    walkers = np.array([neighbours.places[voxel] + step, step, level, direction * _SIDE + level])
    survivors = [np.tile(np.bincount(levels, minlength=_SIDE), len(steps))]
    while walkers.size:
        place, step, level, cell = walkers
        survivors.append(np.bincount(cell, minlength=size))
        place += step
        walkers = walkers.compress(neighbours.grid[place] == level, axis=1)
    counts = np.array([*survivors, *np.zeros((2, size), dtype=np.intp)])
    runs = counts[:-2] - 2 * counts[1:-1] + counts[2:]
    return np.asarray(runs.reshape(-1, len(steps), _SIDE)[:, :, 1:].transpose(1, 0, 2))


def _run_features(counts: IntArray, n_voxels: int) -> dict[str, FloatArray]:
    n_runs = counts.sum(axis=(1, 2))
    shares = counts / n_runs[:, None, None]
    lengths = np.arange(1.0, counts.shape[1] + 1)
    by_length, by_level = shares.sum(axis=2), shares.sum(axis=1)
    short, low = lengths**-2, _LEVELS**-2
    long, high = lengths**2, _LEVELS**2
    low_by_length, high_by_length = shares @ low, shares @ high
    long_runs, high_runs = by_length @ long, by_level @ high
    level_unevenness = np.vecdot(by_level, by_level)
    length_unevenness = np.vecdot(by_length, by_length)
    return {
        "rlm_sre": by_length @ short,
        "rlm_lre": long_runs,
        "rlm_lgre": by_level @ low,
        "rlm_hgre": high_runs,
        "rlm_srlge": low_by_length @ short,
        "rlm_srhge": high_by_length @ short,
        "rlm_lrlge": low_by_length @ long,
        "rlm_lrhge": high_by_length @ long,
        "rlm_glnu": level_unevenness * n_runs,
        "rlm_glnu_norm": level_unevenness,
        "rlm_rlnu": length_unevenness * n_runs,
        "rlm_rlnu_norm": length_unevenness,
        "rlm_r_perc": n_runs / n_voxels,
        "rlm_gl_var": high_runs - (by_level @ _LEVELS) ** 2,
        "rlm_rl_var": long_runs - (by_length @ lengths) ** 2,
        "rlm_rl_entr": entropy(shares.reshape(len(shares), -1)),
    }
