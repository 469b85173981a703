"""The default model: a logistic equation, with bends and products where the data need them."""

from dataclasses import dataclass

import numpy as np

from swarmdx.core.arrays import FloatArray, IntArray
from swarmdx.model.predictors import Linear, Predictor, require_shape
from swarmdx.model.records import require

UNLIMITED = 1e9
"""The limit, in z-scores, of an input that has none."""


@dataclass(frozen=True, eq=False)
class Terms:
    """With v = clip(input, low, high) - centre: every v, then some |v|, then some products."""

    low: FloatArray
    high: FloatArray
    centres: FloatArray
    bent: IntArray
    """The inputs that also enter as |v|."""
    left: IntArray
    """With `right`, the two inputs of each product."""
    right: IntArray

    def apply(self, matrix: FloatArray) -> FloatArray:
        v: FloatArray = matrix.clip(self.low, self.high)
        v -= self.centres
        if not len(self.bent) + len(self.left):
            return v
        return np.hstack([v, np.abs(v[:, self.bent]), v[:, self.left] * v[:, self.right]])


@dataclass(frozen=True, eq=False)
class Equation(Predictor):
    kind = "equation"
    terms: Terms
    linear: Linear
    """Over the terms."""

    def scores(self, matrix: FloatArray) -> FloatArray:
        return self.linear.scores(self.terms.apply(matrix))

    def check(self, n_inputs: int, n_classes: int) -> None:
        terms = self.terms
        for limits in terms.low, terms.high, terms.centres:
            require_shape(limits, n_inputs)
        require_shape(terms.right, terms.left.size)
        for inputs in terms.bent, terms.left, terms.right:
            in_range = ((inputs >= 0) & (inputs < n_inputs)).all()
            require(inputs.ndim == 1 and in_range, "a term has no input")
        self.linear.check(n_inputs + len(terms.bent) + len(terms.left), n_classes)


def as_equation(predictor: Predictor) -> Equation | None:
    """`predictor` as an equation, if it is one or is linear."""
    if not isinstance(predictor, Linear):
        return predictor if isinstance(predictor, Equation) else None
    limits, none = np.full(predictor.weights.shape[1], UNLIMITED), np.zeros(0, dtype=np.intp)
    return Equation(Terms(-limits, limits, np.zeros(len(limits)), none, none, none), predictor)
