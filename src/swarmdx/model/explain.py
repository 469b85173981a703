"""What each measurement adds to one patient's prediction."""

from itertools import permutations

import numpy as np

from swarmdx.core.arrays import FloatArray, IntArray
from swarmdx.model.columns import Frame
from swarmdx.model.equation import Equation, as_equation
from swarmdx.model.model import Model
from swarmdx.model.predictors import in_blocks

_MOST_FOR_ALL_ORDERS = 4
_STEPS = 160


def contributions(model: Model, frame: Frame) -> FloatArray:
    """Shapley values (rows, features), in calibrated log-odds, from the typical patient.

    The typical patient has each median and each commonest level, so a missing value adds 0. A
    row's values sum to its log-odds of the disease less that patient's. With more classes, they
    explain the predicted class against the mean log-probability of the others.
    """
    return contributions_of(model, model.values(frame))


def contributions_of(model: Model, values: FloatArray) -> FloatArray:
    n_classes = len(model.outcome.classes)
    typical = model.encoding.encode(np.full((1, len(model.features)), np.nan))
    contrasts = model.calibration.slope * (n_classes * np.eye(n_classes) - 1) / (n_classes - 1)
    equation = as_equation(model.predictor)

    def explain(block: FloatArray) -> FloatArray:
        explained = np.ones(len(block), dtype=np.intp)
        if n_classes > 2:
            explained = model.decide(model.probabilities_of(block))
        matrix, contrast = model.encoding.encode(block), contrasts[explained]
        if equation is None:
            return _along_orders(model, matrix, typical, contrast)
        by_input = _of_equation(equation, matrix, typical, contrast)
        return np.add.reduceat(by_input, model.encoding.first_inputs, axis=1)

    return in_blocks(explain, values, cells_per_row=32)


def _of_equation(
    equation: Equation, matrix: FloatArray, typical: FloatArray, contrast: FloatArray
) -> FloatArray:
    """Exact, by input."""
    terms, n_inputs = equation.terms, matrix.shape[1]
    now, before = terms.apply(matrix), terms.apply(typical)
    weights, change, middle = contrast @ equation.linear.weights, now - before, (now + before) / 2
    parts: FloatArray = (weights * change)[:, :n_inputs]
    for term, bent in enumerate(terms.bent, start=n_inputs):
        parts[:, bent] += weights[:, term] * change[:, term]
    pairs = zip(terms.left, terms.right, strict=True)
    for term, (left, right) in enumerate(pairs, start=n_inputs + len(terms.bent)):
        parts[:, left] += weights[:, term] * change[:, left] * middle[:, right]
        parts[:, right] += weights[:, term] * change[:, right] * middle[:, left]
    return parts


def _along_orders(
    model: Model, matrix: FloatArray, typical: FloatArray, contrast: FloatArray
) -> FloatArray:
    """Turn the typical patient into each patient, one feature at a time, in several orders."""
    orders = _orders(len(model.features))
    parts = np.zeros((len(matrix), len(model.features)))
    start = contrast @ model.predictor.scores(typical)[0]
    for order in orders:
        mixed, before = np.repeat(typical, len(matrix), axis=0), start
        for feature in order:
            inputs = model.encoding.sources == feature
            moved = (matrix[:, inputs] != typical[:, inputs]).any(axis=1)
            mixed[:, inputs] = matrix[:, inputs]
            now = before.copy()
            now[moved] = (model.predictor.scores(mixed[moved]) * contrast[moved]).sum(axis=1)
            parts[:, feature] += now - before
            before = now
    return parts / len(orders)


def _orders(n_features: int) -> IntArray:
    """All orders, or a fixed few with their reverses, which is exact for effects of pairs."""
    if n_features <= _MOST_FOR_ALL_ORDERS:
        return np.array(list(permutations(range(n_features))))
    rng = np.random.default_rng(0)
    some = np.array([rng.permutation(n_features) for _ in range(max(_STEPS // 2 // n_features, 1))])
    return np.vstack([some, some[:, ::-1]])
