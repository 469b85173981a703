"""How a new cohort's columns differ from the training rows', and whether one is in other units."""

from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.core.errors import InputError, list_names
from swarmdx.model.checks import flags_of
from swarmdx.model.columns import UNKNOWN, Frame
from swarmdx.model.encoding import Categories
from swarmdx.model.model import Model

# From this many values: the factor by which their median must lie below the training rows' 5%
# point, or above their 95% point. Disease can multiply a laboratory value many times over, so
# the fewer the patients, the more it takes.
_FACTORS = ((100, 1.4, 1.4), (30, 2.5, 4), (10, 4, 7), (5, 7, 9), (3, 8, 20))
# For columns that can be negative, where factors mean nothing: widths of the training range.
_WIDTHS = ((30, 3), (10, 6))
_WHOLE_COLUMN = 0.9
# On a scale of 0, 1, 2, one hospital may write 2 wherever another writes 1.
_LEAST_FACTOR_FOR_GRADES = 2.5
_FEWEST_FOR_CODING, _FEWEST_IF_POOLED = 5, 30


@dataclass(frozen=True)
class Shift:
    feature: str
    shift: float
    """The change in the mean, in training SDs; for a category, of the level that moved most."""
    missing: float
    training_missing: float
    outside: float
    """The share of rows far outside the training range, or in an unseen category."""
    problem: str
    """Why the whole column seems to be in other units or another coding; empty if it does not."""


def feature_shifts(model: Model, frame: Frame) -> list[Shift]:
    """One for each feature, judged after the model's own normalisation."""
    encoding, values = model.encoding, model.values(frame)
    flags, matrix = flags_of(model, values), encoding.encode(values)
    n_rows, shifts = max(len(values), 1), []
    for feature, inputs in enumerate(np.split(matrix, encoding.first_inputs[1:], axis=1)):
        name, observed = model.features[feature], ~flags.imputed[:, feature]
        moves = inputs[observed].mean(axis=0) if observed.any() else np.array([np.nan])
        if name in encoding.categories:
            problem = _other_coding(values[observed, feature], encoding.categories[name])
        else:
            quantiles = encoding.quantiles[feature]
            problem = _other_units(
                values[observed, feature], quantiles, not model.is_normalised[feature]
            )
        shifts.append(
            Shift(
                name,
                shift=float(moves[np.abs(moves).argmax()]),
                missing=float((~observed).sum() / n_rows),
                training_missing=float(encoding.missing_shares[feature]),
                outside=float(
                    (flags.outside[:, feature] | flags.unseen[:, feature]).sum() / n_rows
                ),
                problem=problem and f"Column {name!r} {problem}",
            )
        )
    return shifts


def require_same_units(model: Model, frame: Frame) -> None:
    problems = [shift.problem for shift in feature_shifts(model, frame) if shift.problem]
    if problems:
        rest = [f"So do {len(problems) - 3:,} more columns."] if len(problems) > 3 else []
        advice = "Convert to the units and coding that the model was trained on."
        raise InputError(" ".join([*problems[:3], *rest, advice]))


def _other_units(values: FloatArray, quantiles: FloatArray, has_true_zero: bool) -> str:
    low, low_5, _, median, _, high_95, high = quantiles
    if has_true_zero and low >= 0:
        # 0 is the same in any units, and often stands for "not measured".
        values = values[values != 0]
    if len(values) < _FACTORS[-1][0] or low == high:
        return ""
    middle = float(np.median(values))
    if has_true_zero and low >= 0:
        down, up = next(factors for count, *factors in _FACTORS if len(values) >= count)
        if low_5 == 0:
            up = max(up, _LEAST_FACTOR_FOR_GRADES)
        lower = 0 < middle * down < low_5 and (values < low_5).mean() >= _WHOLE_COLUMN
        higher = middle > high_95 * up > 0 and (values > high_95).mean() >= _WHOLE_COLUMN
        suspect = lower or higher
    else:
        widths = next((widths for count, widths in _WIDTHS if len(values) >= count), np.inf)
        suspect = np.median(np.maximum(low - values, values - high)) > widths * (high - low)
    if not suspect:
        return ""
    return (
        f"seems to be in other units: its values lie around {middle:.2g}, but the training rows' "
        f"lay around {median:.3g} (90% from {low_5:.3g} to {high_95:.3g})."
    )


def _other_coding(level_numbers: FloatArray, categories: Categories) -> str:
    """Where rare levels were pooled, unknown ones are expected, and it takes more of them."""
    fewest = _FEWEST_IF_POOLED if categories.pooled else _FEWEST_FOR_CODING
    if (
        len(level_numbers) < fewest
        or len(categories.levels) < 2
        or (level_numbers != UNKNOWN).any()
    ):
        return ""
    known = list_names(categories.levels)
    return f"seems to be coded otherwise: none of its values is among the model's levels, {known}."
