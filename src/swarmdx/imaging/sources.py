"""What IMAGES names: a folder, one image, or a manifest. Nothing here needs the imaging extra."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from swarmdx.core.errors import InputError
from swarmdx.imaging.formats import is_image
from swarmdx.imaging.manifest import is_manifest, read_manifest
from swarmdx.tables.options import NO_OPTIONS, DataOptions

SHEET_PREFIX = "contact-sheet-"


def is_images(path: Path, reading: DataOptions = NO_OPTIONS) -> bool:
    """Whether `path` is a folder, an image or a manifest, rather than a table of features."""
    return path.is_dir() or is_image(path) or (path.is_file() and is_manifest(path, reading))


def input_identity(path: Path, reading: DataOptions = NO_OPTIONS) -> str:
    """Changes whenever an input file does, going by names, sizes and times."""
    require_path(path)
    named = [path]
    if not path.is_dir() and not is_image(path):
        rows, _ = read_manifest(path, reading)
        named += [file for row in rows for file in (row.image, row.mask) if file]
    digest = hashlib.sha256()
    for entry in named:
        folders = image_folders(entry) if entry.is_dir() else [[entry]]
        for file in (file for files in folders for file in files if file.exists()):
            stat = file.stat()
            stamp = (str(file.resolve()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            digest.update(ascii(stamp).encode())
    return digest.hexdigest()


def image_folders(root: Path) -> Iterator[list[Path]]:
    """The image files of each folder under `root` that has any, in a fixed order."""
    seen = set()
    for folder, children, names in os.walk(root, onerror=_unlisted, followlinks=True):
        seen.add(os.path.realpath(folder))
        children[:] = [
            name
            for name in sorted(children)
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(Path(folder, name)) not in seen
        ]
        # An earlier run may have left its contact sheet among the images.
        visible = (name for name in sorted(names) if not name.startswith((".", SHEET_PREFIX)))
        if files := [Path(folder, name) for name in visible if is_image(Path(folder, name))]:
            yield files


def require_path(path: Path) -> None:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")


def _unlisted(error: OSError) -> None:
    raise InputError(f"The folder {error.filename} cannot be read: {error.strerror}.")
