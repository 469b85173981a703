"""A table that lists images, with their masks or points and any columns to carry through."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from swarmdx.core.errors import InputError, list_names
from swarmdx.core.names import display_name, name_key
from swarmdx.tables.columns import words
from swarmdx.tables.extracted import BOOKKEEPING_PREFIX, FEATURE_PREFIX
from swarmdx.tables.options import DataOptions
from swarmdx.tables.reading import open_table, read_whole
from swarmdx.tables.values import Kind

MANIFEST_OPTIONS = ("sheet", "encoding", "decimal")

_TEXT = ("image", "mask", "roi")
_POINT = ("point_x", "point_y", "point_z")
_RESERVED = (FEATURE_PREFIX, BOOKKEEPING_PREFIX)


class Row(NamedTuple):
    name: str
    image: Path | None
    mask: Path | None = None
    roi: str | None = None
    point: tuple[float, ...] | None = None


def is_manifest(path: Path, reading: DataOptions) -> bool:
    try:
        with open_table(path, _for_manifest(reading), whole=False) as source:
            keys = set(map(_key, source.names))
    except InputError:
        # Whoever reads it as a table will say what is wrong, with the user's options in hand.
        return False
    return "image" in keys and not any(name.startswith(FEATURE_PREFIX) for name in source.names)


def read_manifest(path: Path, reading: DataOptions) -> tuple[list[Row], pd.DataFrame]:
    """The rows, with paths taken from the manifest's folder, and the columns to carry through."""
    options = _for_manifest(reading)
    with open_table(path, options) as source:
        own = {name: _key(name) for name in source.names if _key(name) in _TEXT + _POINT}
        if "image" not in own.values():
            raise InputError(
                f"A manifest needs a column named 'image'; {path.name} has "
                f"{list_names(source.names)}."
            )
        if len(set(own.values())) < len(own):
            raise InputError(f"Two of the columns {list_names(own)} mean the same. Remove one.")
        if reserved := [name for name in source.names if name_key(name).startswith(_RESERVED)]:
            raise InputError(
                f"Names that begin with 'ct_' or 'swarmdx_' are kept for extracted columns. Rename "
                f"or remove {list_names(reserved)}."
            )
        # Other columns pass through as written: typing them is for `fit` and its options.
        known: dict[str, Kind] = {
            name: "number" if own.get(name) in _POINT else "text" for name in source.names
        }
        frame = read_whole(source, options, known).rename(columns=own)
    rows = [
        Row(
            image or "", _locate(path, image), _locate(path, mask), roi and display_name(roi), point
        )
        for image, mask, roi, point in zip(
            *(_cells(frame, column) for column in _TEXT), _points(frame), strict=True
        )
    ]
    return rows, frame[["image", *frame.columns.drop("image")]]


def _for_manifest(reading: DataOptions) -> DataOptions:
    return DataOptions(**{name: getattr(reading, name) for name in MANIFEST_OPTIONS})


def _key(name: str) -> str:
    """`Point X` is point_x, and `mask_path` is mask."""
    return "_".join(words(name)).removesuffix("_path").removesuffix("_file")


def _cells(frame: pd.DataFrame, column: str) -> list[str | None]:
    cells = frame.get(column, [None] * len(frame))
    return [None if pd.isna(cell) else str(cell).strip() or None for cell in cells]


def _locate(manifest: Path, cell: str | None) -> Path | None:
    # Windows takes forward slashes too. Workers may start in another folder.
    return None if cell is None else manifest.parent.absolute() / cell.replace("\\", "/")


def _points(frame: pd.DataFrame) -> list[tuple[float, ...] | None]:
    points: list[tuple[float, ...] | None] = []
    for number, cells in enumerate(frame.reindex(columns=_POINT).to_numpy(float), start=1):
        given = ~pd.isna(cells)
        if given.any() and not given[:2].all():
            raise InputError(
                f"Data row {number} gives part of a point. Fill in 'point_x' and 'point_y' (and "
                "'point_z' for a volume), or none of them."
            )
        points.append(tuple(cells[given].tolist()) or None)
    return points
