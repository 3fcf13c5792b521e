"""The classifiers behind one interface: scaled rows and settings to try in, scorers out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import treelite
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid

from gpufeat.learn.engines import EngineName
from gpufeat.learn.scorers import Linear, Scorer, Trees
from gpufeat.learn.svm import Choices, fit_one_class_svms, fit_svms

_ROWS_FOR_A_TREE = 4000


@dataclass(frozen=True)
class Classifier:
    title: str
    fit: Callable[[np.ndarray, np.ndarray, Choices, EngineName, int], list[Scorer]]
    grid: dict[str, list[Any]]
    on_cuml: bool = False

    @property
    def choices(self) -> Choices:
        return list(ParameterGrid(self.grid))


def _as_trees(model: treelite.Model) -> Trees:
    return Trees(np.frombuffer(model.serialize_bytes(), np.uint8))


def _fit_forests(
    scaled: np.ndarray, labels: np.ndarray, choices: Choices, engine: EngineName, seed: int
) -> list[Scorer]:
    fixed = {
        "max_features": "sqrt",
        "max_samples": min(1.0, _ROWS_FOR_A_TREE / len(scaled)),
        "class_weight": "balanced",
        "random_state": seed,
    }

    def grow(choice: dict[str, Any]) -> treelite.Model:
        if engine == "cuML":
            import cuml

            forest = cuml.ensemble.RandomForestClassifier(**fixed, **choice)
            return forest.fit(scaled, labels).as_treelite()
        forest = RandomForestClassifier(**fixed, **choice)
        return treelite.sklearn.import_model(forest.fit(scaled, labels))

    return [_as_trees(grow(choice)) for choice in choices]


def _fit_logistic(
    scaled: np.ndarray, labels: np.ndarray, choices: Choices, engine: EngineName, seed: int
) -> list[Scorer]:
    model = LogisticRegression(class_weight="balanced", max_iter=2000, tol=1e-3, warm_start=True)
    fitted: list[Scorer] = []
    for choice in choices:
        model.set_params(**choice).fit(scaled, labels)
        fitted.append(Linear(model.coef_[0].astype(float), float(model.intercept_[0])))
    return fitted


CLASSIFIERS = {
    "svm": Classifier("SVM", fit_svms, {"C": [0.5, 2, 8, 32], "gamma": [0.1, 0.4, 1.6]}, True),
    "rf": Classifier(
        "random forest", _fit_forests, {"n_estimators": [200], "min_samples_leaf": [2]}, True
    ),
    "oneclass": Classifier(
        "one-class SVM", fit_one_class_svms, {"class": [0, 1], "gamma": [0.25, 1, 4], "nu": [0.2]}
    ),
    "logistic": Classifier("logistic regression", _fit_logistic, {"C": [0.001, 0.01, 0.1, 1]}),
}
