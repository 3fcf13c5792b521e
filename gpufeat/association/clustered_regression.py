"""One predictor's effect on each of many responses, when the rows of a group are not independent.

The fit is weighted least squares in which each group has the same weight. An effect must pass two
tests, and gets the larger p-value and the wider interval:

- A t-test with the bias-reduced sandwich variance (CR2) and Satterthwaite's degrees of freedom,
  after Bell and McCaffrey. It holds with few groups and with unequal variances.
- A score test with a random intercept for each group. It holds where the sandwich sees no variance,
  as when all cases of a rare class have a feature's commonest value.

statsmodels has neither CR2 nor its degrees of freedom. Here, responses that are missing in the same
rows also share all the work on the design.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import linalg, stats

COLUMNS = ["effect", "low", "high", "p", "q"]
LEVEL = 0.95
_LEAST_FREEDOM = 2.5  # four groups of like weight give 3
_ROUNDING = 1e-9
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Design:
    """A design matrix, with its rows sorted by group and scaled by their weights' square roots."""

    starts: np.ndarray  # each group's first row
    sizes: np.ndarray
    root_weights: np.ndarray
    covariates: np.ndarray  # an orthonormal basis, which includes the intercept
    contrast: np.ndarray  # its product with a response is the effect
    corrected: np.ndarray  # the contrast, enlarged by each group's leverage
    freedom: float

    @classmethod
    def of(cls, predictor: np.ndarray, covariates: np.ndarray, groups: np.ndarray) -> Self | None:
        """None if too few groups tell of the predictor, once the covariates are known."""
        if not len(groups):
            return None
        _, starts, sizes = np.unique(groups, return_index=True, return_counts=True)
        root_weights = np.repeat(sizes**-0.5, sizes)
        basis = linalg.orth(np.column_stack([root_weights, covariates * root_weights[:, None]]))
        weighted = predictor * root_weights
        own = weighted - basis @ (basis.T @ weighted)
        if own @ own <= _ROUNDING * (weighted @ weighted):
            return None
        contrast = own / (own @ own)
        whole = np.column_stack([basis, own / linalg.norm(own)])
        corrected = _leverage_corrected(contrast, whole, starts, sizes)
        if corrected is None:
            return None
        freedom = _satterthwaite(corrected, whole, starts)
        if freedom < _LEAST_FREEDOM:
            return None
        return cls(starts, sizes, root_weights, basis, contrast, corrected, freedom)

    def test(self, responses: np.ndarray) -> np.ndarray:
        """Effect, low, high and p for each row of `responses`. NaN for one that does not vary."""
        weighted = responses * self.root_weights
        under_null = weighted - (weighted @ self.covariates) @ self.covariates.T
        effect = under_null @ self.contrast
        residuals = under_null - np.outer(effect, self.contrast / (self.contrast @ self.contrast))
        sandwich = np.sqrt((self._by_group(residuals * self.corrected) ** 2).sum(axis=1))
        score = np.sqrt(self._random_intercept_variance(under_null))
        tests = (stats.t(self.freedom), sandwich), (stats.norm, score)
        with np.errstate(divide="ignore", invalid="ignore"):
            p = np.fmax(*(2 * law.sf(abs(effect) / error) for law, error in tests))
        margin = np.fmax(*(law.ppf((1 + LEVEL) / 2) * error for law, error in tests))
        varies = (under_null**2).sum(axis=1) > _ROUNDING * (weighted**2).sum(axis=1)
        return np.where(varies, [effect, effect - margin, effect + margin, p], np.nan).T

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=-1)

    def _random_intercept_variance(self, residuals: np.ndarray) -> np.ndarray:
        """The effect's variance, from those between and within groups by the method of moments."""
        plain, shares = residuals / self.root_weights, self.contrast * self.root_weights
        rows, groups = len(shares), len(self.sizes)
        means = self._by_group(plain) / self.sizes
        deviations = plain - np.repeat(means, self.sizes, axis=1)
        within = (deviations**2).sum(axis=1) / max(rows - groups, 1)
        absorbed = (self._by_group(self.covariates.T * self.root_weights) ** 2).sum()
        of_means = (means**2).sum(axis=1) / max(groups - absorbed, 1)
        between = np.maximum(of_means - within * np.mean(1 / self.sizes), 0)
        return between * (self._by_group(shares) ** 2).sum() + within * (shares @ shares)


def _leverage_corrected(
    contrast: np.ndarray, basis: np.ndarray, starts: np.ndarray, sizes: np.ndarray
) -> np.ndarray | None:
    """(I - H)^(-1/2) times the contrast, for each group's block H of the hat matrix.

    None if the effect rests on something that one group alone shows, which leaves no residual.
    """
    corrected = np.empty_like(contrast)
    for size in np.unique(sizes):
        rows = starts[sizes == size, None] + np.arange(size)
        directions, singular, _ = np.linalg.svd(basis[rows], full_matrices=False)
        parts, free = np.einsum("gr,grd->gd", contrast[rows], directions), 1 - singular**2
        if (parts[free <= _ROUNDING] ** 2).sum() > _ROUNDING * (contrast @ contrast):
            return None
        scaled = parts / np.sqrt(np.where(free > _ROUNDING, free, np.inf))
        corrected[rows] = np.einsum("gd,grd->gr", scaled, directions)
    return corrected


def _satterthwaite(corrected: np.ndarray, basis: np.ndarray, starts: np.ndarray) -> float:
    """tr(B)² / tr(B²) for B = diag(own) - shared shared', without forming that matrix."""
    own = np.add.reduceat(corrected**2, starts)
    shared = np.add.reduceat(basis * corrected[:, None], starts)
    lengths = (shared**2).sum(axis=1)
    squares = own @ own - 2 * own @ lengths + ((shared.T @ shared) ** 2).sum()
    return float((own.sum() - lengths.sum()) ** 2 / squares)


def regressions(
    responses: pd.DataFrame, predictor: np.ndarray, covariates: np.ndarray, groups: np.ndarray
) -> pd.DataFrame:
    """`COLUMNS` for each response, on the rows that have it.

    `q` is Benjamini and Hochberg's, among the responses that could be tested.
    """
    order, values = np.argsort(groups, kind="stable"), responses.to_numpy(float).T
    alike = defaultdict(list)
    for column, response in enumerate(values):
        alike[np.packbits(np.isfinite(response)).tobytes()].append(column)
    results = np.full((len(values), len(COLUMNS)), np.nan)
    for columns in alike.values():
        rows = order[np.isfinite(values[columns[0], order])]
        if design := Design.of(predictor[rows], covariates[rows], groups[rows]):
            step = max(_CELLS_AT_ONCE // len(rows), 1)
            for start in range(0, len(columns), step):
                some = columns[start : start + step]
                results[some, :-1] = design.test(values[np.ix_(some, rows)])
    table = pd.DataFrame(results, responses.columns, COLUMNS)
    tested = table["p"].notna()
    table.loc[tested, "q"] = stats.false_discovery_control(table["p"][tested])
    return table
