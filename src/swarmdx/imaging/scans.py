"""An image with its place in the patient, read from any supported file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from swarmdx.core.arrays import Array, FloatArray
from swarmdx.core.errors import InputError
from swarmdx.imaging import dicom
from swarmdx.imaging.formats import is_dicom, is_picture

MAX_VOXELS = 2**30
MAX_SLICE_PIXELS = 2**25
_SPACING_RANGE_MM = (0.005, 50.0)
# A narrower range of values has been rescaled, or is a mask.
_LEAST_HOUNSFIELD_RANGE = 50
_LUMINANCE = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Scan:
    values: Array
    """(slices, rows, columns). A 2-D image has one slice."""
    steps: FloatArray
    """Row k is the move, in the patient's x, y and z, from one voxel to the next along axis k."""
    origin: FloatArray
    """The first voxel's centre. Places are in millimetres, along DICOM's axes (LPS)."""
    hounsfield: bool = False
    placed: bool = True
    """False for a picture, which records no place and whose pixels are taken as 1 mm."""

    @property
    def spacing(self) -> FloatArray:
        return np.asarray(np.linalg.norm(self.steps, axis=1))

    @property
    def width(self) -> float:
        """The longer side of a slice, in millimetres."""
        return float((self.spacing * self.values.shape)[1:].max())

    def indices(self, places: Array) -> FloatArray:
        """The fractional (slice, row, column) of each (x, y, z)."""
        return np.asarray((places - self.origin) @ np.linalg.inv(self.steps))


def read_scan(files: Sequence[Path]) -> Scan:
    """One image file, or the files of one DICOM series in any order."""
    first = files[0]
    if not first.is_file():
        raise InputError(f"There is no file {first}.")
    if is_picture(first):
        scan = _read_picture(first)
    elif len(files) > 1:
        scan = _read_series(files)
    else:
        scan = _read_file(first)
    if not np.isfinite([scan.values.min(), scan.values.max()]).all():
        raise InputError("The image holds NaN or infinite values. Fill them in, and save it again.")
    spacing, (least, most) = scan.spacing, _SPACING_RANGE_MM
    if not ((least <= spacing) & (spacing <= most)).all():
        sides = " × ".join(f"{side:.3g}" for side in spacing[::-1])
        raise InputError(f"The header gives voxels of {sides} mm. Correct the file's spacing.")
    return _upright(replace(scan, hounsfield=_is_hounsfield(first, scan.values)))


def _is_hounsfield(path: Path, values: Array) -> bool:
    if is_dicom(path):
        return dicom.read_header(path).get("Modality") == "CT"
    low, high = float(values.min()), float(values.max())
    return low < 0 and high - low >= _LEAST_HOUNSFIELD_RANGE


def _read_picture(path: Path) -> Scan:
    """A picture's resolution is that of a screen or a printer, so it is ignored."""
    values = _read_pixels(_open(path))
    return Scan(values, np.eye(3)[::-1], np.zeros(3), placed=False)


def _read_file(path: Path) -> Scan:
    reader = _open(path)
    known = min(reader.GetDimension(), 3)
    direction = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1))
    steps, origin = np.eye(3), np.zeros(3)
    steps[:known, :known] = (direction * reader.GetSpacing()).T[:known, :known]
    origin[:known] = reader.GetOrigin()[:known]
    return Scan(_read_pixels(reader), steps[::-1], origin)


def _read_series(files: Sequence[Path]) -> Scan:
    ordered, step = dicom.order_slices(files)
    size = _open(ordered[0], copies=len(ordered)).GetSize()
    first = _read_file(ordered[0])
    # Each slice has its own rescaling, and so may have its own type.
    values = np.empty((len(ordered), *first.values.shape[1:]), dtype=np.float32)
    for position, path in enumerate(ordered):
        reader = _open(path)
        if reader.GetSize() != size or len(first.values) > 1:
            raise InputError(f"The series' files are not slices of one size: see {path.name}.")
        values[position] = _read_pixels(reader)[0]
    return Scan(values, np.array([step, *first.steps[1:]]), first.origin)


def _open(path: Path, copies: int = 1) -> Any:
    """A reader that has seen only the header, and found the image within the limits."""
    # ITK's warnings go straight to the terminal, and can quote DICOM tags.
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        raise _unreadable(path) from None
    columns, rows, slices, *frames = (*reader.GetSize(), 1, 1)
    if max(frames) > 1:
        raise InputError("The image has 4 or more dimensions. Save one volume to a file.")
    voxels = columns * rows * slices * copies * reader.GetNumberOfComponents()
    if voxels > MAX_VOXELS or columns * rows > MAX_SLICE_PIXELS:
        raise InputError(
            f"The image is {columns:,} × {rows:,} × {slices * copies:,}; the limits are "
            f"{MAX_VOXELS:,} values, and {MAX_SLICE_PIXELS:,} pixels a slice. Crop it."
        )
    return reader


def _read_pixels(reader: Any) -> Array:
    try:
        values = sitk.GetArrayFromImage(reader.Execute())
    except RuntimeError:
        raise _unreadable(Path(reader.GetFileName())) from None
    channels = reader.GetNumberOfComponents()
    if channels > 1:
        # Colour, or grey with transparency.
        grey = (values[..., :3] @ _LUMINANCE).round() if channels > 2 else values[..., 0]
        values = grey.astype(values.dtype)
    columns, rows, *_ = reader.GetSize()
    return np.asarray(values.reshape(-1, rows, columns))


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path.name} cannot be read: it is damaged, or is not DICOM, NIfTI, NRRD, PNG, JPEG or "
        "TIFF. Export it again."
    )


def _upright(scan: Scan) -> Scan:
    """The same voxels with axes along z, y and x, so that a file's layout changes no feature."""
    order = np.zeros(3, dtype=int)
    alignment = abs(scan.steps[:, ::-1]) / scan.spacing[:, None]
    if len(scan.values) == 1:
        # A single slice stays one, whatever its plane.
        alignment[0, 0] = 2
    for _ in range(3):
        axis, target = np.unravel_index(alignment.argmax(), alignment.shape)
        order[target] = axis
        alignment[axis] = alignment[:, target] = -1
    values, steps = scan.values.transpose(order), scan.steps[order]
    backward = steps[[0, 1, 2], [2, 1, 0]] < 0
    return replace(
        scan,
        values=np.ascontiguousarray(np.flip(values, tuple(backward.nonzero()[0]))),
        steps=np.where(backward[:, None], -steps, steps),
        origin=scan.origin + (backward * (np.array(values.shape) - 1)) @ steps,
    )
