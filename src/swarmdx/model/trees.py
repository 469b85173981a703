"""One format for every library's decision trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmdx.core.arrays import FloatArray, IntArray
from swarmdx.model.predictors import Predictor, SharePredictor, require_shape
from swarmdx.model.records import require
from swarmdx.model.tree_search import Sieve, Walk

_ROWS_WORTH_A_SIEVE = 2000


@dataclass(frozen=True, eq=False)
class Trees:
    """The splits of all trees in one list, and their leaves in another.

    A link of 0 or more names a split, and a link of -1 - i names leaf i. Links between splits
    only point forward, so every walk ends.
    """

    roots: IntArray
    """A link for each tree."""
    columns: IntArray
    thresholds: FloatArray
    left: IntArray
    """The link to follow where the input is at most the threshold."""
    right: IntArray
    leaves: FloatArray
    """(leaves, classes)"""

    def total(self, matrix: FloatArray) -> FloatArray:
        """The sum over trees of the leaf that each row reaches: (rows, classes)."""
        search = (len(matrix) >= _ROWS_WORTH_A_SIEVE and self._sieve) or self._walk
        return search.total(matrix)

    def check(self, n_inputs: int, n_classes: int) -> None:
        n_splits = len(self.columns)
        for array in (self.columns, self.thresholds, self.left, self.right):
            require_shape(array, n_splits)
        require(self.roots.ndim == 1 and len(self.roots), "there is no tree")
        require_shape(self.leaves, n_splits + len(self.roots), n_classes)
        require(((self.columns >= 0) & (self.columns < n_inputs)).all(), "a split has no column")
        links = np.sort(np.concatenate([self.roots, self.left, self.right]))
        require(
            np.array_equal(links, np.arange(-len(self.leaves), n_splits)),
            "each split and leaf must be linked to exactly once",
        )
        for links in (self.left, self.right):
            require(((links < 0) | (links > np.arange(n_splits))).all(), "a tree has a cycle")

    @cached_property
    def _walk(self) -> Walk:
        return Walk(self)

    @cached_property
    def _sieve(self) -> Sieve | None:
        return Sieve.if_it_suits(self)


@dataclass(frozen=True, eq=False)
class Forest(SharePredictor):
    """The mean of trees whose leaves hold class shares."""

    kind = "forest"
    trees: Trees

    def probabilities(self, matrix: FloatArray) -> FloatArray:
        return self.trees.total(matrix) / len(self.trees.roots)

    def check(self, n_inputs: int, n_classes: int) -> None:
        self.trees.check(n_inputs, n_classes)
        require(self.trees.leaves.min() >= 0, "a leaf holds a negative share")


@dataclass(frozen=True, eq=False)
class BoostedTrees(Predictor):
    """The sum of trees whose leaves hold scores."""

    kind = "boosted-trees"
    trees: Trees
    intercepts: FloatArray

    def scores(self, matrix: FloatArray) -> FloatArray:
        return self.trees.total(matrix) + self.intercepts

    def check(self, n_inputs: int, n_classes: int) -> None:
        self.trees.check(n_inputs, n_classes)
        require_shape(self.intercepts, n_classes)
