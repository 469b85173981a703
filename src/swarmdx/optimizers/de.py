"""Differential evolution, rand/1/bin. Storn and Price (1997)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from swarmdx.core.arrays import IntArray
from swarmdx.optimizers.base import Optimizer, Steps, first_members
from swarmdx.optimizers.run import Run

_ITERATIONS_DRAWN_AT_ONCE = 16


@dataclass(frozen=True, kw_only=True)
class DE(Optimizer):
    f: float = 0.5
    """The weight of the difference vector."""
    cr: float = 0.9
    """The chance that a coordinate comes from the mutant."""
    smallest_population: ClassVar[int] = 4

    def steps(self, run: Run) -> Steps[None]:
        n, dimensions = self.population, run.dimensions
        members = yield from first_members(run, n)
        for others, forced in _choices(run, n):
            a, b, c = members.x.reshape(-1, dimensions).take(others, 0)
            trial = a + self.f * (b - c)
            kept = run.uniform(n, dimensions) >= self.cr
            kept.put(forced, False)
            np.copyto(trial, members.x, where=kept)
            costs = yield trial
            members.replace(costs <= members.costs, trial, costs)


def _choices(run: Run, n: int) -> Iterator[tuple[IntArray, IntArray]]:
    """For each member, as flat indices: three distinct others, and a coordinate that must cross."""
    shape = (_ITERATIONS_DRAWN_AT_ONCE, run.swarms, n)
    rows = np.arange(run.swarms * n).reshape(run.swarms, n)
    while True:
        a, b, c = (run.rng.integers(1, n - taken, shape) for taken in range(3))
        # Each shift steps over those already taken.
        b += b >= a
        c += c >= np.minimum(a, b)
        c += c >= np.maximum(a, b)
        others = (np.stack((a, b, c), axis=1) + np.arange(n)) % n + rows[:, :1]
        forced = rows * run.dimensions + run.rng.integers(run.dimensions, size=shape)
        yield from zip(others, forced, strict=True)
