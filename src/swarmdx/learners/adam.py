"""A small network's training loop, compiled, because batches of two rows starve NumPy."""

import numpy as np

from swarmdx.core.arrays import FloatArray, IntArray
from swarmdx.core.jit import helper, kernel


@kernel("the dense network")
def train_epoch(
    state: FloatArray,
    sizes: IntArray,
    relu: bool,
    X: FloatArray,
    y: IntArray,
    order: IntArray,
    batch_size: int,
    rate: float,
    steps_done: int,
) -> None:
    """One pass of Adam (Kingma and Ba 2015) on the cross-entropy, over the rows in `order`.

    `state` holds the parameters and Adam's two moments as its rows. Each layer's parameters are
    a matrix (inputs + 1, outputs), with the intercepts last.
    """
    parameters, mean, square = state[0], state[1], state[2]
    gradient = np.zeros(len(parameters))
    widest = 0
    for size in sizes:
        widest = max(widest, size)
    outputs, errors = np.zeros((len(sizes), widest + 1)), np.zeros((len(sizes), widest + 1))
    for first in range(0, len(order), batch_size):
        batch = order[first : first + batch_size]
        for row in batch:
            _forward(parameters, sizes, relu, X[row], outputs)
            for label in range(sizes[-1]):
                errors[-1, label] = (outputs[-1, label] - (label == y[row])) / len(batch)
            _backward(parameters, sizes, relu, outputs, errors, gradient)
        steps_done += 1
        step = rate * np.sqrt(1 - 0.999**steps_done) / (1 - 0.9**steps_done)
        for i in range(len(parameters)):
            # The 1e-100 stops a dead unit's moments from decaying into slow subnormal numbers.
            mean[i] = 0.9 * mean[i] + 0.1 * gradient[i] + 1e-100
            square[i] = 0.999 * square[i] + 0.001 * gradient[i] ** 2 + 1e-100
            parameters[i] -= step * mean[i] / (np.sqrt(square[i]) + 1e-8)
            gradient[i] = 0.0


@helper
def _forward(
    parameters: FloatArray, sizes: IntArray, relu: bool, row: FloatArray, outputs: FloatArray
) -> None:
    for i in range(len(row)):
        outputs[0, i] = row[i]
    at = 0
    for layer in range(1, len(sizes)):
        width, sums = sizes[layer], outputs[layer]
        outputs[layer - 1, sizes[layer - 1]] = 1.0
        for j in range(width):
            sums[j] = 0.0
        for i in range(sizes[layer - 1] + 1):
            value, weights = outputs[layer - 1, i], parameters[at : at + width]
            for j in range(width):
                sums[j] += value * weights[j]
            at += width
        if layer < len(sizes) - 1:
            for j in range(width):
                sums[j] = max(sums[j], 0.0) if relu else 1 / (1 + np.exp(-sums[j]))
    scores, largest, total = outputs[-1, : sizes[-1]], -np.inf, 0.0
    for score in scores:
        largest = max(largest, score)
    for j in range(len(scores)):
        scores[j] = np.exp(max(scores[j] - largest, -100.0))
        total += scores[j]
    for j in range(len(scores)):
        scores[j] /= total


@helper
def _backward(
    parameters: FloatArray,
    sizes: IntArray,
    relu: bool,
    outputs: FloatArray,
    errors: FloatArray,
    gradient: FloatArray,
) -> None:
    at = len(parameters)
    for layer in range(len(sizes) - 1, 0, -1):
        width, error = sizes[layer], errors[layer]
        for i in range(sizes[layer - 1], -1, -1):
            at -= width
            value, weights = outputs[layer - 1, i], parameters[at : at + width]
            slopes, total = gradient[at : at + width], 0.0
            for j in range(width):
                slopes[j] += value * error[j]
                total += weights[j] * error[j]
            errors[layer - 1, i] = total * (value > 0) if relu else total * value * (1 - value)
