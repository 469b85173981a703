"""Adaptive PSO, as used by Vijh, Gaurav and Pandey (2020); not the APSO of Zhan et al. (2009)."""

from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.optimizers.base import Steps
from swarmdx.optimizers.pso import PSO, Particles
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class APSO(PSO):
    def iterate(self, run: Run, particles: Particles) -> Steps[None]:
        return self.adapt(run, particles, run.progress)

    def adapt(self, run: Run, particles: Particles, progress: float) -> Steps[None]:
        """A PSO move in which worse particles step further, then one probe around the best."""
        self.accelerate(run, particles, progress)
        yield from particles.move_to(particles.x + step_factors(particles.costs) * particles.v)
        spread = particles.x.max(axis=1, keepdims=True) - particles.x.min(axis=1, keepdims=True)
        yield run.best + spread * (2 * run.uniform(1, run.dimensions) - 1)


def step_factors(costs: FloatArray) -> FloatArray:
    """0.5 for the lowest cost to 1.5 for the highest or an infinite one; 1 if all are equal."""
    finite = np.where(np.isfinite(costs), costs, np.nan)
    excess = finite - np.fmin.reduce(finite, axis=1, keepdims=True)
    span = np.fmax.reduce(excess, axis=1, keepdims=True)
    shares = np.divide(excess, span, out=excess + 0.5, where=span > 0)
    return np.asarray(0.5 + np.fmin(shares, 1.0))[..., None]
