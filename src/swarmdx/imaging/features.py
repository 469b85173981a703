"""The features of one outlined lesion: the study's 60 for a slice, and IBSI's for a volume."""

from importlib import import_module

import numpy as np

from swarmdx.core.arrays import Array, BoolArray, FloatArray
from swarmdx.imaging import counting
from swarmdx.imaging.grids import bounding_box
from swarmdx.imaging.intensity import grey_levels, histogram_features, intensity_features
from swarmdx.imaging.patterns import pattern_features
from swarmdx.imaging.shape import flat_shape_features, solid_shape_features
from swarmdx.imaging.texture import difference_features, texture_features

TEXTURE_VOXEL_MM = 1.0

# The study's share of the IBSI features.
_SLICE_FEATURES = (
    *("stat_mean", "stat_var", "stat_skew", "stat_kurt", "stat_median", "stat_p10", "stat_p90"),
    *("stat_iqr", "stat_range", "ih_entropy", "ih_uniformity"),
    *("cm_joint_max", "cm_joint_avg", "cm_joint_var", "cm_joint_entr", "cm_sum_entr"),
    *("cm_energy", "cm_contrast", "cm_dissimilarity", "cm_inv_diff_mom"),
    *("cm_corr", "cm_auto_corr", "cm_clust_shade", "cm_clust_prom"),
    *("rlm_sre", "rlm_lre", "rlm_lgre", "rlm_hgre", "rlm_srlge", "rlm_srhge", "rlm_lrlge"),
    *("rlm_lrhge", "rlm_glnu", "rlm_rlnu", "rlm_r_perc"),
)


def slice_features(image: FloatArray, region: BoolArray, pixel: float) -> dict[str, float]:
    values, boxed = image[region], region[bounding_box(region)]
    levels = grey_levels(values)
    ibsi = intensity_features(values) | histogram_features(levels)
    ibsi |= texture_features(counting.texture(boxed, levels))
    return (
        flat_shape_features(boxed, pixel)
        | {name: ibsi[name] for name in _SLICE_FEATURES}
        | difference_features(counting.texture(boxed, levels, distance=2).pairs)
        | pattern_features(image, region)
    )


def volume_features(
    volume: Array, region: BoolArray, spacing: FloatArray, *, compiled: bool = False
) -> dict[str, float]:
    """Shape and intensity come from the scan's own voxels, and texture from cubes of one size.

    One step then means the same distance in every direction and on every scanner.
    """
    counter = import_module("swarmdx.imaging.kernels") if compiled else counting
    box = bounding_box(region)
    image, region = volume[box].astype(float, order="C"), region[box].copy()
    values = image[region]
    geometry = counter.geometry(image, region, spacing)
    return (
        solid_shape_features(geometry, values, region.shape, spacing)
        | intensity_features(values)
        | histogram_features(grey_levels(values))
        | texture_features(counter.resampled_texture(image, region, spacing, TEXTURE_VOXEL_MM))
    )


def feature_names(volume: bool) -> list[str]:
    """In the order of their values, which is all that is kept of each image."""
    dot = np.ones((1, 1, 1), dtype=bool)
    if volume:
        return list(volume_features(dot, dot, np.ones(3)))
    return list(slice_features(np.ones((1, 1)), dot[0], 1.0))
