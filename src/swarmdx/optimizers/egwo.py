"""Enhanced grey wolf optimizer. Joshi and Arora (2017); the rule is our unconfirmed reading."""

from dataclasses import dataclass
from typing import ClassVar

from swarmdx.core.arrays import FloatArray
from swarmdx.optimizers.gwo import GWO
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class EGWO(GWO):
    n_leaders: ClassVar[int] = 1

    @staticmethod
    def reach(run: Run, progress: float) -> FloatArray:
        return run.uniform(1, 1)
