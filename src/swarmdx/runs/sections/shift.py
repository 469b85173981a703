"""How another cohort's measurements differ from those that the model learned from."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from swarmdx.model.model import Model
from swarmdx.model.shift import feature_shifts
from swarmdx.runs.sections.counts import FEWEST_SHOWN, MISSING


def describe_shifts(
    model: Model, frame: pd.DataFrame, characteristics: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    """`characteristics` begins with the model's features, in order."""
    shifts = []
    for shift, entry in zip(feature_shifts(model, frame), characteristics, strict=False):
        # A share would give away a count that the table of characteristics hides.
        hidden = any(row["level"] == MISSING and None in row["counts"] for row in entry["levels"])
        measured = round((1 - shift.missing) * len(frame))
        few_outside = 0 < round(shift.outside * len(frame)) < FEWEST_SHOWN
        shifts.append(
            {
                "feature": shift.feature,
                "shift": round(shift.shift, 2) if measured >= FEWEST_SHOWN else None,
                "missing": None if hidden else shift.missing,
                "mostly_missing": shift.missing > 0.5 >= shift.training_missing,
                "outside": None if few_outside else shift.outside,
                "problem": shift.problem,
            }
        )
    return shifts
