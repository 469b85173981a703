"""What `SwarmClassifier` asks of a way to search for a panel and fit a model on it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarmdx.core.arrays import FloatArray, Folds, IntArray
from swarmdx.estimators.sample import Sample
from swarmdx.model.predictors import Predictor
from swarmdx.optimizers.base import Optimizer

DEFAULT_CAP = 10
NO_SEARCH = "none"
_SCREENED = 300


@dataclass(frozen=True)
class Plan:
    """How to search."""

    optimizer: str | Optimizer
    cap: int
    frugal: bool
    """Whether a smaller panel wins when it is about as good, and not only when it is better."""
    budget: int | None
    time_limit: float | None
    seed: int
    n_jobs: int | None
    lda_grouping: bool
    ranked: bool
    """Whether smaller panels are wanted too, so that the order of the features matters."""

    @property
    def n_screened(self) -> int:
        """The search chooses among so many columns, so its time does not follow their count."""
        return max(_SCREENED, 3 * self.cap)


@dataclass(frozen=True, kw_only=True)
class Proposal(ABC):
    """What a search found, able to fit a model on any panel of its features."""

    order: IntArray
    """Sources, the most useful first. A panel is the first few."""
    optimizer: str = NO_SEARCH
    cost_name: str = ""
    curve: FloatArray = field(default_factory=lambda: np.empty(0))
    n_evaluations: int = 0
    params: dict[str, Any] = field(default_factory=dict)

    @abstractmethod
    def fit(self, panel: IntArray) -> Predictor:
        """The model on these sources' encoded columns."""

    def sketch(self, panel: IntArray) -> Predictor:
        """A model to judge by and throw away, which may be fitted more cheaply."""
        return self.fit(panel)

    def own_auc(self, panel: IntArray, folds: Folds) -> float:
        """Cross-validated on the rows that chose the panel, and so optimistic."""
        return np.nan


class Recipe(ABC):
    name: str
    sizes_by_rehearsal: bool = False
    """Whether every size is cheap enough to try on unseen rows. If not, the search decides."""
    in_threads: bool = True
    """Whether folds run sooner in threads than in processes, which take seconds to start."""

    @abstractmethod
    def propose(self, sample: Sample, plan: Plan) -> Proposal: ...
