"""The classifiers behind one interface: scaled rows and settings to try in, fitted arrays out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid

from gpufeat.learn.decision_functions import Blend, DecisionFunction, Linear
from gpufeat.learn.forests import fit_boosted_trees, fit_forests
from gpufeat.learn.libraries import Library
from gpufeat.learn.svm import EXACT_ROWS, Choices, fit_one_class_svms, fit_svms

ROWS_FOR_BOOSTING = 1000  # with fewer, trees added nothing on the development sets


@dataclass(frozen=True)
class Classifier:
    title: str
    fit: Callable[[np.ndarray, np.ndarray, Choices, Library, int], list[DecisionFunction]]
    grid: dict[str, list[Any]]
    cuml_rows: float = 0  # the most that cuML fits

    @property
    def choices(self) -> Choices:
        return list(ParameterGrid(self.grid))


def _fit_logistic(
    scaled: np.ndarray, labels: np.ndarray, choices: Choices, library: Library, seed: int
) -> list[DecisionFunction]:
    model = LogisticRegression(class_weight="balanced", max_iter=2000, tol=1e-3, warm_start=True)
    fitted: list[DecisionFunction] = []
    for choice in choices:
        penalty = {"alpha": 1 / choice["C"]} if hasattr(model, "alpha") else choice  # from 1.10
        model.set_params(**penalty).fit(scaled, labels)
        fitted.append(Linear(model.coef_[0].astype(float), float(model.intercept_[0])))
    return fitted


def _fit_blends(
    scaled: np.ndarray, labels: np.ndarray, choices: Choices, library: Library, seed: int
) -> list[DecisionFunction]:
    """Nothing is tuned: on a few hundred images, tuning follows the noise."""
    (choice,) = choices
    # More rows can fill a narrower kernel.
    kernel = {"C": choice["svm_C"], "gamma": len(scaled) ** 0.25 / 10}
    (svm,) = fit_svms(scaled, labels, [kernel], library, seed)
    (line,) = _fit_logistic(scaled, labels, [{"C": choice["logistic_C"]}], library, seed)
    shares = [(svm, 0.5), (line, 0.5)]
    if len(scaled) >= ROWS_FOR_BOOSTING:
        trees = fit_boosted_trees(scaled, labels, choice["rounds"], seed)
        shares = [(svm, 0.4), (line, 0.2), (trees, 0.4)]
    sample = scaled[:: len(scaled) // 1000 + 1]
    weights = [share / max(float(member(sample).std()), 1e-6) for member, share in shares]
    return [Blend([member for member, _ in shares], weights)]


CLASSIFIERS = {
    "blend": Classifier(
        "blended classifier",
        _fit_blends,
        {"svm_C": [2], "logistic_C": [0.005], "rounds": [200]},
        EXACT_ROWS["cuML"],
    ),
    "svm": Classifier(
        "SVM", fit_svms, {"C": [0.5, 2, 8, 32], "gamma": [0.1, 0.4, 1.6]}, EXACT_ROWS["cuML"]
    ),
    "rf": Classifier(
        "random forest", fit_forests, {"n_estimators": [200], "min_samples_leaf": [2]}, np.inf
    ),
    "oneclass": Classifier(
        "one-class SVM", fit_one_class_svms, {"class": [0, 1], "gamma": [0.25, 1, 4], "nu": [0.2]}
    ),
    "logistic": Classifier("logistic regression", _fit_logistic, {"C": [0.001, 0.01, 0.1, 1]}),
}
