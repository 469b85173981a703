"""Whale optimization algorithm. Mirjalili and Lewis (2016)."""

from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.optimizers.base import Optimizer, Steps
from swarmdx.optimizers.gwo import pull
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class WOA(Optimizer):
    def steps(self, run: Run) -> Steps[None]:
        x = run.start(self.population)
        while True:
            yield x
            x = swim(run, x, donors=x)


def swim(run: Run, x: FloatArray, donors: FloatArray) -> FloatArray:
    """One sweep: each whale encircles the best, explores around `donors`, or spirals in."""
    n, progress = x.shape[1], run.progress
    r1, r2, q, r3 = run.rng.random((4, run.swarms, n, 1))
    a = 2 * (1 - progress)
    A, C = 2 * a * r1 - a, 2 * r2
    # The spiral, g + e^l·cos(2πl)·|g - x|, is a pull toward g with its own A, and C = 1.
    spirals = q >= 0.5
    explores = (np.abs(A) >= 1) & ~spirals
    turns = 1 - (2 + progress) * r3
    np.copyto(A, -np.exp(turns) * np.cos(2 * np.pi * turns), where=spirals)
    C[spirals] = 1
    if not np.count_nonzero(explores):
        return pull(run.best, x, A, C)
    return pull(np.where(explores, donors.take(run.donors(donors, n)), run.best), x, A, C)
