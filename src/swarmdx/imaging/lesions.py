"""From one case's files to its outline and features."""

from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import Array, BoolArray, FloatArray
from swarmdx.core.errors import InputError
from swarmdx.imaging.cases import Case
from swarmdx.imaging.consistency import check_scan
from swarmdx.imaging.features import slice_features, volume_features
from swarmdx.imaging.grids import box_around, resample
from swarmdx.imaging.masks import read_mask
from swarmdx.imaging.scans import Scan, read_scan
from swarmdx.imaging.settings import Settings
from swarmdx.imaging.slices import Stages, masked_stages, normalise, outline_stages
from swarmdx.imaging.volumes import outline_volume

_PATCH_MM = 64.0


@dataclass(frozen=True)
class Lesion:
    """An outline, with the (slices, rows, columns) that its features are read from."""

    image: Array
    region: BoolArray
    spacing: FloatArray
    doubt: str = ""
    stages: Stages | None = None
    """Those of the 2-D pipeline."""

    def features(self, compiled: bool) -> dict[str, float]:
        if self.stages:
            return slice_features(self.stages.filtered, self.stages.region, float(self.spacing[2]))
        return volume_features(self.image, self.region, self.spacing, compiled=compiled)


def read_lesion(case: Case, settings: Settings) -> tuple[Scan, Lesion]:
    if case.problem:
        raise InputError(case.problem)
    scan = read_scan(case.image)
    check_scan(scan, case, settings)
    mask, point, doubt = None, None, ""
    if settings.outline == "supplied":
        mask = read_mask(case.mask, case.roi, scan)
    elif case.point is not None:
        point = _locate(case.point, scan)
    elif settings.field == "patch":
        point = (np.array(scan.values.shape) - 1) / 2
    elif len(scan.values) > 1:
        raise InputError(
            "The image is a whole scan, and swarmdx does not detect lesions. Give a mask, or "
            "'point_x', 'point_y' and 'point_z' in a manifest, or crop it around the lesion."
        )
    if settings.dimensions == 2:
        stages, pixel = _slice_stages(scan, mask, point, case, settings)
        image, region = stages.normalised[None], stages.region[None]
        return scan, Lesion(image, region, np.full(3, pixel), stages.doubt, stages)
    if mask is None:
        assert point is not None
        mask, doubt = outline_volume(scan.values, scan.spacing, point)
    return scan, Lesion(scan.values, mask, scan.spacing, doubt)


def _locate(place: tuple[float, ...], scan: Scan) -> FloatArray:
    if len(place) == 2 and len(scan.values) > 1:
        raise InputError("The image is a volume, so its point needs 'point_z'.")
    point = scan.indices(np.array([*place, scan.origin[2]][:3]))
    last = np.array(scan.values.shape) - 1
    if (abs(point - last / 2) > last / 2 + 0.5).any():
        units = (
            "millimetres along DICOM's axes (LPS)" if scan.placed else "pixels from the top left"
        )
        raise InputError(f"The point lies outside the image. Give it in {units}.")
    return np.asarray(point.clip(0, last))


def _slice_stages(
    scan: Scan, mask: BoolArray | None, point: FloatArray | None, case: Case, settings: Settings
) -> tuple[Stages, float]:
    """The 2-D pipeline on the slice of the mask's largest area, or the point's; and its pixel."""
    if mask is not None:
        depth = int(mask.sum(axis=(1, 2)).argmax())
    else:
        depth = 0 if point is None else round(point[0])
    image, spacing = normalise(scan.values[depth], scan.hounsfield), scan.spacing[1:]
    centre = None if point is None else point[1:]
    if centre is not None and case.point is not None and settings.field == "patch":
        box = box_around(centre, (settings.width or _PATCH_MM) / 2 / spacing)
        image, centre = image[box], centre - [side.start for side in box]
    layers = np.array([image] if mask is None else [image, mask[depth]])
    pixel = float(spacing.min())
    if spacing.max() > 1.001 * pixel:
        layers = resample(layers, spacing, pixel)
        centre = None if centre is None else (centre + 0.5) * spacing / pixel - 0.5
    if mask is not None:
        return masked_stages(layers[0], layers[1] >= min(0.5, layers[1].max())), pixel
    return outline_stages(layers[0], pixel, centre, lungs=settings.field == "lungs"), pixel
