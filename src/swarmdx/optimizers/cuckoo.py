"""Cuckoo search. Yang and Deb (2009), with Lévy steps by Mantegna (1994)."""

import math
from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import Array, FloatArray
from swarmdx.optimizers.base import Members, Optimizer, Steps, first_members
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class Cuckoo(Optimizer):
    step_size: float = 0.01
    levy_exponent: float = 1.5
    pa: float = 0.25
    """The chance that a coordinate stays as it is when nests are rebuilt."""

    def steps(self, run: Run) -> Steps[None]:
        n = self.population
        nests = yield from first_members(run, n)
        scale = self.step_size * mantegna_sigma(self.levy_exponent)
        while True:
            u, v, z = _normals(run, (3, *nests.x.shape))
            flight = nests.x - run.best
            flight *= scale * u * z * np.maximum(np.abs(v), 1e-9) ** (-1 / self.levy_exponent)
            yield from _try(nests, nests.x + flight)

            pairs = run.pick(nests.x, run.uniform(2, n).argsort().reshape(run.swarms, 2 * n))
            step = pairs[:, :n] - pairs[:, n:]
            step *= run.uniform(n, run.dimensions) > self.pa
            step *= run.uniform(1, 1)
            yield from _try(nests, nests.x + step)


def _normals(run: Run, shape: tuple[int, ...]) -> Array:
    """Box-Muller normal draws, which vectorise where `standard_normal` does not."""
    radius, angle = run.rng.random((2, (math.prod(shape) + 1) // 2), dtype=np.float32)
    radius, angle = np.sqrt(-2 * np.log1p(-radius)), 2 * math.pi * angle
    draws = np.concatenate((radius * np.cos(angle), radius * np.sin(angle)))
    return draws[: math.prod(shape)].reshape(shape)


def _try(nests: Members, eggs: FloatArray) -> Steps[None]:
    costs = yield eggs
    nests.replace(costs <= nests.costs, eggs, costs)


def mantegna_sigma(exponent: float) -> float:
    """σ: the scale that gives Mantegna's ratio of normals the tails of a Lévy flight."""
    above = math.gamma(1 + exponent) * math.sin(math.pi * exponent / 2)
    below = math.gamma((1 + exponent) / 2) * exponent * 2 ** ((exponent - 1) / 2)
    return math.pow(above / below, 1 / exponent)
