"""Decision trees as plain arrays, and their conversion from scikit-learn and Treelite."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

LEAF = -1

_WALKS_AT_ONCE = 50_000  # they stay in the cache
_LESS_THAN, _AT_MOST = 2, 3  # Treelite's operators


class Tree(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    cut: np.ndarray
    value: np.ndarray


@dataclass(frozen=True)
class Trees:
    """The mean of the leaves that a row reaches. A value that is at most the cut goes left."""

    roots: np.ndarray
    children: np.ndarray  # (nodes, 2); LEAF at a leaf
    columns: np.ndarray
    numbers: np.ndarray  # a node's cut, or a leaf's value
    shares: np.ndarray | None = None  # (nodes, classes): the leaves' values for several classes

    def __post_init__(self) -> None:
        """The arrays may come from a file."""
        nodes = len(self.numbers)
        shapes = self.roots.ndim, self.children.shape, self.columns.shape, self.numbers.shape
        kinds = [array.dtype for array in (self.roots, self.children, self.columns, self.numbers)]
        if shapes != (1, (nodes, 2), (nodes,), (nodes,)) or kinds != [np.int32] * 3 + [np.float64]:
            raise ValueError("the arrays of its trees do not fit together")
        if self.shares is not None and (len(self.shares) != nodes or not (self.shares >= 0).all()):
            raise ValueError("the leaves of its trees do not hold shares")
        inner = self.children[:, 0] != LEAF
        # With one way into each node, no walk from a root can come round again.
        entered = np.sort(np.concatenate([self.roots, self.children[inner].ravel()]))
        if not nodes or not len(self.roots) or not np.array_equal(entered, np.arange(nodes)):
            raise ValueError("the nodes of its trees do not form trees")
        if (self.columns[inner] < 0).any() or not np.isfinite(self.numbers).all():
            raise ValueError("a node of its trees has no column, cut or value")

    @classmethod
    def from_treelite(cls, forest: Any) -> Self:
        trees = map(forest.get_tree_accessor, range(forest.num_tree))
        return cls.from_treelite_fields(tree.get_field for tree in trees)

    @classmethod
    def from_treelite_fields(cls, trees: Iterable[Callable[[str], np.ndarray]]) -> Self:
        def tree(field: Callable[[str], np.ndarray]) -> Tree:
            cut, operator, value = field("threshold"), field("cmp"), field("leaf_value")
            if not np.isin(operator[field("cleft") != LEAF], [_LESS_THAN, _AT_MOST]).all():
                raise ValueError("its trees have splits of an unknown kind")
            if len(vectors := field("leaf_vector")):
                end = field("leaf_vector_end").astype(int)
                classes = len(vectors) // max(int(np.sum(field("cleft") == LEAF)), 1)
                value = vectors[end[:, None] + np.arange(-classes, 0)]
            with np.errstate(all="ignore"):  # a cut that is no number is refused later
                cut = np.where(operator == _LESS_THAN, np.nextafter(cut, -np.inf), cut)
            return Tree(field("cleft"), field("cright"), field("split_index"), cut, value)

        return cls.of(map(tree, trees))

    @classmethod
    def of(cls, each: Iterable[Tree]) -> Self:
        trees = list(each)
        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        left, right, column, cut, value = map(np.concatenate, zip(*trees, strict=True))
        children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
        children[left == LEAF] = LEAF
        whole = (array.astype(np.int32) for array in (roots, children, np.maximum(column, LEAF)))
        value = value.reshape(len(left), -1)
        numbers = np.where(left == LEAF, value[:, -1], cut).astype(float)
        shares = value * (left == LEAF)[:, None] if value.shape[1] > 2 else None
        return cls(*whole, numbers, shares)  # type: ignore[call-arg]

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        if self.columns.max() >= scaled.shape[1]:
            raise ValueError("its trees ask for a column that it does not have")
        blocks = np.array_split(scaled, len(scaled) * len(self.roots) // _WALKS_AT_ONCE + 1)
        return np.concatenate([self._mean_leaf(block) for block in blocks])

    def _mean_leaf(self, rows: np.ndarray) -> np.ndarray:
        """All rows go down all trees, a level at a time."""
        cells, children = rows.ravel(), self.children.ravel()
        nodes = np.repeat(self.roots, len(rows))
        starts = np.tile(np.arange(len(rows)) * rows.shape[1], len(self.roots))
        walking = np.flatnonzero(children.take(2 * nodes) != LEAF)
        while len(walking):
            at = nodes.take(walking)
            values = cells.take(starts.take(walking) + self.columns.take(at))
            nodes[walking] = at = children.take(2 * at + (values > self.numbers.take(at)))
            walking = walking[children.take(2 * at) != LEAF]
        values = self.numbers if self.shares is None else self.shares
        leaves = values.take(nodes.reshape(len(self.roots), -1), axis=0)
        return leaves.cumsum(axis=0)[-1] / len(self.roots)  # tree by tree, in any block
