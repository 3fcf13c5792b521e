"""Support vector machines with a Gaussian kernel, at a cost that is linear on large tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.svm import SVC, OneClassSVM

from gpufeat.learn.decision_functions import (
    DecisionFunction,
    Kernel,
    memberships,
    squared_distances,
)
from gpufeat.learn.libraries import Library, check_export
from gpufeat.learn.weights import Weights, class_weight, row_weights

# The exact solver is quadratic. With more rows, the solution is sought among CENTRES of them.
EXACT_ROWS = {"scikit-learn": 4000, "cuML": 50_000}
CENTRES = 2000

Choices = list[dict[str, Any]]
# From margins and memberships to each margin's loss and its slope.
Loss = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def _gamma(scaled: np.ndarray, choice: dict[str, Any]) -> float:
    """`gamma` is stated relative to the total variance, so one grid suits any set of columns."""
    return choice["gamma"] / (float(scaled.var(axis=0, dtype=float).sum()) or 1.0)


def fit_svms(
    scaled: np.ndarray,
    labels: np.ndarray,
    choices: Choices,
    library: Library,
    seed: int,
    weights: Weights = None,
) -> list[DecisionFunction]:
    """Of several classes, each is set against the rest."""
    if len(scaled) > EXACT_ROWS[library]:
        return [fit_on_centres(scaled, labels, c, seed, weights, _hinge) for c in choices]
    sides = np.atleast_2d(memberships(labels).T).astype(int)
    if library == "cuML":
        return [_on_cuml(scaled, sides, choice, weights) for choice in choices]
    # One matrix product gives the kernel many times faster than libsvm's own loop.
    distances = squared_distances(scaled, scaled)
    fitted: list[DecisionFunction] = []
    for choice in choices:
        gamma = _gamma(scaled, choice)
        kernel = np.exp(-gamma * distances)
        settings = {
            "C": choice["C"],
            "kernel": "precomputed",
            "class_weight": class_weight(weights),
        }
        svms = [SVC(**settings).fit(kernel, side, weights) for side in sides]
        fitted.append(_as_kernel(svms, scaled, gamma))
    return fitted


def _as_kernel(svms: list[Any], scaled: np.ndarray, gamma: float, sign: int = 1) -> Kernel:
    weights = np.zeros((len(scaled), len(svms)))
    for column, svm in zip(weights.T, svms, strict=True):
        column[svm.support_] = sign * np.ravel(svm.dual_coef_)
    biases = sign * np.ravel([svm.intercept_ for svm in svms]).astype(float)
    used = weights.any(axis=1)
    if len(svms) == 1:
        return Kernel(scaled[used], weights[used, 0], gamma, biases[0])
    return Kernel(scaled[used], weights[used], gamma, biases)


def _on_cuml(
    scaled: np.ndarray, sides: np.ndarray, choice: dict[str, Any], weights: Weights
) -> Kernel:
    import cuml

    gamma = _gamma(scaled, choice)
    settings = {"C": choice["C"], "gamma": gamma, "class_weight": class_weight(weights)}
    svms = [cuml.svm.SVC(kernel="rbf", **settings) for _ in sides]
    exported = [
        svm.fit(scaled, side, sample_weight=weights).as_sklearn()
        for svm, side in zip(svms, sides, strict=True)
    ]
    kernel = _as_kernel(exported, scaled, gamma)
    check_export(
        kernel, lambda rows: np.transpose([s.decision_function(rows) for s in svms]), scaled
    )
    return kernel


def _hinge(margins: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With its corner rounded over half a margin on either side."""
    signs = 2.0 * members - 1
    shortfall = 1.5 - signs * margins
    slope = np.clip(shortfall, 0, 1)
    return slope * (shortfall - slope / 2), -slope * signs


def cross_entropy(margins: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    logs = log_softmax(margins, axis=1)
    return -logs * members, np.exp(logs) - members


def fit_on_centres(
    scaled: np.ndarray,
    labels: np.ndarray,
    choice: dict[str, Any],
    seed: int,
    weights: Weights,
    loss: Loss,
) -> Kernel:
    """A linear classifier on Nyström features, solved in the primal.

    On HAM10000, scikit-learn's `Nystroem` and `LinearSVC` took 5.7 times as long for a like AUC.
    """
    gamma, count = _gamma(scaled, choice), min(CENTRES, len(scaled))
    weights = row_weights(labels, weights)
    draw = np.random.default_rng(seed)
    centres = scaled[draw.choice(len(scaled), count, replace=False, p=weights / weights.sum())]
    among = np.exp(-gamma * squared_distances(centres.astype(float), centres.astype(float)))
    root = cholesky(among + 1e-3 * np.eye(count), lower=True).astype(np.float32)
    features = squared_distances(scaled, centres)
    np.exp(np.multiply(features, -gamma, out=features), out=features)
    features = solve_triangular(root, features.T, lower=True, overwrite_b=True).T
    mean = features.mean(axis=0, dtype=float).astype(np.float32)
    features -= mean
    members, costs = memberships(labels), choice["C"] * weights
    shape = (count + 1, *members.shape[1:])

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        normal, bias = flat.reshape(shape)[:-1], flat.reshape(shape)[-1]
        losses, slopes = loss(features @ normal.astype(np.float32) + bias, members)
        pull = costs * slopes.T
        gradient = normal + (pull.astype(np.float32) @ features).T
        total = np.sum(costs @ losses) + np.vdot(normal, normal) / 2
        return total, np.append(gradient, pull.sum(axis=-1))

    options = {"maxiter": 200, "ftol": 1e-5}
    start = np.zeros(shape).ravel()
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    normal, bias = found.reshape(shape)[:-1], found.reshape(shape)[-1]
    on_centres = solve_triangular(root, normal, lower=True, trans="T")
    return Kernel(centres, on_centres, gamma, bias - mean @ normal)


def fit_one_class_svms(
    scaled: np.ndarray,
    labels: np.ndarray,
    choices: Choices,
    library: Library,
    seed: int,
    weights: Weights = None,
) -> list[DecisionFunction]:
    """Likeness to the positive images alone, or unlikeness to the negative ones alone."""
    fitted: list[DecisionFunction] = []
    for choice in choices:
        side = np.flatnonzero(labels == choice["class"])
        side = np.random.default_rng(seed).permutation(side)[:CENTRES]
        rows, kept = scaled[side], None if weights is None else weights[side]
        gamma = _gamma(scaled, choice)
        svm = OneClassSVM(kernel="precomputed", nu=choice["nu"])
        svm.fit(np.exp(-gamma * squared_distances(rows, rows)), sample_weight=kept)
        fitted.append(_as_kernel([svm], rows, gamma, sign=2 * choice["class"] - 1))
    return fitted
