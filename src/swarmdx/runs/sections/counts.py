"""Counts of patients by category and outcome, in which no small count can be read or worked out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from swarmdx.core.arrays import BoolArray, IntArray
from swarmdx.core.names import display_name

FEWEST_SHOWN = 5
# A column with more categories may name patients, so its categories are never listed.
MOST_LEVELS = 30
_MOST_NUMERIC_CODES = 10
_RARE, MISSING = "Rare categories", "Missing"


@dataclass(frozen=True)
class Levels:
    names: list[str]
    codes: IntArray
    """Each row's position in `names`."""

    @classmethod
    def of(cls, column: pd.Series) -> "Levels":
        """The categories of `column`. The rare are pooled, since even their names may tell."""
        codes, values = pd.factorize(column, sort=column.dtype != object)
        common = np.bincount(codes[codes >= 0], minlength=len(values)) >= FEWEST_SHOWN
        names = [*map(display_name, values[common]), _RARE, MISSING]
        # A missing value has the code -1, which picks the last position.
        position = np.r_[np.where(common, common.cumsum() - 1, len(names) - 2), len(names) - 1]
        used, codes = np.unique(position[codes], return_inverse=True)
        return cls([names[level] for level in used], codes)

    def count(self, y: IntArray, n_classes: int) -> IntArray:
        """(levels, classes)."""
        cells = np.bincount(self.codes * n_classes + y, minlength=len(self.names) * n_classes)
        return cells.reshape(-1, n_classes)


def is_measurement(column: pd.Series) -> bool:
    """Whether `column` holds quantities, rather than text or a few numeric codes."""
    numeric = pd.api.types.is_numeric_dtype(column)
    return bool(numeric and column.nunique() > min(_MOST_NUMERIC_CODES, column.count() // 2))


def masked(counts: IntArray) -> list[list[int | None]]:
    """Each level's total, then its count in each class, with None for a hidden count."""
    hidden = np.column_stack([_cells_to_hide(column) for column in counts.T])
    hidden = np.column_stack([hidden.any(axis=1), hidden])
    cells = np.column_stack([counts.sum(axis=1), counts])
    return [
        [None if hide else int(count) for count, hide in zip(*row, strict=True)]
        for row in zip(cells, hidden, strict=True)
    ]


def _cells_to_hide(counts: IntArray) -> BoolArray:
    """The small counts of one class, and enough others that its known size gives none away."""
    hidden = (counts > 0) & (counts < FEWEST_SHOWN)
    if not hidden.any():
        return hidden
    smallest_first = np.lexsort((counts, counts == 0))
    for cell in smallest_first[~hidden[smallest_first]]:
        # From the hidden sum alone, any hidden cell must be able to hold from one to five.
        if hidden.sum() > 1 and counts[hidden].sum() - (hidden.sum() - 1) >= FEWEST_SHOWN:
            break
        hidden[cell] = True
    return hidden
