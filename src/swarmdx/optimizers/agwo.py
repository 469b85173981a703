"""Augmented grey wolf optimizer. Qais, Hasanien and Alghuwainem (2018)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from swarmdx.core.arrays import FloatArray
from swarmdx.optimizers.gwo import GWO
from swarmdx.optimizers.run import Run


@dataclass(frozen=True, kw_only=True)
class AGWO(GWO):
    n_leaders: ClassVar[int] = 2

    @staticmethod
    def reach(run: Run, progress: float) -> FloatArray:
        # It never falls below 1, so this pack does not contract as GWO's does.
        return 2 - np.cos(run.uniform(1, 1)) * progress
