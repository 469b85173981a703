"""Genetic algorithm. Holland (1975); Goldberg (1989)."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.core.errors import InputError
from swarmdx.optimizers.base import Optimizer, Steps, first_members
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class GA(Optimizer):
    elite: int = 2
    """The best members, which survive unchanged."""
    crossover: float = 0.8
    """The share of children made by crossover; the rest are mutants."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.elite < self.population:
            raise InputError(f"GA's population must be larger than its elite of {self.elite}.")

    def steps(self, run: Run) -> Steps[None]:
        members = yield from first_members(run, self.population)
        while True:
            members = members.fittest(run)
            children = breed(run, members.x, self.population - self.elite, self.crossover)
            members.costs[:, self.elite :] = yield children
            members.x[:, self.elite :] = children


def breed(run: Run, ranked: FloatArray, count: int, crossover: float) -> FloatArray:
    """`count` children of `ranked` (best first), each by uniform crossover or by mutation."""
    ranks = _rank_boundaries(ranked.shape[1]).searchsorted(run.uniform(2 * count))
    parents = run.pick(ranked, ranks)
    first, second = parents[:, :count], parents[:, count:]
    crossed = run.uniform(count, 1) < crossover
    coins = run.uniform(count, run.dimensions)
    # The lowest coin always passes, so a mutant differs in one coordinate at least.
    mutation_rate = np.maximum(coins.min(axis=2, keepdims=True), 1 / run.dimensions)
    changed = coins <= np.where(crossed, 0.5, mutation_rate)
    return np.where(changed, np.where(crossed, second, run.uniform(count, run.dimensions)), first)


@cache
def _rank_boundaries(count: int) -> FloatArray:
    """Cuts of [0, 1] that draw each rank with probability ∝ 1/√rank."""
    weights = np.cumsum(np.arange(1, count + 1) ** -0.5)
    return np.asarray(weights[:-1] / weights[-1])
