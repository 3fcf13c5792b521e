"""Random forests."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from gpufeat.learn.decision_functions import DecisionFunction, margin_classes
from gpufeat.learn.libraries import Library, check_export
from gpufeat.learn.svm import Choices
from gpufeat.learn.trees import Trees
from gpufeat.learn.weights import Weights, class_weight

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
