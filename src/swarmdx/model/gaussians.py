"""Bayes' rule over Gaussians with independent inputs: naive Bayes, and mixtures."""

from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import FloatArray, IntArray
from swarmdx.model.predictors import Predictor, in_blocks, log_sum_exp, require_shape
from swarmdx.model.records import require


@dataclass(frozen=True, eq=False)
class Gaussians(Predictor):
    kind = "gaussians"
    FEWEST_ROWS = 3
    """The mean and variance of two patients give back both."""

    labels: IntArray
    """Each component's class number."""
    weights: FloatArray
    """Each component's share of all patients."""
    means: FloatArray
    """(components, inputs)"""
    variances: FloatArray
    of_few_rows: bool
    """Whether a component rests on fewer than `FEWEST_ROWS` patients."""

    def scores(self, matrix: FloatArray) -> FloatArray:
        return in_blocks(self._scores, matrix, matrix.shape[1])

    def check(self, n_inputs: int, n_classes: int) -> None:
        require_shape(self.labels, len(self.weights))
        require_shape(self.weights, len(self.labels))
        require_shape(self.means, len(self.labels), n_inputs)
        require_shape(self.variances, len(self.labels), n_inputs)
        require(np.array_equal(np.unique(self.labels), range(n_classes)), "a class is left out")
        require(min(self.weights.min(), self.variances.min()) > 0, "a variance or weight is 0")

    @property
    def stores_rows(self) -> bool:
        return self.of_few_rows

    def _scores(self, block: FloatArray) -> FloatArray:
        peaks = np.log(self.weights) - np.log(2 * np.pi * self.variances).sum(axis=1) / 2
        components = zip(peaks, self.means, self.variances, strict=True)
        terms = np.array(
            [peak - np.square(block - mean) @ (0.5 / spread) for peak, mean, spread in components]
        )
        classes = range(int(self.labels.max()) + 1)
        return np.column_stack([log_sum_exp(terms[self.labels == label].T) for label in classes])
