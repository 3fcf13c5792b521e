"""Boosted trees with random cuts (Geurts et al.), grown best leaf first.

scikit-learn's `ExtraTreesRegressor` grows such trees several times more slowly. Its histogram
boosting scans every column of every row: that was slower still, and did worse on another archive.
"""

import numpy as np

from gpufeat.jit import compiled, inlined
from gpufeat.learn.training_set import TrainingSet
from gpufeat.learn.trees import LEAF, Tree, Trees

_RATE, _DAMPING = 0.1, 0.05
_LEAVES, _LEAST_ROWS = 20, 10  # of a tree, and in a leaf
_COLUMNS_TRIED = 0.12  # for each cut
_LEVELS, _CACHED_ROWS = 2**16 - 1, 128
_UNIT = 2.0**-24  # weights are summed as whole numbers of it, which lets the loops vectorise


def fit_boosted_trees(data: TrainingSet, rounds: int) -> Trees:
    """Newton boosting. Scores are proportional to the log odds.

    Each tree sees a quarter of the rows, drawn by their error.
    """
    scaled, labels, weights = data.scaled, data.targets, data.weights
    draw = np.random.default_rng(data.seed)
    # Growing a tree waits for memory, so values become 16-bit steps of their column's range.
    lows = scaled.min(axis=0)
    steps = np.maximum(np.ptp(scaled, axis=0), 1e-20) / _LEVELS
    columns = np.empty(scaled.shape[::-1], np.uint16)
    for start in range(0, len(scaled), _CACHED_ROWS):
        rows = slice(start, start + _CACHED_ROWS)
        columns[:, rows] = np.rint((scaled[rows] - lows) / steps).T
    logits, trees = np.zeros(len(labels)), []
    for _ in range(rounds):
        probabilities = (1 + np.tanh(logits / 2)) / 2
        errors, curvature = labels - probabilities, probabilities * (1 - probabilities) + _DAMPING
        need = weights * (np.abs(errors) + _DAMPING)
        inclusion = np.minimum(1, need / need.mean() / 4)
        drawn = np.flatnonzero(draw.random(len(labels)) < inclusion)
        targets, counts = (errors / curvature)[drawn], (weights * curvature / inclusion)[drawn]
        tree, leaves = grow_tree(columns, drawn, targets, counts, draw)
        logits += _RATE * tree.value[leaves]
        trees.append(tree._replace(cut=lows[tree.column] + (tree.cut + 0.5) * steps[tree.column]))
    return Trees.of(trees)


def grow_tree(
    columns: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    draw: np.random.Generator,
) -> tuple[Tree, np.ndarray]:
    """A least-squares tree for the `targets` of some `rows`, and the leaf of every row.

    `columns` are (columns, rows) of uint16.
    """
    nodes, tried = 2 * _LEAVES - 1, max(1, int(_COLUMNS_TRIED * len(columns)))
    left, column = np.full((2, nodes), LEAF)
    cut, value, gains = np.zeros((3, nodes))
    draws, order = draw.random((nodes, tried, 2)), np.arange(len(columns))
    cells, leaves = np.empty(len(rows), np.uint16), np.zeros(columns.shape[1], np.int8)
    # What `_best_cut` needs of each leaf's rows.
    held = {0: np.array([rows, np.ceil(weights / _UNIT), weights * targets / _UNIT], np.int64)}
    for count in range(1, nodes + 1, 2):
        for node in range(max(count - 2, 0), count):
            value[node], gains[node], column[node], cut[node] = _best_cut(
                columns, held[node], order, draws[node], cells
            )
        best = int(gains.argmax())
        if count == nodes or not gains[best]:
            break
        left[best], gains[best] = count, 0
        own, above = held.pop(best), columns[column[best]] > np.uint16(cut[best])
        leaves += (leaves == best) * (above + np.int8(count - best))
        right = above[own[0]]
        held[count], held[count + 1] = own.compress(~right, 1), own.compress(right, 1)
    return Tree(*(each[:count] for each in (left, left + 1, column, cut, value))), leaves


@compiled
def _best_cut(
    columns: np.ndarray,
    leaf: np.ndarray,
    order: np.ndarray,
    draws: np.ndarray,
    cells: np.ndarray,
) -> tuple[float, float, int, float]:
    """A leaf's mean, and the fall in squared error, the column and the place of its best cut.

    The columns are drawn by shuffling the start of `order`. More are drawn while none varies.
    """
    rows, weights, weighted_targets = leaf[0], leaf[1], leaf[2]
    weight = total = 0
    for n in range(len(rows)):
        weight += weights[n]
        total += weighted_targets[n]
    gain, best_column, best_cut, varied = 0.0, LEAF, 0.0, False
    for turn in range(len(order) if len(rows) >= 2 * _LEAST_ROWS else 0):
        if varied and turn >= len(draws):
            break
        other = turn + int(draws[turn % len(draws), 0] * (len(order) - turn))
        order[turn], order[other] = order[other], order[turn]
        low, high = _gather(columns[order[turn]], rows, cells)
        if low == high:
            continue
        varied = True
        cut = np.uint16(low + draws[turn % len(draws), 1] * (high - low))
        left_rows = left_weight = left_sum = 0
        for n in range(len(rows)):
            goes_left = -int(cells[n] <= cut)  # all bits set
            left_rows -= goes_left
            left_weight += weights[n] & goes_left
            left_sum += weighted_targets[n] & goes_left
        if _LEAST_ROWS <= left_rows <= len(rows) - _LEAST_ROWS:
            gap = left_sum / left_weight - (total - left_sum) / (weight - left_weight)
            fall = gap * gap * left_weight * (weight - left_weight) / weight
            if fall > gain:
                gain, best_column, best_cut = fall, order[turn], float(cut)
    return (total / weight if weight else 0.0), gain, best_column, best_cut


@inlined
def _gather(column: np.ndarray, rows: np.ndarray, cells: np.ndarray) -> tuple[int, int]:
    """Copies the rows' values to `cells`, and gives their range."""
    for n in range(len(rows)):
        cells[n] = column[np.uint64(rows[n])]  # unsigned, to spare the check for a negative index
    low = high = cells[0]
    for n in range(len(rows)):
        low, high = min(low, cells[n]), max(high, cells[n])
    return low, high
