"""Crow search algorithm. Askarzadeh (2016)."""

from dataclasses import dataclass

import numpy as np

from swarmdx.optimizers.base import Members, Optimizer, Steps, first_members
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class CSA(Optimizer):
    awareness: float = 0.1
    """AP: the chance that a followed crow notices, which sends its follower somewhere random."""
    flight_length: float = 2.0

    def steps(self, run: Run) -> Steps[None]:
        yield from self.flock(run, until=np.inf)

    def flock(self, run: Run, until: float) -> Steps[Members]:
        """Fly until the run's progress reaches `until`, and return the crows' memories."""
        n = self.population
        memory = yield from first_members(run, n)
        x = memory.x.copy()
        while run.progress < until:
            followed = run.pick(memory.x, run.integers(n, n))
            x = x + self.flight_length * run.uniform(n, 1) * (followed - x)
            noticed = run.uniform(n) < self.awareness
            x[noticed] = run.cube.sample(run.rng, int(np.count_nonzero(noticed)))
            costs = yield x
            memory.replace(costs < memory.costs, x, costs)
        return memory
