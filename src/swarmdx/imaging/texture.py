"""Co-occurrence (GLCM) and run-length (GLRLM) features in 2-D or 3-D, named by their IBSI tags.

Each feature is computed for every direction and then averaged. On a small lesion the count of
NumPy calls sets the time, so features that are weighted sums share one matrix product.
"""

from functools import cache

import numpy as np

from swarmdx.core.arrays import Array, FloatArray
from swarmdx.imaging.intensity import N_LEVELS, entropy
from swarmdx.imaging.tallies import Pairs, Texture

_LEVELS = np.arange(1.0, N_LEVELS + 1)
_SUMS = np.arange(2.0, 2 * N_LEVELS + 1)


def texture_features(texture: Texture, top_level: int = N_LEVELS) -> dict[str, float]:
    return _average(_pair_features(texture.pairs, top_level)) | _average(
        _run_features(texture.runs)
    )


def difference_features(pairs: Pairs) -> dict[str, float]:
    """The grey-level difference method of Weszka, Dyer and Rosenfeld (1976)."""
    shares = pairs.by_difference
    mean, contrast, _, _, moment, _, _ = _difference_weights(N_LEVELS) @ shares.T
    return _average(
        {
            "gldm_mean": mean,
            "gldm_contrast": contrast,
            "gldm_energy": np.vecdot(shares, shares),
            "gldm_entropy": entropy(shares),
            "gldm_inv_diff_mom": moment,
        }
    )


def _average(features: dict[str, FloatArray]) -> dict[str, float]:
    values = np.array(list(features.values()))
    return dict(zip(features, (values.sum(axis=1) / values.shape[1]).tolist(), strict=True))


@cache
def _difference_weights(top_level: int) -> FloatArray:
    k = np.arange(float(N_LEVELS))
    inverses = [1 / (1 + term) for term in (k, k / top_level, k**2, (k / top_level) ** 2)]
    return np.array([k, k**2, *inverses, (k > 0) / np.maximum(k, 1) ** 2])


@cache
def _emphases(count: int) -> FloatArray:
    """The powers 0, 1, 2 and -2 of the numbers from 1 to `count`."""
    return np.array([np.arange(1.0, count + 1) ** power for power in (0, 1, 2, -2)])


def _pair_features(pairs: Pairs, top_level: int) -> dict[str, FloatArray]:
    mean = pairs.by_level @ _LEVELS
    sum_mean = 2 * mean
    by_difference = _difference_weights(top_level) @ pairs.by_difference.T
    dissimilarity, contrast, inverse, inverse_norm, moment, moment_norm, inverse_var = by_difference
    centred = _SUMS - sum_mean[:, None]
    squares = centred * centred
    weighted = pairs.by_sum * squares
    tendency = np.vecdot(pairs.by_sum, squares)
    variance, covariance = (tendency + contrast) / 4, (tendency - contrast) / 4
    level_entropy = entropy(pairs.by_level)
    information = np.maximum(2 * level_entropy - pairs.entropy, 0)
    # Adding it to both sides of a ratio gives the value agreed for one grey level.
    constant = variance == 0
    return {
        "cm_joint_max": pairs.peak,
        "cm_joint_avg": mean,
        "cm_joint_var": variance,
        "cm_joint_entr": pairs.entropy,
        "cm_diff_avg": dissimilarity,
        "cm_diff_var": contrast - dissimilarity**2,
        "cm_diff_entr": entropy(pairs.by_difference),
        "cm_sum_avg": sum_mean,
        "cm_sum_var": tendency,
        "cm_sum_entr": entropy(pairs.by_sum),
        "cm_energy": pairs.energy,
        "cm_contrast": contrast,
        "cm_dissimilarity": dissimilarity,
        "cm_inv_diff": inverse,
        "cm_inv_diff_norm": inverse_norm,
        "cm_inv_diff_mom": moment,
        "cm_inv_diff_mom_norm": moment_norm,
        "cm_inv_var": inverse_var,
        "cm_corr": (covariance + constant) / (variance + constant),
        "cm_auto_corr": covariance + mean**2,
        "cm_clust_tend": tendency,
        "cm_clust_shade": np.vecdot(weighted, centred),
        "cm_clust_prom": np.vecdot(weighted, squares),
        "cm_info_corr1": -information / (level_entropy + constant),
        "cm_info_corr2": np.sqrt(-np.expm1(-2 * information)),
    }


def _run_features(counts: Array) -> dict[str, FloatArray]:
    n_runs = counts.sum(axis=(1, 2))
    shares = counts / n_runs[:, None, None]
    by_length = shares @ _emphases(N_LEVELS).T
    # The mean of every product of a power of the length and a power of the level.
    any_run, length, long, short = (_emphases(counts.shape[1]) @ by_length).transpose(1, 2, 0)
    level, high, low = 1, 2, 3
    by_level = shares.sum(axis=1)
    level_unevenness = np.vecdot(by_level, by_level)
    length_unevenness = np.vecdot(by_length[:, :, 0], by_length[:, :, 0])
    return {
        "rlm_sre": short[0],
        "rlm_lre": long[0],
        "rlm_lgre": any_run[low],
        "rlm_hgre": any_run[high],
        "rlm_srlge": short[low],
        "rlm_srhge": short[high],
        "rlm_lrlge": long[low],
        "rlm_lrhge": long[high],
        "rlm_glnu": level_unevenness * n_runs,
        "rlm_glnu_norm": level_unevenness,
        "rlm_rlnu": length_unevenness * n_runs,
        "rlm_rlnu_norm": length_unevenness,
        "rlm_r_perc": 1 / length[0],
        "rlm_gl_var": any_run[high] - any_run[level] ** 2,
        "rlm_rl_var": long[0] - length[0] ** 2,
        "rlm_rl_entr": entropy(shares.reshape(len(shares), -1)),
    }
