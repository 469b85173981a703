"""Firefly algorithm. Yang (2008, 2010)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmdx.core.arrays import FloatArray, IntArray
from swarmdx.core.jit import helper, kernel
from swarmdx.optimizers.base import Optimizer, Steps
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
        x, alpha = run.start(self.population), float(self.alpha)
        while True:
            costs = yield x
            order, key = costs.argsort(kind="stable"), int(run.rng.random() * 2**32)
            x = sweep(x, costs, order, alpha, float(self.beta0), float(self.gamma), key)
            alpha *= self.cooling


# Each move starts where the last one ended, so whole-population arrays cannot make this quick.
@kernel("the firefly algorithm")
def sweep(
    before: FloatArray,
    costs: FloatArray,
    order: IntArray,
    alpha: float,
    beta0: float,
    gamma: float,
    key: int,
) -> FloatArray:
    """Move each firefly toward every brighter one in turn, the brightest last."""
    after = before.copy()
    swarms, n, dimensions = before.shape
    for swarm in range(swarms):
        for rank in range(n - 1, -1, -1):
            j = order[swarm, rank]
            light = before[swarm, j]
            for i in range(n):
                # One of the brightest is drawn to itself, which leaves the random step alone.
                alone = i == j and costs[swarm, j] == costs[swarm, order[swarm, 0]]
                if not (alone or costs[swarm, j] < costs[swarm, i]):
                    continue
                x, squares = after[swarm, i], 0.0
                for d in range(dimensions):
                    squares += (light[d] - x[d]) ** 2
                attraction = beta0 * np.exp(-gamma * squares / dimensions)
                for d in range(dimensions):
                    x[d] += attraction * (light[d] - x[d]) + alpha * _noise(key + d)
                key += dimensions
    return after


@helper
def _noise(counter: int) -> Any:
    """A draw from U(-1, 1), by MurmurHash3's finaliser: unlike a generator, it vectorises."""
    bits = np.uint32(counter)
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.int32(bits ^ (bits >> np.uint32(16))) * 2.0**-31
