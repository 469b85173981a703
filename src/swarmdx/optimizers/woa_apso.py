"""Whale optimization with adaptive PSO. Vijh, Gaurav and Pandey (2020); the order is ours."""

from dataclasses import dataclass

from swarmdx.optimizers.apso import APSO
from swarmdx.optimizers.base import Steps
from swarmdx.optimizers.pso import Particles
from swarmdx.optimizers.run import Run
from swarmdx.optimizers.woa import swim


@dataclass(frozen=True, kw_only=True)
class WOAAPSO(APSO):
    def iterate(self, run: Run, particles: Particles) -> Steps[None]:
        progress = run.progress
        yield from particles.move_to(swim(run, particles.x, donors=particles.x))
        yield from self.adapt(run, particles, progress)
