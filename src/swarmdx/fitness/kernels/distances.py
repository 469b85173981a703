"""One row against all rows, in float32: what nearest neighbours and the SVM spend their time on."""

import numpy as np

from swarmdx.core.arrays import Array, FloatArray
from swarmdx.core.jit import inlined
from swarmdx.fitness.algebra import aligned

SQUARED, ABSOLUTE, PRODUCT = range(3)
# Rows are padded to whole vectors. That is quicker, and equal rows then round alike.
LANES = 64


def padded(size: int, multiple: int) -> int:
    return size + -size % multiple


def as_points(values: FloatArray) -> Array:
    """(columns, rows) as float32, padded with zeros to the shape that `compare` needs."""
    points = aligned((padded(len(values), 4), padded(values.shape[1], LANES)), np.float32)
    points.fill(0)
    points[: len(values), : values.shape[1]] = values
    return points


def as_weights(weights: FloatArray) -> Array:
    """(folds, columns) as float32, padded to match `as_points`."""
    result = np.zeros((len(weights), padded(weights.shape[1], 4)), dtype=np.float32)
    result[:, : weights.shape[1]] = weights
    return result


@inlined
def compare(points: Array, weights: Array, row: int, form: int, totals: Array) -> None:
    """Add to `totals` each row's weighted sum over columns of `form` with `row`."""
    for j in range(0, len(points), 4):  # Four columns at a time share the writing of `totals`.
        x0, x1, x2, x3 = points[j], points[j + 1], points[j + 2], points[j + 3]
        w0, w1, w2, w3 = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        q0, q1, q2, q3 = x0[row], x1[row], x2[row], x3[row]
        if form == SQUARED:
            for i in range(len(totals)):
                d0, d1, d2, d3 = x0[i] - q0, x1[i] - q1, x2[i] - q2, x3[i] - q3
                totals[i] += w0 * d0 * d0 + w1 * d1 * d1 + w2 * d2 * d2 + w3 * d3 * d3
        elif form == ABSOLUTE:
            for i in range(len(totals)):
                d0, d1, d2, d3 = x0[i] - q0, x1[i] - q1, x2[i] - q2, x3[i] - q3
                totals[i] += w0 * abs(d0) + w1 * abs(d1) + w2 * abs(d2) + w3 * abs(d3)
        else:
            for i in range(len(totals)):
                totals[i] += w0 * q0 * x0[i] + w1 * q1 * x1[i] + w2 * q2 * x2[i] + w3 * q3 * x3[i]
