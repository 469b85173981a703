"""Two ways to find the leaf that each row reaches in each tree: (trees, rows, classes)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from swarmdx.core.arrays import Array, FloatArray

if TYPE_CHECKING:
    from swarmdx.model.trees import Trees

_STEPS_BETWEEN_SWEEPS = 4
_MOST_LEAVES = 64
_MOST_COLUMNS = 64
_MOST_TABLE_CELLS = 8_000_000


class Walk:
    """Takes every row down every tree at once, a level at a time. It suits any trees."""

    def __init__(self, trees: Trees) -> None:
        # One list of nodes: splits, then leaves. A leaf is its own child, so a walk can idle.
        self.n_splits, n_leaves = len(trees.columns), len(trees.leaves)
        own = -1 - np.arange(n_leaves)
        links = np.column_stack([np.append(trees.left, own), np.append(trees.right, own)]).ravel()
        self.roots, self.children = (
            np.where(to < 0, self.n_splits - 1 - to, to) for to in (trees.roots, links)
        )
        self.values = trees.leaves
        self.columns = np.pad(trees.columns, (0, n_leaves))
        self.thresholds = np.pad(trees.thresholds, (0, n_leaves))

    def leaves(self, block: FloatArray) -> FloatArray:
        cells, nodes = block.ravel(), np.repeat(self.roots, len(block))
        starts = np.tile(np.arange(len(block)) * block.shape[1], len(self.roots))
        reached, walks = np.empty_like(nodes), np.arange(len(nodes))
        while len(walks):
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                # No index is out of range; "wrap" is only NumPy's quickest mode.
                places = self.columns.take(nodes, mode="wrap")
                places += starts
                go_right = cells.take(places, mode="wrap") > self.thresholds.take(
                    nodes, mode="wrap"
                )
                nodes += nodes
                nodes += go_right
                nodes = self.children.take(nodes, mode="wrap")
            reached[walks] = nodes
            going = np.flatnonzero(nodes < self.n_splits)
            walks, nodes, starts = walks.take(going), nodes.take(going), starts.take(going)
        return self.values.take((reached - self.n_splits).reshape(len(self.roots), -1), axis=0)


class Sieve:
    """QuickScorer (Lucchese et al. 2015), for many small trees, as boosting makes them.

    A tree's leaves are the bits of one word, from left to right. Each split that sends a row
    right clears the leaves on its left, and the lowest bit that remains is the row's leaf. What a
    column's value clears in all trees is one row of a table.
    """

    @classmethod
    def if_it_suits(cls, trees: Trees) -> Sieve | None:
        n_trees, n_splits = len(trees.roots), len(trees.columns)
        if not (
            n_trees >= 8
            and 0 < n_splits < _MOST_LEAVES * n_trees
            and n_splits * n_trees <= _MOST_TABLE_CELLS
            and len(np.unique(trees.columns)) <= _MOST_COLUMNS
        ):
            return None
        layouts = [_lay_out(trees, root) for root in trees.roots]
        return (
            None
            if max(len(leaves) for leaves, _ in layouts) > _MOST_LEAVES
            else cls(trees, layouts)
        )

    def __init__(self, trees: Trees, layouts: list[tuple[list[int], dict[int, int]]]) -> None:
        sizes = [len(leaves) for leaves, _ in layouts]
        self.values = trees.leaves[np.concatenate([leaves for leaves, _ in layouts])]
        self.firsts = (np.cumsum(sizes) - sizes)[:, None]
        word = np.min_scalar_type(2 ** max(sizes) - 1)
        owners, cleared = np.zeros(len(trees.columns), np.intp), np.zeros(len(trees.columns), word)
        for tree, (_, on_the_left) in enumerate(layouts):
            owners[list(on_the_left)] = tree
            cleared[list(on_the_left)] = np.array(list(on_the_left.values()), word)
        self.tables: list[tuple[int, FloatArray, Array]] = []
        for column in np.unique(trees.columns):
            splits = trees.columns == column
            cuts, places = np.unique(trees.thresholds[splits], return_inverse=True)
            table = np.zeros((len(cuts) + 1, len(layouts)), word)
            np.bitwise_or.at(table, (places + 1, owners[splits]), cleared[splits])
            self.tables.append((column, cuts, np.bitwise_or.accumulate(table, axis=0)))

    def leaves(self, block: FloatArray) -> FloatArray:
        parts = (
            table.take(cuts.searchsorted(block[:, column]), axis=0)
            for column, cuts, table in self.tables
        )
        cleared = next(parts)
        for part in parts:
            cleared |= part
        places = np.bitwise_count(cleared & ~(cleared + 1))
        return np.asarray(self.values.take(self.firsts + np.ascontiguousarray(places.T), axis=0))


def _lay_out(trees: Trees, root: int) -> tuple[list[int], dict[int, int]]:
    """One tree's leaves from left to right, and for each split the bits of those on its left.

    A tree that is too large is cut short, somewhere past the limit.
    """
    leaves: list[int] = []
    on_the_left = {}

    def visit(link: int, depth: int) -> None:
        if link < 0 or max(depth, len(leaves)) > _MOST_LEAVES:
            leaves.append(-1 - link)
        else:
            first = len(leaves)
            visit(int(trees.left[link]), depth + 1)
            on_the_left[link] = 2 ** len(leaves) - 2**first
            visit(int(trees.right[link]), depth + 1)

    visit(int(root), 0)
    return leaves, on_the_left
