"""Particle swarm optimization. Kennedy and Eberhart (1995); Shi and Eberhart (1998)."""

from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.optimizers.base import Members, Optimizer, Steps, first_members
from swarmdx.optimizers.run import Run


class Particles:
    """Where the particles are, how fast they move, and the best point that each has seen."""

    def __init__(self, members: Members) -> None:
        self.x, self.costs = members.x, members.costs
        self.v = np.zeros_like(members.x)
        self.own_best = members.copy()

    def move_to(self, x: FloatArray) -> Steps[None]:
        self.x, self.costs = x, (yield x)
        self.remember()

    def remember(self) -> None:
        self.own_best.replace(self.costs < self.own_best.costs, self.x, self.costs)


@dataclass(frozen=True, kw_only=True)
class PSO(Optimizer):
    c1: float = 2.0
    """The pull of a particle's own best point."""
    c2: float = 2.0
    """The pull of the swarm's best point."""
    w_max: float = 0.9
    w_min: float = 0.4
    """Inertia falls from `w_max` to `w_min`."""
    v_max: float = 0.2

    def steps(self, run: Run) -> Steps[None]:
        particles = Particles((yield from first_members(run, self.population)))
        while True:
            yield from self.iterate(run, particles)

    def iterate(self, run: Run, particles: Particles) -> Steps[None]:
        self.accelerate(run, particles, run.progress)
        return particles.move_to(particles.x + particles.v)

    def accelerate(self, run: Run, particles: Particles, progress: float) -> None:
        x, v = particles.x, particles.v
        v *= self.w_max - (self.w_max - self.w_min) * progress
        for weight, best in ((self.c1, particles.own_best.x), (self.c2, run.best)):
            step = best - x
            step *= run.rng.random(x.shape)
            step *= weight
            v += step
        v.clip(-self.v_max, self.v_max, out=v)
