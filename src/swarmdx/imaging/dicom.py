"""DICOM headers: which files make a series, in what order, and whose they are.

No tag's value is quoted in a message, and the library's own errors, which may do so, are dropped.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pydicom

from swarmdx.core.arrays import FloatArray
from swarmdx.core.errors import InputError

_TAGS = [
    *("SOPClassUID", "Modality", "ImageType", "Rows", "PatientID", "StudyInstanceUID"),
    *("SeriesInstanceUID", "ImagePositionPatient", "ImageOrientationPatient"),
]
_NOT_SCANS = ("LOCALIZER", "SCREEN SAVE")
# Anonymisers give every patient one of these.
_PLACEHOLDER_IDS = {"", "0", "anon", "anonymous", "anonymized", "anonymised", "none", "unknown"}
# Positions are stored rounded, so a slice may stray by this share of the step.
_POSITION_TOLERANCE = 0.1
_AS_SLICES = "Export the whole series again, or list the files in a manifest to use them as slices."


class Series(NamedTuple):
    files: tuple[Path, ...]
    patient: str | None
    study: str | None


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """pydicom parses a value when it is first used, and a damaged one can raise nearly anything."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception:
        raise InputError(f"{path.name} is damaged, or is not DICOM. Export it again.") from None


def read_header(path: Path) -> dict[str, Any]:
    with parsing(path):
        dataset = pydicom.dcmread(path, stop_before_pixels=True, force=True, specific_tags=_TAGS)
        header = {tag: dataset.get(tag) for tag in _TAGS if dataset.get(tag) is not None}
        header.setdefault("SOPClassUID", dataset.file_meta.get("MediaStorageSOPClassUID"))
        kind = header["SOPClassUID"]
        header["image"] = "Rows" in header if kind is None else "Image Storage" in kind.name
        if kind is None and not header["image"]:
            raise ValueError
        header["image"] &= not any(word in header.get("ImageType", ()) for word in _NOT_SCANS)
    return header


def require_pixels(path: Path) -> None:
    """ITK can loop for ever on compressed pixels that are cut off."""
    with parsing(path):
        if "PixelData" not in pydicom.dcmread(path, defer_size=256, force=True):
            raise InputError(f"{path.name} holds no whole image: it is damaged, or is not a scan.")


def find_series(files: Sequence[Path]) -> list[Series]:
    """The images among one folder's DICOM files.

    Contours, reports, indexes, scout views and screenshots are passed over. A damaged file joins
    the folder's series, if it has just one, so that the series is not measured in part.
    """
    members: dict[str | Path, list[Path]] = defaultdict(list)
    owners = {}
    for path in files:
        try:
            header = read_header(path)
        except InputError:
            header = {"image": True}
        if header["image"]:
            key = str(header.get("SeriesInstanceUID", "")) or path
            patient = str(header.get("PatientID", "")).strip()
            members[key].append(path)
            owners[key] = (
                None if patient.casefold() in _PLACEHOLDER_IDS else patient,
                str(header.get("StudyInstanceUID", "")) or None,
            )
    stacks = [paths for paths in members.values() if len(paths) > 1]
    if len(stacks) == 1:
        for stray in [key for key in members if isinstance(key, Path)]:
            stacks[0] += members.pop(stray)
    return [Series(tuple(paths), *owners[key]) for key, paths in members.items()]


def order_slices(files: Sequence[Path]) -> tuple[list[Path], FloatArray]:
    """The files by position, and the move from each slice to the next."""
    places, axes = np.empty((len(files), 3)), np.empty((len(files), 6))
    for row, path in enumerate(files):
        header = read_header(path)
        try:
            places[row] = header["ImagePositionPatient"]
            axes[row] = header["ImageOrientationPatient"]
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path.name} records no position. {_AS_SLICES}") from None
    if np.ptp(axes, axis=0).max() > 1e-3:
        raise InputError(f"The series' slices are not parallel. {_AS_SLICES}")
    normal = np.cross(axes[0, :3], axes[0, 3:])
    order = np.argsort(places @ normal)
    gaps = np.diff(places[order] @ normal)
    if gaps.min() < 1e-3:
        raise InputError(
            "Two slices of the series share a position, as with repeated files or several phases. "
            "Keep one file for each position."
        )
    if abs(gaps - np.median(gaps)).max() > _POSITION_TOLERANCE * np.median(gaps):
        raise InputError(
            f"The slice spacing is uneven, from {gaps.min():.3g} to {gaps.max():.3g} mm: slices "
            f"may be missing. {_AS_SLICES}"
        )
    step = (places[order[-1]] - places[order[0]]) / len(gaps)
    return [files[position] for position in order], step
