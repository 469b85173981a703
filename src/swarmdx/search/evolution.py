"""The search behind `auto`: a (μ + λ) evolution strategy that takes a space's own small steps."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import cast

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.optimizers.base import Members, Optimizer, Steps
from swarmdx.optimizers.run import Run
from swarmdx.search.spaces import Space

# How far a proposal may walk from its parent in search of something untried.
_LONGEST_WALK = 5


@dataclass(frozen=True, kw_only=True)
class Evolution(Optimizer):
    """Mutates the best few candidates so far, and avoids those that it has tried.

    Unlike the optimizers of the catalogue, it has to know what a position stands for.
    """

    parents: int = 5
    random_share: float = 0.1
    """The share of the budget that is first spent on random candidates."""

    def steps(self, run: Run) -> Steps[None]:
        space, rng, n = cast(Space, run.cube), run.rng, self.population
        tried: set[Hashable] = set()

        def untried(proposals: FloatArray) -> FloatArray:
            """Up to `n` new candidates, from `proposals` or else from near them."""
            found: list[FloatArray] = []
            for _ in range(_LONGEST_WALK):
                for position, key in zip(proposals, space.keys(proposals), strict=True):
                    if key not in tried:
                        tried.add(key)
                        found.append(position)
                        if len(found) == n:
                            return np.array([found])
                proposals = space.mutate(rng, proposals)
            return np.array([found]) if found else run.start(n)

        best = Members(np.empty((1, 0, run.dimensions)), np.empty((1, 0)))
        while True:
            if run.spent < self.random_share * run.budget or not run.spent:
                x = untried(space.sample(rng, 2 * n))
            else:
                # Squaring favours the better parents.
                ranks = (best.costs.size * rng.random(2 * n) ** 2).astype(np.intp)
                x = untried(space.mutate(rng, best.x[0, ranks]))
            best = best.joined(x, (yield x)).fittest(run, self.parents)
