"""One table, and the model fitted on it, takes one kind of image: which kind, and who fails it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from statistics import median, mode

from swarmdx.core.errors import InputError
from swarmdx.imaging.cases import Case
from swarmdx.imaging.scans import Scan, read_scan
from swarmdx.imaging.settings import Settings

_SAMPLE = 7
# An image this wide, in millimetres or else pixels, shows a chest rather than one lesion.
_CHEST_WIDTH = 150
_WIDTH_TOLERANCE = 1.75


def decide_settings(cases: Sequence[Case], settings: Settings) -> Settings:
    """`settings`, completed from a few images spread through the list."""
    has_masks = any(case.mask for case in cases)
    if settings.outline == "supplied" and not has_masks and not all(c.problem for c in cases):
        raise InputError(
            "These features need supplied masks, because automatic outlines give other values. "
            "Pass a manifest with 'image' and 'mask' columns."
        )
    if settings.decided:
        return settings
    kinds, widths = [], []
    stride = max(1, len(cases) // _SAMPLE)
    for case in (case for start in range(stride) for case in cases[start::stride] if case.image):
        with suppress(InputError, OSError, MemoryError):
            scan = read_scan(case.image)
            kinds.append((3 if len(scan.values) > 1 else 2, scan.hounsfield, scan.placed))
            widths += [scan.width] if case.point is None else []
        if len(kinds) == _SAMPLE:
            break
    dimensions, hounsfield, millimetres = mode(kinds or [(2, False, False)])
    width = round(median(widths or [0.0]), 1)
    found = Settings(
        dimensions=3 if dimensions == 3 else 2,
        outline="supplied" if has_masks else "automatic",
        field="lungs" if width >= _CHEST_WIDTH else "patch",
        hounsfield=hounsfield,
        millimetres=millimetres,
        width=width,
    )
    given = {name: value for name, value in asdict(settings).items() if value is not None}
    return Settings(**asdict(found) | given)


def check_scan(scan: Scan, case: Case, settings: Settings) -> None:
    """Refuse a scan whose features would not mean what the others' do."""
    automatic, usual = settings.outline == "automatic", settings.width or 0
    if settings.dimensions == 3 and len(scan.values) == 1:
        raise InputError("The image is one slice, but the features are 3-D. Give the volume.")
    if scan.hounsfield != settings.hounsfield:
        raise InputError(
            "The image is not in Hounsfield units, which these features need. Give the CT as "
            "DICOM, NIfTI or NRRD, with its values unscaled; a mask goes in a manifest's 'mask'."
            if settings.hounsfield
            else "The image is in Hounsfield units, but these features are of images that are not. "
            "Export it as those were."
        )
    if scan.placed != settings.millimetres:
        mine, theirs = ("millimetres", "pixels") if scan.placed else ("pixels", "millimetres")
        raise InputError(
            f"The image's sizes are in {mine}, but these features' are in {theirs}. Give it in the "
            "others' format."
        )
    if not automatic and not case.mask:
        raise InputError("The row names no mask, and these features need one.")
    if automatic and settings.dimensions == 3 and not scan.hounsfield:
        raise InputError("A 3-D outline needs Hounsfield units. Give the unscaled CT, or a mask.")
    if automatic and case.point is None:
        if settings.field == "patch" and scan.width > max(_CHEST_WIDTH, _WIDTH_TOLERANCE * usual):
            raise InputError(
                "The image shows a whole chest, but these features are of a marked lesion. Crop "
                "it around the lesion, or give 'point_x', 'point_y' and 'point_z' in a manifest."
            )
        if settings.field == "lungs" and scan.width < min(_CHEST_WIDTH, usual / _WIDTH_TOLERANCE):
            raise InputError(
                "The image is a small patch, but these features are of whole lungs. Give the "
                "whole image."
            )
    in_pixels = not scan.placed and settings.field == "lungs" and usual
    if in_pixels and max(scan.width / usual, usual / scan.width) > _WIDTH_TOLERANCE:
        raise InputError(
            f"The image is {scan.width:.0f} pixels wide, but these features are in the pixels of "
            f"images {usual:.0f} wide. Resize it to match."
        )
