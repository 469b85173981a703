"""Tables that are not text: workbooks, Parquet, and the files of SPSS, Stata and SAS."""

import csv
import io
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from swarmdx.core.errors import InputError, import_extra, list_names, unknown_name
from swarmdx.core.names import display_name, name_key
from swarmdx.tables import cells, limits
from swarmdx.tables.columns import names_an_identifier, unnamed
from swarmdx.tables.source import Source
from swarmdx.tables.text import check_size
from swarmdx.tables.values import Kind

_CHUNK_CELLS = 2_000_000
_FIX = "Export fewer rows or columns."
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:[A-Z]+\d+:)?([A-Z]+)(\d+)"')


@contextmanager
def _damaged(what: str) -> Iterator[None]:
    # Each of these libraries has errors of its own, and raises built-in ones for damage too.
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"The file cannot be read as {what}: {error}. Save it again, or correct its extension."
        ) from error


class Frames(Source):
    """A table whose cells come typed."""

    def __init__(
        self,
        first: pd.DataFrame,
        n_rows: int,
        batches: Callable[[Sequence[int]], Iterator[pd.DataFrame]] | None = None,
    ) -> None:
        """`batches` reads chosen columns in parts. Without it, `first` is the whole table."""
        self._first, self._n_rows, self._batches = first, n_rows, batches
        self.names = tuple(cells.tidy(str(name)) or unnamed(j) for j, name in enumerate(first))
        self.skipped = Counter()
        kinds: dict[str, Kind] = {}
        for position, dtype in enumerate(first.dtypes):
            name = self.names[position]
            if isinstance(dtype, pd.CategoricalDtype) or dtype.kind in "mM":
                kinds[name] = "category"
            elif (position < 1000 or dtype.kind == "O") and names_an_identifier(name):
                column = first.iloc[:, position]
                if dtype.kind != "f" or not (column.dropna() % 1).any():
                    kinds[name] = "text"
        self.kinds = kinds

    def first_values(self, position: int) -> list[str]:
        return [display_name(value) for value in self._first.iloc[:100, position]]

    def chunks(
        self, positions: Sequence[int], kinds: Mapping[str, Kind], *, whole: bool
    ) -> Iterator[pd.DataFrame]:
        if not self._n_rows:
            return
        parts = self._batches(positions) if self._batches else [self._first.iloc[:, positions]]
        if whole and self._batches:
            limits.check(self._n_rows * len(positions), limits.CELLS, "The table", "cells", _FIX)
            parts = [pd.concat(parts)]
        done = 0
        for part in parts:
            part = part.set_axis([self.names[j] for j in positions], axis=1)
            yield part.set_axis(pd.RangeIndex(done + 1, done + 1 + len(part)))
            done += len(part)


def open_parquet(file: IO[bytes]) -> Frames:
    parquet = import_extra("pyarrow.parquet", "stats")
    with _damaged("Parquet"):
        table = parquet.ParquetFile(file)
        names = [name for name in table.schema_arrow.names if not name.startswith("__index_level")]
        limits.check(len(names), limits.COLUMNS, "The table", "columns", _FIX)

    def batches(positions: Sequence[int], size: int = 0) -> Iterator[pd.DataFrame]:
        size = size or max(1000, _CHUNK_CELLS // len(positions))
        with _damaged("Parquet"):
            for batch in table.iter_batches(size, columns=[names[j] for j in positions]):
                frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                nested = [field.name for field in batch.schema if field.type.num_fields]
                yield frame.assign(**{name: frame[name].map(str) for name in nested})

    first = next(batches(range(len(names)), 100), pd.DataFrame(columns=names))
    return Frames(first, table.metadata.num_rows, batches)


def open_statistics(file: IO[bytes], suffix: str, path: Path, encoding: str | None) -> Frames:
    """Declared missing values are missing, and a column whose values all have labels shows them."""
    library = import_extra("pyreadstat", "stats")
    reader = {".zsav": "sav", ".xpt": "xport"}.get(suffix, suffix[1:])
    read = getattr(library, f"read_{reader}")
    settings = {"encoding": encoding} if encoding and reader != "por" else {}
    with tempfile.TemporaryDirectory() as folder, _damaged(f"a {suffix} file"):
        if path.suffix.lower() != suffix:
            path = Path(folder, f"table{suffix}")
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
        about = read(str(path), metadataonly=True, **settings)[1]
        size = (about.number_rows or 0) * about.number_columns
        limits.check(size, limits.CELLS, "The table", "cells", _FIX)
        frame, about = read(str(path), **settings)
        labels = dict(about.variable_value_labels)
        catalogues = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
        catalogue = next(filter(Path.is_file, catalogues), None)
        if catalogue and reader in ("sas7bdat", "xport"):
            formats = library.read_sas7bcat(str(catalogue))[1].value_labels
            used = about.variable_to_label.items()
            labels |= {name: formats[form] for name, form in used if form in formats}
    for name, meanings in labels.items():
        if frame[name].dropna().isin([*meanings, ""]).all():
            frame[name] = frame[name].map(meanings).astype("category")
    return Frames(frame, len(frame))


def sheet_as_text(file: IO[bytes], sheet: str | None) -> io.StringIO:
    """A worksheet as tab-separated text, so that it is read by the rules of any other table."""
    import python_calamine

    with _damaged("a workbook"):
        _check_workbook(file)
        book = python_calamine.CalamineWorkbook.from_filelike(file)
        if sheet is None:
            visible = python_calamine.SheetVisibleEnum.Visible
            names = [about.name for about in book.sheets_metadata if about.visible == visible]
        else:
            names = [name for name in book.sheet_names if name_key(name) == name_key(sheet)]
            if not names:
                raise unknown_name("sheet", sheet, book.sheet_names)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        largest = max(sheets, key=lambda found: found.height * found.width)
        size = largest.height * largest.width
        limits.check(size, limits.SHEET_CELLS, "The sheet", "cells", "Export it as CSV.")
        rivals = [found.name for found in sheets if found.height * found.width * 5 > size > 0]
        if len(rivals) > 1:
            raise InputError(
                f"The workbook has tables in {list_names(rivals)}. Choose one with `--sheet NAME`."
            )
        text = io.StringIO()
        text.write("\n" * (largest.start or (0, 0))[0])
        rows = ([_cell(value) for value in row] for row in largest.to_python())
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    text.seek(0)
    return text


def _cell(value: Any) -> Any:
    if not isinstance(value, float):
        return value.replace("\r", " ") if isinstance(value, str) else value
    if value.is_integer() and abs(value) < 1e18:
        return int(value)
    # A fourth decimal keeps 1.234 from being taken for thousands beside text such as "1,5".
    text = repr(value)
    return text + "0" if text[-4:-3] == "." and "e" not in text else text


def _check_workbook(file: IO[bytes]) -> None:
    """Refuse a huge workbook from its directory, before any cell is loaded."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            check_size(size, limits.LOADED_BYTES, "The workbook, unpacked,")
            for name in archive.namelist():
                with archive.open(name) as part:
                    if found := _DIMENSION.search(part.read(4096)):
                        width = sum(26**i * (c - 64) for i, c in enumerate(reversed(found[1])))
                        fix = "Delete the stray cells far below or beside the table."
                        size = width * int(found[2])
                        limits.check(size, 5 * limits.SHEET_CELLS, "A sheet's span", "cells", fix)
    file.seek(0)
