"""One format for every library's decision trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmdx.core.arrays import FloatArray, IntArray
from swarmdx.model.predictors import Predictor, SharePredictor, in_blocks, require_shape
from swarmdx.model.records import require

_STEPS_BETWEEN_SWEEPS = 4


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
        return in_blocks(self._walk, matrix, 4 * len(self.roots))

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
    def _nodes(self) -> tuple[IntArray, IntArray, FloatArray, IntArray]:
        """Roots, columns, thresholds and children of one list of nodes: splits, then leaves.

        A leaf is its own child, so that all walks can take the same number of steps.
        """
        n_splits, n_leaves = len(self.columns), len(self.leaves)
        own = -1 - np.arange(n_leaves)
        links = np.column_stack([np.append(self.left, own), np.append(self.right, own)]).ravel()
        roots, children = (np.where(to < 0, n_splits - 1 - to, to) for to in (self.roots, links))
        return (
            roots,
            np.pad(self.columns, (0, n_leaves)),
            np.pad(self.thresholds, (0, n_leaves)),
            children,
        )

    def _walk(self, block: FloatArray) -> FloatArray:
        """Take every row down every tree at once, a level at a time."""
        roots, columns, thresholds, children = self._nodes
        n_splits, cells = len(self.columns), block.ravel()
        nodes = np.repeat(roots, len(block))
        starts = np.tile(np.arange(len(block)) * block.shape[1], len(roots))
        reached, walks = np.empty_like(nodes), np.arange(len(nodes))
        while len(walks):
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                goes_right = cells.take(starts + columns.take(nodes)) > thresholds.take(nodes)
                nodes = children.take(2 * nodes + goes_right)
            reached[walks] = nodes
            going = np.flatnonzero(nodes < n_splits)
            walks, nodes, starts = walks.take(going), nodes.take(going), starts.take(going)
        leaves = (reached - n_splits).reshape(len(roots), len(block))
        return np.asarray(self.leaves.take(leaves, axis=0).sum(axis=0))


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
