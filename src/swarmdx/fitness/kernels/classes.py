"""One class's training rows, for the models that describe each class by its moments."""

from swarmdx.core.arrays import Array, FloatArray
from swarmdx.core.jit import helper
from swarmdx.fitness.task import Plan


@helper
def class_rows(plan: Plan, fold: int, label: int, rows: Array) -> int:
    """Put the fold's training rows of one class at the start of `rows`, and count them."""
    n = 0
    for i in range(len(plan.y)):
        rows[n] = i
        n += plan.trains[fold, i] & (plan.y[i] == label)
    return n


@helper
def centre_class(column: FloatArray, scale: float, rows: Array, centred: FloatArray) -> float:
    """The mean of `column[rows] / scale`. Fills `centred`, with exact zeros for a constant."""
    first, factor, total = column[rows[0]], 1 / scale, 0.0
    for i in range(len(rows)):
        centred[i] = (column[rows[i]] - first) * factor
        total += centred[i]
    shift = total / len(rows)
    for i in range(len(rows)):
        centred[i] -= shift
    return float(first * factor + shift)
