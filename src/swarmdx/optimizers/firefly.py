"""Firefly algorithm. Yang (2008, 2010)."""

from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.optimizers.base import Members, Optimizer, Steps, first_members
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class Firefly(Optimizer):
    alpha: float = 0.25
    """The size of the random step, at first."""
    cooling: float = 0.97
    """What `alpha` is multiplied by after each iteration."""
    beta0: float = 1.0
    """The attraction at distance 0."""
    gamma: float = 1.0
    """How fast attraction fades with the mean squared coordinate difference."""

    def steps(self, run: Run) -> Steps[None]:
        swarm = yield from first_members(run, self.population)
        alpha = self.alpha
        while True:
            x = self.sweep(run, swarm.fittest(run), alpha)
            swarm = Members(x, (yield x))
            alpha *= self.cooling

    def sweep(self, run: Run, ranked: Members, alpha: float) -> FloatArray:
        """Move each firefly toward every brighter one in turn, the brightest last."""
        x = ranked.x.copy()
        for j in reversed(range(self.population - 1)):
            behind = x[:, j + 1 :]
            gap = ranked.x[:, j : j + 1] - behind
            attraction = self.beta0 * np.exp(-self.gamma / run.dimensions * np.vecdot(gap, gap))
            step = attraction[..., None] * gap + run.rng.uniform(-alpha, alpha, gap.shape)
            behind += step * (ranked.costs[:, j : j + 1] < ranked.costs[:, j + 1 :])[..., None]
        brightest = ranked.costs == ranked.costs[:, :1]
        x[brightest] += run.rng.uniform(-alpha, alpha, (brightest.sum(), run.dimensions))
        return x
