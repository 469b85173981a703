"""Rows of an SVM's kernel matrix, computed when first needed and cached within a fixed budget."""

from typing import NamedTuple

import numpy as np

from swarmdx.core.arrays import Array, FloatArray, IntArray
from swarmdx.core.jit import helper
from swarmdx.fitness.algebra import decay, fill
from swarmdx.fitness.kernels.distances import SQUARED, compare
from swarmdx.fitness.task import CACHE_BYTES, Task


class Cache(NamedTuple):
    """Key `k` may live only in slot `k % len(keys)`."""

    keys: IntArray
    rows: Array


def make_cache(task: Task, name: str, n_keys: int, row_length: int) -> Cache:
    n_slots = max(1, min(n_keys, CACHE_BYTES // (4 * row_length)))
    return Cache(np.full(n_slots, -1), task.scratch(name, (n_slots, row_length)))


class Gram(NamedTuple):
    """exp(-gamma * distance) if `form` is SQUARED, else (gamma * product + offset) ** degree."""

    points: Array  # (columns, rows)
    weights: Array  # (folds, columns)
    gammas: FloatArray  # (folds,)
    form: int
    offset: float
    degree: int
    scaled: bool  # Whether distances differ between folds.
    distances: Cache  # Or products. They outlive a candidate, as C and gamma do not touch them.
    values: Cache  # Cleared when the kernel changes.


@helper
def load_row(gram: Gram, fold: int, row: int) -> int:
    """Make sure that a row of the kernel matrix is in `gram.values`, and return its slot."""
    n_slots = len(gram.values.keys)
    slot = row if row < n_slots else row % n_slots
    if gram.values.keys[slot] == row:
        return slot
    key = row + gram.scaled * fold * gram.points.shape[1]
    source_slot = key % len(gram.distances.keys)
    source, values = gram.distances.rows[source_slot], gram.values.rows[slot]
    if gram.distances.keys[source_slot] != key:
        fill(source, 0.0)
        compare(gram.points, gram.weights[fold], row, gram.form, source)
        gram.distances.keys[source_slot] = key
    gamma, offset = np.float32(gram.gammas[fold]), np.float32(gram.offset)
    if gram.form == SQUARED:
        for i in range(len(values)):
            values[i] = decay(gamma * source[i])
    else:
        for i in range(len(values)):
            values[i] = gamma * source[i] + offset
        for _ in range(1, gram.degree):
            for i in range(len(values)):
                values[i] *= gamma * source[i] + offset
    gram.values.keys[slot] = row
    return slot


@helper
def find_diagonal(gram: Gram, fold: int, diagonal: FloatArray) -> None:
    if gram.form == SQUARED:
        fill(diagonal, 1.0)
        return
    for i in range(len(diagonal)):
        product = 0.0
        for j in range(len(gram.points)):
            product += gram.weights[fold, j] * gram.points[j, i] * gram.points[j, i]
        diagonal[i] = 1.0
        for _ in range(gram.degree):
            diagonal[i] *= gram.gammas[fold] * product + gram.offset
