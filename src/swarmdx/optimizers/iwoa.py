"""Whale optimization with an archive, a comparator in Mallika and Selvamuthukumaran (2021)."""

from dataclasses import dataclass

import numpy as np

from swarmdx.optimizers.base import Optimizer, Steps
from swarmdx.optimizers.run import Run
from swarmdx.optimizers.woa import swim


@dataclass(frozen=True, kw_only=True)
class IWOA(Optimizer):
    def steps(self, run: Run) -> Steps[None]:
        x = run.start(self.population)
        archive = x[:, :0]
        while True:
            yield x
            donors = np.concatenate((archive, x), axis=1)
            x = swim(run, x, donors)
            archive = run.pick(donors, run.uniform(donors.shape[1]).argsort()[:, : self.population])
