"""Exhaustive search: every candidate of a finite space, once."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from swarmdx.optimizers.base import Optimizer, Steps
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class Exhaustive(Optimizer):
    population: int = 256
    """The candidates in one batch."""

    def steps(self, run: Run) -> Steps[None]:
        points = run.cube.points()
        while batch := list(islice(points, self.population)):
            yield np.tile(batch, (run.swarms, 1, 1))
