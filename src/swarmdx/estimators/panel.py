"""One search on one set of rows, from screening to fitted predictors."""

import numpy as np

from swarmdx.core.arrays import FloatArray, Folds, IntArray
from swarmdx.estimators.recipe import NO_SEARCH, Plan, Recipe
from swarmdx.estimators.sample import Sample
from swarmdx.estimators.steps import lda_grouping
from swarmdx.model.predictors import Predictor


class PanelSearch:
    """Sizes count features from the most useful; None is all that the search found."""

    def __init__(self, recipe: Recipe, sample: Sample, plan: Plan) -> None:
        self._screened = np.arange(sample.n_sources)
        if plan.optimizer != NO_SEARCH and sample.n_sources > plan.n_screened:
            self._screened = sample.strongest(plan.n_screened)
            sample = sample.narrow(self._screened)
        self._recipe = recipe
        self.proposal = recipe.propose(sample, plan)
        self._order = self.proposal.order
        if plan.lda_grouping:
            panel = np.sort(self._order)
            chosen = sample.narrow(panel)
            kept = panel[chosen.sources[lda_grouping(chosen.matrix, chosen.y)]]
            self._order = self._order[np.isin(self._order, np.r_[kept, sample.required])]

    @property
    def size(self) -> int:
        return len(self._order)

    def sources(self, size: int | None) -> IntArray:
        """In the sample's own numbering, rising."""
        return self._screened[self._panel(size)]

    def _panel(self, size: int | None) -> IntArray:
        """In the proposal's numbering."""
        return np.sort(self._order[:size])

    def fit(self, size: int | None) -> Predictor:
        return self.proposal.fit(self._panel(size))

    def sketch(self, size: int | None) -> Predictor:
        return self.proposal.sketch(self._panel(size))

    def own_auc(self, size: int | None, folds: Folds) -> float:
        return self.proposal.own_auc(self._panel(size), folds)

    def scores(self, size: int | None, sample: Sample, rows: IntArray) -> FloatArray:
        """Of `rows` of the sample from which this search's rows were taken."""
        predictor = self.sketch(size) if self._recipe.sizes_by_rehearsal else self.fit(size)
        return predictor.scores(sample.matrix[np.ix_(rows, sample.columns_of(self.sources(size)))])
