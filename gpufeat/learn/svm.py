"""Support vector machines with a Gaussian kernel, at a cost that is linear on large tables."""

from typing import Any

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from sklearn.svm import SVC, OneClassSVM
from sklearn.utils.class_weight import compute_sample_weight

from gpufeat.learn.decision_functions import DecisionFunction, Kernel, squared_distances
from gpufeat.learn.libraries import Library, check_export

# The exact solver is quadratic. With more rows, the solution is sought among CENTRES of them.
EXACT_ROWS = {"scikit-learn": 4000, "cuML": 50_000}
CENTRES = 2000

Choices = list[dict[str, Any]]


def _gamma(scaled: np.ndarray, choice: dict[str, Any]) -> float:
    """`gamma` is stated relative to the total variance, so one grid suits any set of columns."""
    return choice["gamma"] / (float(scaled.var(axis=0, dtype=float).sum()) or 1.0)


def fit_svms(
    scaled: np.ndarray, labels: np.ndarray, choices: Choices, library: Library, seed: int
) -> list[DecisionFunction]:
    if len(scaled) > EXACT_ROWS[library]:
        return [_approximate(scaled, labels, choice, seed) for choice in choices]
    if library == "cuML":
        return [_on_cuml(scaled, labels, choice) for choice in choices]
    # One matrix product gives the kernel many times faster than libsvm's own loop.
    distances = squared_distances(scaled, scaled)
    fitted: list[DecisionFunction] = []
    for choice in choices:
        gamma = _gamma(scaled, choice)
        svm = SVC(C=choice["C"], kernel="precomputed", class_weight="balanced")
        svm.fit(np.exp(-gamma * distances), labels)
        fitted.append(_as_kernel(svm, scaled, gamma))
    return fitted


def _as_kernel(svm: Any, scaled: np.ndarray, gamma: float, sign: int = 1) -> Kernel:
    bias = sign * float(np.ravel(svm.intercept_)[0])
    return Kernel(scaled[svm.support_], sign * np.ravel(svm.dual_coef_), gamma, bias)


def _on_cuml(scaled: np.ndarray, labels: np.ndarray, choice: dict[str, Any]) -> Kernel:
    import cuml

    gamma = _gamma(scaled, choice)
    svm = cuml.svm.SVC(C=choice["C"], kernel="rbf", gamma=gamma, class_weight="balanced")
    kernel = _as_kernel(svm.fit(scaled, labels).as_sklearn(), scaled, gamma)
    check_export(kernel, svm.decision_function, scaled)
    return kernel


def _approximate(
    scaled: np.ndarray, labels: np.ndarray, choice: dict[str, Any], seed: int
) -> Kernel:
    """A linear SVM on Nyström features, solved in the primal with a smoothed hinge.

    On HAM10000, scikit-learn's `Nystroem` and `LinearSVC` took 5.7 times as long for a like AUC.
    """
    gamma = _gamma(scaled, choice)
    weights = compute_sample_weight("balanced", labels)
    draw = np.random.default_rng(seed)
    centres = scaled[draw.choice(len(scaled), CENTRES, replace=False, p=weights / weights.sum())]
    among = np.exp(-gamma * squared_distances(centres.astype(float), centres.astype(float)))
    root = cholesky(among + 1e-3 * np.eye(CENTRES), lower=True).astype(np.float32)
    features = squared_distances(scaled, centres)
    np.exp(np.multiply(features, -gamma, out=features), out=features)
    features = solve_triangular(root, features.T, lower=True, overwrite_b=True).T
    mean = features.mean(axis=0, dtype=float).astype(np.float32)
    features -= mean
    signs, costs = 2.0 * labels - 1, choice["C"] * weights

    def objective(solution: np.ndarray) -> tuple[float, np.ndarray]:
        normal, bias = solution[:-1], solution[-1]
        # The hinge, with its corner rounded over half a margin on either side.
        shortfall = 1.5 - signs * (features @ normal.astype(np.float32) + bias)
        slope = np.clip(shortfall, 0, 1)
        pull = -costs * slope * signs
        loss = costs @ (slope * (shortfall - slope / 2)) + normal @ normal / 2
        return loss, np.r_[normal + pull.astype(np.float32) @ features, pull.sum()]

    options = {"maxiter": 200, "ftol": 1e-5}
    found = minimize(objective, np.zeros(CENTRES + 1), jac=True, method="L-BFGS-B", options=options)
    normal, bias = found.x[:-1], found.x[-1]
    on_centres = solve_triangular(root, normal, lower=True, trans="T")
    return Kernel(centres, on_centres, gamma, float(bias - mean @ normal))


def fit_one_class_svms(
    scaled: np.ndarray, labels: np.ndarray, choices: Choices, library: Library, seed: int
) -> list[DecisionFunction]:
    """Likeness to the positive images alone, or unlikeness to the negative ones alone."""
    fitted: list[DecisionFunction] = []
    for choice in choices:
        side = np.flatnonzero(labels == choice["class"])
        rows = scaled[np.random.default_rng(seed).permutation(side)[:CENTRES]]
        gamma = _gamma(scaled, choice)
        svm = OneClassSVM(kernel="precomputed", nu=choice["nu"])
        svm.fit(np.exp(-gamma * squared_distances(rows, rows)))
        fitted.append(_as_kernel(svm, rows, gamma, sign=2 * choice["class"] - 1))
    return fitted
