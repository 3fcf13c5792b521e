"""Support vector machines with a Gaussian kernel, at a cost that is linear on large tables."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cholesky, qr, solve_triangular
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.svm import SVC, SVR, OneClassSVM

from gpufeat.learn.decision_functions import (
    DecisionFunction,
    Kernel,
    gaussian_kernel,
    memberships,
)
from gpufeat.learn.libraries import check_export
from gpufeat.learn.training_set import Choice, TrainingSet

# The exact solver is quadratic. With more rows, the solution is sought among CENTRES of them.
EXACT_ROWS: dict[str, int] = {"scikit-learn": 4000, "cuML": 50_000}
CENTRES = 2000

# These two decide how soon the solution is found, and not what it is.
_CURVATURE = 0.15  # of a typical row's loss, summed over the classes
_ROWS_PER_AXIS = 20

# From margins and memberships to each margin's loss and its slope.
Loss = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def _gamma(scaled: np.ndarray, choice: Choice) -> float:
    """`gamma` is stated relative to the total variance, so one grid suits any set of columns."""
    return choice["gamma"] / (float(scaled.var(axis=0, dtype=float).sum()) or 1.0)


def fit_svms(data: TrainingSet, choices: list[Choice]) -> list[DecisionFunction]:
    """An SVM, or an SVR, for each choice. Of several classes, each is set against the rest."""
    if len(data.scaled) > EXACT_ROWS[data.library]:
        loss = _squared_error if data.graded else _hinge
        return [fit_on_centres(data, choice, loss) for choice in choices]
    sides = np.atleast_2d(data.targets if data.graded else memberships(data.targets).T.astype(int))
    if data.library == "cuML":
        return [_on_cuml(data, sides, choice) for choice in choices]
    fitted: dict[int, DecisionFunction] = {}
    for relative in dict.fromkeys(choice["gamma"] for choice in choices):
        gamma = _gamma(data.scaled, {"gamma": relative})
        # One matrix product gives the kernel many times faster than libsvm's own loop.
        kernel = gaussian_kernel(data.scaled, data.scaled, gamma).astype(float)
        for n, choice in enumerate(choices):
            if choice["gamma"] == relative:
                svm = partial(SVR if data.graded else SVC, C=choice["C"], kernel="precomputed")
                svms = [svm().fit(kernel, side, data.weights) for side in sides]
                fitted[n] = _as_kernel(svms, data.scaled, gamma)
    return [fitted[n] for n in range(len(choices))]


def _as_kernel(svms: list[Any], scaled: np.ndarray, gamma: float, sign: int = 1) -> Kernel:
    weights = np.zeros((len(scaled), len(svms)))
    for column, svm in zip(weights.T, svms, strict=True):
        column[svm.support_] = sign * np.ravel(svm.dual_coef_)
    biases = sign * np.ravel([svm.intercept_ for svm in svms]).astype(float)
    used = weights.any(axis=1)
    if len(svms) == 1:
        return Kernel(scaled[used], weights[used, 0], gamma, biases[0])
    return Kernel(scaled[used], weights[used], gamma, biases)


def _on_cuml(data: TrainingSet, sides: np.ndarray, choice: Choice) -> Kernel:
    import cuml

    scaled, gamma = data.scaled, _gamma(data.scaled, choice)
    kind = cuml.svm.SVR if data.graded else cuml.svm.SVC
    svms = [kind(kernel="rbf", C=choice["C"], gamma=gamma) for _ in sides]
    for svm, side in zip(svms, sides, strict=True):
        svm.fit(scaled, side, sample_weight=data.weights)
    kernel = _as_kernel([svm.as_sklearn() for svm in svms], scaled, gamma)
    own = [svm.predict if data.graded else svm.decision_function for svm in svms]
    check_export(kernel, lambda rows: np.transpose([score(rows) for score in own]), scaled)
    return kernel


def _squared_error(margins: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.square(margins - targets) / 2, margins - targets


def _hinge(margins: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hinge loss and its slope, with the corner rounded over half a margin each way."""
    signs = 2.0 * members - 1
    shortfall = 1.5 - signs * margins
    slope = np.clip(shortfall, 0, 1)
    return slope * (shortfall - slope / 2), -slope * signs


def cross_entropy(margins: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    logs = log_softmax(margins, axis=1)
    return -logs * members, np.exp(logs) - members


def fit_on_centres(data: TrainingSet, choice: Choice, loss: Loss) -> Kernel:
    """A linear classifier on Nyström features, solved in the primal.

    On HAM10000, scikit-learn's `Nystroem` and `LinearSVC` took 5.7 times as long for a like AUC.
    """
    scaled, labels, weights = data.scaled, data.targets, data.weights
    gamma, count = _gamma(scaled, choice), min(CENTRES, len(scaled))
    draw = np.random.default_rng(data.seed)
    centres = scaled[draw.choice(len(scaled), count, replace=False, p=weights / weights.sum())]
    root = _cholesky_root(centres, gamma)
    kernel = gaussian_kernel(scaled, centres, gamma)
    members, costs = labels if data.graded else memberships(labels), choice["C"] * weights
    mean = (weights / weights.sum()).astype(np.float32) @ kernel
    kernel -= mean
    blocks = np.array_split(kernel, len(kernel) // 256 + 1)  # BLAS is faster within the cache
    # The search runs in coordinates in which the loss is about equally curved in all directions.
    curvature = costs.sum() * (1 if data.graded else _CURVATURE / (labels.max() + 1))
    axes, variances = _principal_axes(root - root.mean(axis=0), draw)
    shrunk = axes * (1 - (1 + curvature * variances) ** -0.5).astype(np.float32)
    bias_unit, shape = curvature**-0.5, (count + 1, *members.shape[1:])

    def precondition(vectors: np.ndarray) -> np.ndarray:
        return vectors - shrunk @ (axes.T @ vectors)

    def solution(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # The features are kernel · root⁻ᵀ. It costs less to whiten the weights at each step.
        normal = precondition(flat.reshape(shape)[:-1].astype(np.float32))
        on_centres = solve_triangular(root, normal, lower=True, trans="T", check_finite=False)
        return normal, on_centres, bias_unit * flat.reshape(shape)[-1]

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        normal, on_centres, bias = solution(flat)
        padded = _padded(on_centres)
        margins = np.concatenate([block @ padded for block in blocks])[:, : bias.size]
        losses, slopes = loss(margins.reshape(members.shape).astype(float) + bias, members)
        weighted = costs * slopes.T
        on_kernel = (_padded(weighted.T).T @ kernel)[: bias.size].T.reshape(normal.shape)
        gradient = normal + solve_triangular(root, on_kernel, lower=True, check_finite=False)
        total = np.sum(costs @ losses) + np.square(normal).sum(dtype=float) / 2
        return total, np.append(precondition(gradient), bias_unit * weighted.sum(axis=-1))

    options = {"maxiter": 200, "ftol": 1e-5}
    start = np.zeros(shape).ravel()
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
    on_centres, bias = (part.astype(float) for part in solution(found)[1:])
    return Kernel(centres, on_centres, gamma, bias - mean @ on_centres)


def _padded(vectors: np.ndarray) -> np.ndarray:
    """Pad to a multiple of 4 columns, since BLAS takes a third less time for 8 than for 7."""
    matrix = vectors.reshape(len(vectors), -1).astype(np.float32)
    return matrix if vectors.ndim == 1 else np.pad(matrix, [(0, 0), (0, -matrix.shape[1] % 4)])


def _cholesky_root(centres: np.ndarray, gamma: float) -> np.ndarray:
    """The Cholesky factor of the centres' kernel, whose rows are their Nyström features."""
    exact = centres.astype(float)  # rounded distances can make the kernel indefinite
    among = gaussian_kernel(exact, exact, gamma).astype(np.float32)
    among[np.diag_indices(len(among))] += 1e-3
    return cholesky(among.T, lower=True, overwrite_a=True, check_finite=False)


def _principal_axes(rows: np.ndarray, draw: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The leading principal axes of centred rows, and the variances along them (Halko et al.)."""
    sketch = draw.standard_normal((len(rows), len(rows) // _ROWS_PER_AXIS + 1), np.float32)
    basis = qr(rows.T @ (rows @ (rows.T @ sketch)), mode="economic")[0]
    along = rows @ basis
    variances, turn = np.linalg.eigh(along.T @ along / len(rows))
    return basis @ turn, np.maximum(variances, 0)


def fit_one_class_svms(data: TrainingSet, choices: list[Choice]) -> list[DecisionFunction]:
    """Likeness to the positive images alone, or unlikeness to the negative ones alone."""
    fitted: list[DecisionFunction] = []
    for choice in choices:
        side = np.flatnonzero(data.targets == choice["class"])
        side = np.random.default_rng(data.seed).permutation(side)[:CENTRES]
        rows, gamma = data.scaled[side], _gamma(data.scaled, choice)
        svm = OneClassSVM(kernel="precomputed", nu=choice["nu"])
        svm.fit(gaussian_kernel(rows, rows, gamma), sample_weight=data.weights[side])
        fitted.append(_as_kernel([svm], rows, gamma, sign=2 * choice["class"] - 1))
    return fitted
