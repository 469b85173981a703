"""Random search: the baseline that every other optimizer has to beat."""

from dataclasses import dataclass

from swarmdx.optimizers.base import Optimizer, Steps
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class RandomSearch(Optimizer):
    def steps(self, run: Run) -> Steps[None]:
        while True:
            yield run.start(self.population)
