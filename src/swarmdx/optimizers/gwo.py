"""Grey wolf optimizer. Mirjalili, Mirjalili and Lewis (2014)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.optimizers.base import Members, Optimizer, Steps, first_members
from swarmdx.optimizers.run import Run


class Pack:
    """The wolves, and their leaders: the best points evaluated so far, best first."""

    def __init__(self, run: Run, members: Members, n_leaders: int) -> None:
        self.run, self.x, self.n_leaders = run, members.x, n_leaders
        self.leaders = members.fittest(run, n_leaders)

    def pulls(self, a: float | FloatArray) -> FloatArray:
        """Where each leader draws each wolf: (leaders, swarms, wolves, dimensions)."""
        leaders = self.leaders.x.swapaxes(0, 1)[:, :, None]
        A, C = self.run.rng.random((2, len(leaders), *self.x.shape))
        A *= 2 * a
        A -= a
        C *= 2
        return pull(leaders, self.x, A, C)

    def hunt(self, a: float | FloatArray) -> Steps[None]:
        """Move every wolf to the mean of its leaders' pulls."""
        pulls = self.pulls(a)
        return self.move_to(np.add.reduce(pulls) / len(pulls))

    def move_to(self, x: FloatArray) -> Steps[None]:
        self.x = x
        costs = yield x
        self.leaders = self.leaders.joined(x, costs).fittest(self.run, self.n_leaders)


def pull(leader: FloatArray, x: FloatArray, A: FloatArray, C: FloatArray) -> FloatArray:
    """L - A·|C·L - x|."""
    step = C * leader
    step -= x
    np.abs(step, out=step)
    step *= A
    return np.subtract(leader, step, out=step)


@dataclass(frozen=True, kw_only=True)
class GWO(Optimizer):
    n_leaders: ClassVar[int] = 3

    def steps(self, run: Run) -> Steps[None]:
        pack = Pack(run, (yield from first_members(run, self.population)), self.n_leaders)
        while True:
            yield from pack.hunt(self.reach(run, run.progress))

    @staticmethod
    def reach(run: Run, progress: float) -> float | FloatArray:
        """The papers' `a`: how far past a leader a wolf may land."""
        return 2 * (1 - progress)
