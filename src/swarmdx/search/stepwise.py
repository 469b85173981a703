"""Forward selection, which gives a panel of every size and not only the best one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class Steps:
    order: IntArray
    """Columns as they were added, the required ones first."""
    curve: FloatArray
    """The best cost after each evaluation."""


def step_forward(
    cost: Callable[[BoolArray], FloatArray],
    allowed: BoolArray,
    required: IntArray,
    cap: int,
    pairs: IntArray | None = None,
) -> Steps:
    """Add the `allowed` column that lowers `cost` most, until there are `cap`.

    Each row of `pairs` may also join in one move, judged by its gain per column: two columns that
    only act together would never get in one at a time.
    """
    order = required.tolist()
    pairs = np.empty((0, 2), dtype=np.intp) if pairs is None else pairs
    on = np.zeros(len(allowed), dtype=bool)
    on[order] = True
    history = [cost(on[None])] if order else []
    current = history[0][0] if order else None
    while len(order) < cap and (free := allowed & ~on).any():
        singles = np.flatnonzero(free)
        doubles = pairs[free[pairs].all(axis=1) & (len(order) + 2 <= cap)]
        moves = np.vstack([np.column_stack([singles, singles]), doubles])
        masks = np.repeat(on[None], len(moves), axis=0)
        np.put_along_axis(masks, moves, True, axis=1)
        costs = np.fmin(cost(masks), np.inf)
        history.append(costs)
        alone, together = costs[: len(singles)], costs[len(singles) :]
        # Before the first step, the worst single column stands for the empty panel.
        start = alone.max() if current is None else current
        best = int(np.argmin(np.concatenate([alone, (together + start) / 2])))
        added = sorted(set(moves[best]), key=lambda column: costs[np.searchsorted(singles, column)])
        order += added
        on[added], current = True, costs[best]
    return Steps(np.array(order, dtype=np.intp), np.minimum.accumulate(np.concatenate(history)))
