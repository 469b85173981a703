"""How the searches of the folds closed in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from swarmdx.core.arrays import Array

_POINTS = 100


def convergence(curves: Sequence[Array]) -> dict[str, Any] | None:
    """The mean and range over folds of the best cost so far. None if there was no search."""
    curves = [np.asarray(curve, dtype=float) for curve in curves if len(curve)]
    if not curves:
        return None
    longest = max(map(len, curves))
    # Most of the gain comes early, so that is where the points are densest.
    evaluations = np.unique(np.ceil(np.linspace(0, 1, _POINTS + 1)[1:] ** 2 * longest).astype(int))
    # A search that ended early keeps its last cost.
    costs = np.array([curve[np.minimum(evaluations, len(curve)) - 1] for curve in curves])
    return {
        "evaluations": evaluations,
        "mean": costs.mean(axis=0),
        "lowest": costs.min(axis=0),
        "highest": costs.max(axis=0),
    }
