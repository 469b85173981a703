"""RTSTRUCT contours, filled in on a scan's grid."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pydicom
from skimage.draw import polygon

from swarmdx.core.arrays import BoolArray, FloatArray
from swarmdx.core.errors import InputError, list_names, unknown_name
from swarmdx.core.names import name_key
from swarmdx.imaging.dicom import parsing
from swarmdx.imaging.scans import Scan


def fill_contours(path: Path, roi: str | None, scan: Scan) -> BoolArray:
    """The voxels whose centres lie inside the structure. A contour within another is a hole."""
    structures = _read_structures(path)
    name = _choose(structures, roi)
    shape = np.array(scan.values.shape)
    planes: dict[float, BoolArray] = defaultdict(lambda: np.zeros(shape[1:], dtype=bool))
    for contour in structures[name]:
        points = scan.indices(contour)
        if np.ptp(points[:, 0]) > 0.5:
            raise InputError(
                f"The contours of {name!r} cut across the image's slices. Use the series on which "
                "they were drawn."
            )
        depth = round(float(points[:, 0].mean()), 1)
        if len(scan.values) == 1 and abs(depth) > 0.5:
            continue
        if ((points < -1) | (points > shape)).any() or not 0 <= round(depth) < shape[0]:
            raise InputError(
                f"The structure {name!r} lies outside its image, in part or whole. Use the whole "
                "series on which it was drawn."
            )
        planes[depth][polygon(points[:, 1], points[:, 2], tuple(shape[1:]))] ^= True
    region = np.zeros(shape, dtype=bool)
    for depth, plane in planes.items():
        region[round(depth)] |= plane
    drawn = np.unique(np.round(list(planes)))
    if len(drawn) > 2 and np.diff(drawn).min() > 1:
        raise InputError(
            f"The contours of {name!r} skip slices. Use the series on which they were drawn."
        )
    return region


def _read_structures(path: Path) -> dict[str, list[FloatArray]]:
    """The closed contours of each structure that has any, as (points, 3) in millimetres."""
    structures = defaultdict(list)
    with parsing(path):
        dataset = pydicom.dcmread(path, force=True)
        names = {item.ROINumber: str(item.ROIName) for item in dataset.StructureSetROISequence}
        for item in dataset.ROIContourSequence:
            for contour in item.get("ContourSequence", ()):
                if contour.ContourGeometricType.startswith("CLOSED"):
                    points = np.asarray_chkfinite(contour.ContourData, dtype=float).reshape(-1, 3)
                    structures[names[item.ReferencedROINumber]].append(points)
    if not structures:
        raise InputError(f"The mask is empty: {path.name} holds no closed contour.")
    return structures


def _choose(names: Collection[str], roi: str | None) -> str:
    if roi is not None:
        matches = [name for name in names if name_key(name) == name_key(roi)]
        if not matches:
            raise unknown_name("structure", roi, names)
        return matches[0]
    tumours = [name for name in names if len(names) == 1 or name_key(name).startswith("gtv")]
    if len(tumours) != 1:
        raise InputError(
            f"The RTSTRUCT holds {list_names(names)}. Name one in the manifest's 'roi' column."
        )
    return tumours[0]
