"""Random forests."""

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from gpufeat.learn.decision_functions import DecisionFunction, margin_classes, memberships
from gpufeat.learn.libraries import check_export
from gpufeat.learn.training_set import Choice, TrainingSet
from gpufeat.learn.trees import Tree, Trees

_ROWS_FOR_A_TREE = 4000


def fit_forests(data: TrainingSet, choices: list[Choice]) -> list[DecisionFunction]:
    grow = _on_cuml if data.library == "cuML" else _bagged_trees
    return [grow(data, **choice) for choice in choices]


def _bagged_trees(data: TrainingSet, n_estimators: int, min_samples_leaf: int) -> Trees:
    """Grow scikit-learn's trees on rows that are drawn by their weights, as its forests do.

    Those spend 70% of their time on 200 rows in cloning and checking. The squared error of the
    classes' indicators is the Gini impurity.
    """
    targets = data.targets if data.graded else memberships(data.targets).astype(float)
    rows, shares, trees = len(targets), data.weights / data.weights.sum(), []
    draw = np.random.RandomState(data.seed)
    learner = DecisionTreeRegressor(
        max_features="sqrt", min_samples_leaf=min_samples_leaf, random_state=draw
    )
    for drawn in draw.choice(rows, (n_estimators, min(rows, _ROWS_FOR_A_TREE)), p=shares):
        counts = np.bincount(drawn, minlength=rows).astype(float)
        t = learner.fit(data.scaled, targets, counts, check_input=False).tree_
        trees.append(Tree(t.children_left, t.children_right, t.feature, t.threshold, t.value))
    return Trees.of(trees)


def _on_cuml(data: TrainingSet, **choice: int) -> Trees:
    from cuml import ensemble

    kind = ensemble.RandomForestRegressor if data.graded else ensemble.RandomForestClassifier
    share = min(1.0, _ROWS_FOR_A_TREE / len(data.scaled))
    forest = kind(max_features="sqrt", max_samples=share, random_state=data.seed, **choice)
    forest.fit(data.scaled, data.targets, sample_weight=data.weights)
    trees = Trees.from_treelite(forest.as_treelite())
    if data.graded:
        check_export(trees, forest.predict, data.scaled)
    else:
        scored = margin_classes(data.targets)
        check_export(trees, lambda rows: forest.predict_proba(rows)[:, scored], data.scaled)
    return trees
