"""What a finished job gives back."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from swarmdx.core.files import write_json
from swarmdx.model.model import Model
from swarmdx.report.page import Report
from swarmdx.report.summary import summarise


@dataclass(frozen=True, repr=False)
class Run:
    """Prints as the command's summary, and shows as its report in a notebook."""

    results: dict[str, Any]
    """What results.json holds."""
    folder: Path | None = None
    model: Model | None = None
    predictions: pd.DataFrame | None = None
    """Out-of-fold, as in predictions.csv."""

    @cached_property
    def report(self) -> Report:
        report: Report = import_module(f"swarmdx.report.{self.results['kind']}").render(
            self.results
        )
        return report

    def write(self) -> "Run":
        """Results go first, so that trouble with the drawing cannot lose them."""
        if self.folder is not None:
            write_json(self.folder / "results.json", self.results)
            self.report.save(self.folder)
        return self

    def __repr__(self) -> str:
        where = f"\n\nReport: {self.folder / 'report.html'}" if self.folder else ""
        return summarise(self.results) + where

    def _repr_html_(self) -> str:
        return self.report._repr_html_()
