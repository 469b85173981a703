"""Shape features, in millimetres. The 3-D ones are named by their IBSI tags."""

import math

import numpy as np
from scipy.special import elliprg
from skimage.measure import perimeter_crofton, regionprops

from swarmdx.core.arrays import BoolArray, FloatArray
from swarmdx.imaging.intensity import ratio
from swarmdx.imaging.mesh import area_and_volume
from swarmdx.imaging.tallies import Geometry


def circularity(region: BoolArray) -> float:
    return ratio(4 * math.pi * float(region.sum()), float(perimeter_crofton(region, 4)) ** 2)


def flat_shape_features(region: BoolArray, pixel: float) -> dict[str, float]:
    """Of a region whose pixels are squares with sides of `pixel` mm."""
    (shape,) = regionprops(region.view(np.uint8))
    features = {
        "shape_area": shape.area * pixel**2,
        "shape_perimeter": shape.perimeter_crofton * pixel,
        "shape_equivalent_diameter": shape.equivalent_diameter_area * pixel,
        "shape_feret_diameter": shape.feret_diameter_max * pixel,
        "shape_circularity": circularity(region),
        "shape_major_axis": shape.axis_major_length * pixel,
        "shape_minor_axis": shape.axis_minor_length * pixel,
        "shape_elongation": ratio(shape.axis_minor_length, shape.axis_major_length, undefined=1.0),
        "shape_solidity": shape.solidity,
        "shape_extent": shape.extent,
    }
    return {name: float(value) for name, value in features.items()}


def solid_shape_features(
    geometry: Geometry, values: FloatArray, box: tuple[int, ...], spacing: FloatArray
) -> dict[str, float]:
    """`values` are those of the region's voxels, and `box` the shape of its bounding box."""
    area, volume = area_and_volume(geometry, spacing)
    count, total = len(values), float(values.sum())
    moments = np.linalg.eigvalsh(geometry.scatter / max(count - 1, 1)).tolist()
    # Semi-axes. A region one slice deep has a least moment of 0, give or take rounding.
    c, b, a = (2 * math.sqrt(moment) if moment > 1e-9 else 0.0 for moment in moments)
    # The sum of IBSI's Legendre series, which is not quite the ellipsoid's true area.
    ellipsoid_area = 4 * math.pi * b * float(elliprg(a**2, b**2, c**2))
    depth, height, width = (spacing * box).tolist()
    sphericity = (36 * math.pi * volume**2) ** (1 / 3) / area
    return {
        "morph_volume": volume,
        "morph_vol_approx": count * math.prod(spacing.tolist()),
        "morph_area_mesh": area,
        "morph_av": area / volume,
        "morph_comp_1": volume / math.sqrt(math.pi * area**3),
        "morph_comp_2": sphericity**3,
        "morph_sph_dispr": 1 / sphericity,
        "morph_sphericity": sphericity,
        "morph_asphericity": 1 / sphericity - 1,
        "morph_com": ratio(math.hypot(*geometry.pull.tolist()), abs(total)),
        "morph_diam": geometry.diameter,
        "morph_pca_maj_axis": 2 * a,
        "morph_pca_min_axis": 2 * b,
        "morph_pca_least_axis": 2 * c,
        "morph_pca_elongation": ratio(b, a, undefined=1.0),
        "morph_pca_flatness": ratio(c, a, undefined=1.0),
        "morph_vol_dens_aabb": volume / (depth * height * width),
        "morph_area_dens_aabb": area / (2 * (depth * height + depth * width + height * width)),
        "morph_vol_dens_aee": ratio(volume, 4 / 3 * math.pi * a * b * c),
        "morph_area_dens_aee": ratio(area, ellipsoid_area),
        "morph_vol_dens_conv_hull": volume / geometry.hull_volume,
        "morph_area_dens_conv_hull": area / geometry.hull_area,
        "morph_integ_int": volume * total / count,
    }
