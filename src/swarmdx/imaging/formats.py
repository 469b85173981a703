"""Which files are images, judged without any imaging library."""

from pathlib import Path

_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff")
_NIFTI = (".nii", ".nii.gz")
_VOLUMES = (*_NIFTI, ".nrrd")
_DICOM = (".dcm", ".dicom", ".ima")


def is_picture(path: Path) -> bool:
    return path.name.lower().endswith(_PICTURES)


def is_nifti(path: Path) -> bool:
    return path.name.lower().endswith(_NIFTI)


def is_dicom(path: Path) -> bool:
    """Scanners often give their files no extension, so those are known by their marker."""
    name = path.name.lower()
    if name.endswith(_PICTURES + _VOLUMES + _DICOM):
        return name.endswith(_DICOM)
    try:
        with path.open("rb") as file:
            return file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def is_image(path: Path) -> bool:
    return path.name.lower().endswith(_PICTURES + _VOLUMES) or is_dicom(path)
