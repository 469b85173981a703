"""Small dense linear algebra for kernels. `np.linalg` would add seconds of compiling."""

import math

from swarmdx.core.arrays import Array, FloatArray
from swarmdx.fitness.jit import helper


@helper
def dot(a: Array, b: Array) -> float:
    """The inner product, over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def cholesky(matrix: FloatArray, least_pivot: float) -> bool:
    """Overwrite the lower triangle of a symmetric matrix with its Cholesky factor.

    Only the lower triangle is read. Returns False, leaving the matrix spoilt, if a pivot falls to
    `least_pivot` times its diagonal entry; with 0.0, if the matrix is not positive definite.
    """
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = rest / matrix[j, j]
            elif rest > least_pivot * matrix[i, i]:
                matrix[i, i] = math.sqrt(rest)
            else:
                return False
    return True


@helper
def cholesky_solve(factor: FloatArray, vector: FloatArray) -> None:
    """Overwrite `vector` with the solution, given the matrix that `cholesky` factored."""
    size = len(factor)
    for i in range(size):
        rest = vector[i]
        for k in range(i):
            rest -= factor[i, k] * vector[k]
        vector[i] = rest / factor[i, i]
    for back in range(size):
        i = size - 1 - back
        solved = vector[i] / factor[i, i]
        vector[i] = solved
        for k in range(i):
            vector[k] -= factor[i, k] * solved
