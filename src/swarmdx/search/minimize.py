"""The optimizers on any function of real numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, OptimizeResult

from swarmdx.core.arrays import FloatArray
from swarmdx.core.errors import InputError
from swarmdx.core.seeds import RandomState, as_seed
from swarmdx.optimizers.base import Optimizer
from swarmdx.optimizers.catalogue import optimizer_name
from swarmdx.optimizers.run import Cube
from swarmdx.search.choice import plan_run


def minimize(
    function: Callable[[FloatArray], Any],
    bounds: ArrayLike | Bounds,
    optimizer: str | Optimizer = "auto",
    budget: int | None = None,
    seed: RandomState = 0,
    *,
    vectorized: bool = False,
) -> OptimizeResult:
    """Search for the lowest value of `function` within `bounds`.

    Parameters
    ----------
    function : callable
        Takes a point of shape (dimensions,) and returns a number. NaN counts as infinity.
    bounds : sequence of (low, high), or scipy.optimize.Bounds
        Finite limits for each dimension.
    optimizer : str or Optimizer, default="auto"
    budget : int, default=1020
        The exact number of points to evaluate.
    seed : int, Generator or None, default=0
    vectorized : bool, default=False
        If true, `function` takes points (count, dimensions) and returns values (count,).

    Returns
    -------
    OptimizeResult
        With `x`, `fun`, `nfev`, `success`, `message`, `optimizer` (its name) and `curve` (the
        best value after each evaluation).
    """
    low, high = _limits(bounds)
    width = high - low
    # Rounding must not carry a point past its upper limit.
    while np.any(past := low + width > high):
        width[past] = np.nextafter(width[past], 0)
    run = plan_run(Cube(len(low)), optimizer, budget, as_seed(seed))
    history = []

    def evaluate(positions: FloatArray) -> FloatArray:
        points = positions[0] * width
        points += low
        values = np.array(function(points) if vectorized else list(map(function, points)), float)
        if values.size != len(points):
            raise InputError("The function must return one number for each point.")
        history.append(values.reshape(1, -1))
        return history[-1]

    run.complete(evaluate)
    lowest = float(run.best_cost[0, 0])
    return OptimizeResult(
        x=low + width * run.best[0, 0],
        fun=lowest,
        nfev=run.spent,
        success=lowest < np.inf,
        message="The budget is spent." if lowest < np.inf else "Every value was NaN or infinite.",
        optimizer=optimizer_name(run.optimizer),
        curve=np.minimum.accumulate(np.fmin(np.hstack(history)[0], np.inf)),
    )


def _limits(bounds: ArrayLike | Bounds) -> tuple[FloatArray, FloatArray]:
    if isinstance(bounds, Bounds):
        bounds = np.column_stack((bounds.lb, bounds.ub))
    pairs = np.asarray(bounds, dtype=float)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError("Give the bounds as one (low, high) pair for each dimension.")
    low, high = pairs.T.copy()
    if not np.isfinite(pairs).all() or np.any(low > high):
        raise InputError("Every bound must be finite, with low no greater than high.")
    return low, high
