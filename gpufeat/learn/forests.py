"""Random forests and boosted trees."""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier

from gpufeat.learn.decision_functions import DecisionFunction, margin_classes, sigmoid
from gpufeat.learn.libraries import Library, check_export
from gpufeat.learn.svm import Choices
from gpufeat.learn.trees import Trees
from gpufeat.learn.weights import Weights, class_weight, row_weights

_ROWS_FOR_A_TREE = 4000


def fit_forests(
    scaled: np.ndarray,
    labels: np.ndarray,
    choices: Choices,
    library: Library,
    seed: int,
    weights: Weights = None,
) -> list[DecisionFunction]:
    fixed: dict[str, Any] = {
        "max_features": "sqrt",
        "class_weight": class_weight(weights),
        "random_state": seed,
    }
    if len(scaled) > _ROWS_FOR_A_TREE:
        fixed["max_samples"] = _ROWS_FOR_A_TREE / len(scaled)

    scored = margin_classes(labels)

    def grow(choice: dict[str, Any]) -> Trees:
        if library == "cuML":
            import cuml

            rows: Any = slice(None)
            if weights is not None:  # drawn, so that they do not depend on cuML's release
                draw = np.random.default_rng(seed)
                rows = draw.choice(len(labels), len(labels), p=weights / weights.sum())
            forest = cuml.ensemble.RandomForestClassifier(**fixed, **choice)
            forest.fit(scaled[rows], labels[rows])
            trees = Trees.from_treelite(forest.as_treelite())
            check_export(trees, lambda some: forest.predict_proba(some)[:, scored], scaled)
            return trees
        forest = RandomForestClassifier(**fixed, **choice)
        return Trees.from_scikit_learn(forest.fit(scaled, labels, weights))

    return [grow(choice) for choice in choices]


def fit_boosted_trees(
    scaled: np.ndarray, labels: np.ndarray, rounds: int, seed: int, weights: Weights = None
) -> Trees:
    """Newton boosting of trees with random cuts. Scores are proportional to the log odds.

    Each tree sees a quarter of the rows, drawn by their error. scikit-learn's histogram boosting
    scans every column of every row: it took twice as long, and did worse on another archive.
    """
    rate, damping = 0.1, 0.05
    draw = np.random.default_rng(seed)
    weights = row_weights(labels, weights)
    trees = ExtraTreesRegressor(
        max_leaf_nodes=20,
        max_features=0.12,
        min_samples_leaf=10,
        warm_start=True,
        random_state=seed,
    )
    logits = np.zeros(len(labels))
    for count in range(1, rounds + 1):
        chances = sigmoid(logits)
        errors, curvature = labels - chances, chances * (1 - chances) + damping
        need = weights * (np.abs(errors) + damping)
        odds = np.minimum(1, need / need.mean() / 4)
        drawn = draw.random(len(labels)) < odds
        trees.set_params(n_estimators=count).fit(
            scaled[drawn], (errors / curvature)[drawn], (weights * curvature / odds)[drawn]
        )
        logits += rate * trees.estimators_[-1].predict(scaled, check_input=False)
    return Trees.from_scikit_learn(trees)
