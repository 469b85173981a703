"""PSO helped by small wolf packs. Şenel, Gökçe, Yüksel and Yiğit (2019)."""

from dataclasses import dataclass

import numpy as np

from swarmdx.optimizers.base import Members, Steps, first_members
from swarmdx.optimizers.gwo import GWO, Pack
from swarmdx.optimizers.pso import PSO, Particles
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class PSOGWO(PSO):
    hunt_chance: float = 0.05
    """The chance, for each particle and iteration, that a pack sets out from it."""
    pack_size: int = 5
    hunt_iterations: int = 3

    def iterate(self, run: Run, particles: Particles) -> Steps[None]:
        yield from super().iterate(run, particles)
        # Swarms side by side share this draw, so that they spend their budgets in step.
        for i in np.flatnonzero(run.rng.random(self.population) < self.hunt_chance):
            one = np.s_[:, i : i + 1]
            alpha = yield from self._hunt(run, Members(particles.x[one], particles.costs[one]))
            particles.x[one], particles.costs[one], particles.v[one] = alpha.x, alpha.costs, 0
            particles.remember()

    def _hunt(self, run: Run, particle: Members) -> Steps[Members]:
        others = yield from first_members(run, self.pack_size - 1)
        pack = Pack(run, particle.joined(others.x, others.costs), GWO.n_leaders)
        for iteration in range(self.hunt_iterations):
            yield from pack.hunt(GWO.reach(run, iteration / self.hunt_iterations))
        return pack.leaders.fittest(run, 1)
