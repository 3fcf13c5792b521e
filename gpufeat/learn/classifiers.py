"""The classifiers behind one interface: scaled rows and settings to try in, fitted arrays out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import ParameterGrid

from gpufeat.learn import svm
from gpufeat.learn.decision_functions import Blend, DecisionFunction, Linear, Projected
from gpufeat.learn.forests import fit_forests
from gpufeat.learn.network import fit_network
from gpufeat.learn.training_set import Choice, TrainingSet

ROWS_FOR_BOOSTING = 1000  # with fewer, trees added nothing on the development sets
_ROWS_FOR_LOGISTIC_C = 1000
_SVM_ROWS = svm.EXACT_ROWS["cuML"]


@dataclass(frozen=True)
class Classifier:
    title: str
    regressor: str | None  # the title of what it fits to an outcome
    fit_all: Callable[[TrainingSet, list[Choice]], list[DecisionFunction]]  # one for each choice
    grid: dict[str, list[float]]
    cuml_rows: float = 0  # the most that cuML fits
    brief: Choice = field(default_factory=dict)  # cheaper settings for a small table's inner folds

    @property
    def choices(self) -> list[Choice]:
        return list(ParameterGrid(self.grid))


def _fit_linear(data: TrainingSet, choices: list[Choice]) -> list[DecisionFunction]:
    if data.graded:
        ridges = [Ridge(1 / choice["C"]).fit(data.scaled, data.targets) for choice in choices]
        return [Linear(ridge.coef_.astype(float), float(ridge.intercept_)) for ridge in ridges]
    model = LogisticRegression(max_iter=2000, tol=1e-3, warm_start=True)
    fitted: list[DecisionFunction] = []
    for choice in choices:
        model.set_params(alpha=1 / choice["C"]).fit(data.scaled, data.targets, data.weights)
        slopes, biases = model.coef_.astype(float), model.intercept_.astype(float)
        fitted.append(
            Linear(slopes[0], biases[0]) if len(biases) == 1 else Linear(slopes.T, biases)
        )
    return fitted


def _fit_blends(data: TrainingSet, choices: list[Choice]) -> list[DecisionFunction]:
    """Fit a blend with fixed settings: on a few hundred images, tuning follows the noise."""
    (choice,), scaled, labels = choices, data.scaled, data.targets
    # More rows can fill a narrower kernel.
    kernel = {"C": choice["svm_C"], "gamma": len(scaled) ** 0.25 / (5 if data.graded else 10)}
    shares: list[tuple[DecisionFunction, float]]
    if not data.graded and labels.max() > 1:
        turn = _half_whitening(scaled, labels)
        smooth = svm.fit_on_centres(replace(data, scaled=scaled @ turn), kernel, svm.cross_entropy)
        shares = [(Projected(turn, smooth), 0.5), (fit_network(data), 0.5)]
    else:
        (machine,) = svm.fit_svms(data, [kernel])
        # The penalty keeps pace with the rows: a freer line learns its archive's own quirks.
        penalty = {"C": choice["logistic_C"] * min(1, _ROWS_FOR_LOGISTIC_C / len(scaled))}
        (line,) = _fit_linear(data, [penalty])
        shares = [(machine, 0.5), (line, 0.5)]
        if len(scaled) >= ROWS_FOR_BOOSTING and not data.graded:
            from gpufeat.learn.boosting import fit_boosted_trees  # small tables need no Numba

            shares = [(machine, 0.6), (line, 0.2), (fit_boosted_trees(data, choice["rounds"]), 0.2)]
    sample = scaled[:: len(scaled) // 1000 + 1]
    spreads = [float(member(sample).std(axis=0).mean()) for member, _ in shares]
    members, parts = zip(*shares, strict=True)
    return [Blend(list(members), (parts / np.maximum(spreads, 1e-6)).tolist())]


def _half_whitening(scaled: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Damps the directions in which images of one class differ most, such as their lighting."""
    means = np.array([scaled[labels == k].mean(axis=0) for k in range(labels.max() + 1)])
    within = scaled - means[labels]
    variances, directions = np.linalg.eigh((within.T @ within).astype(float))
    relative = variances / max(variances.mean(), 1e-12)
    return (directions / (relative + 0.35) ** 0.35).astype(np.float32)


CLASSIFIERS = {
    "blend": Classifier(
        "blended classifier",
        "blend of support vector and ridge regression",
        _fit_blends,
        {"svm_C": [2], "logistic_C": [0.005], "rounds": [200]},
        _SVM_ROWS,
    ),
    "svm": Classifier(
        "SVM",
        "support vector regression",
        svm.fit_svms,
        {"C": [0.5, 2, 8, 32], "gamma": [0.1, 0.4, 1.6]},
        _SVM_ROWS,
    ),
    "rf": Classifier(
        "random forest",
        "random forest",
        fit_forests,
        {"n_estimators": [200], "min_samples_leaf": [2]},
        np.inf,
        {"n_estimators": 40},  # the five inner forests then have as many trees as the last
    ),
    "oneclass": Classifier(
        "one-class SVM",
        None,
        svm.fit_one_class_svms,
        {"class": [0, 1], "gamma": [0.25, 1, 4], "nu": [0.2]},
    ),
    "logistic": Classifier(
        "logistic regression", "ridge regression", _fit_linear, {"C": [0.001, 0.01, 0.1, 1]}
    ),
}
