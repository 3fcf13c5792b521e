"""Each feature's association with an outcome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats

from gpufeat.association.clustered_regression import regressions
from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import encode, inputs_of
from gpufeat.cohort.labels.vocabulary import normalized
from gpufeat.cohort.outcomes import Outcome
from gpufeat.errors import GpufeatError, option
from gpufeat.features import MEANINGS
from gpufeat.wording import counted, listed

FALSE_DISCOVERY_RATE = 0.05
_GROUPS_FOR_A_CURVE = 100  # with fewer, a numeric covariate gets a straight line


@dataclass(frozen=True)
class Associations:
    cohort: Cohort
    outcome: Outcome
    covariates: pd.DataFrame
    features: pd.DataFrame  # the cohort's, and the user's own columns
    table: pd.DataFrame  # by feature, the smallest p first

    @property
    def found(self) -> pd.DataFrame:
        return self.table[self.table["q"] < FALSE_DISCOVERY_RATE]

    def unit(self) -> str:
        """The sentence that says what an effect is."""
        levels = self.outcome.levels
        change = (
            f"is for {levels[1]} than for {levels[0]}"
            if self.outcome.kind == "binary"
            else f"is when {self.outcome.name} is one standard deviation higher"
        )
        return (
            f"An effect says how many standard deviations higher a feature {change}, after ranks "
            "have been turned into normal scores."
        )

    def finding(self) -> list[str]:
        """How many features were found, and the clearest, in plain sentences."""
        tested, name = int(self.table["p"].count()), self.outcome.name
        terms = f"at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
        if adjusted := listed(self.covariates):
            terms += f", adjusted for {adjusted}"
        if self.found.empty:
            return [
                f"None of the {tested:,} features is associated with {name} {terms}.",
                "That does not show that there is no association. The intervals say how large an "
                "effect these images still allow.",
            ]
        count, best = len(self.found), self.found.iloc[0]
        side = "higher" if best["effect"] > 0 else "lower"
        low, high = self.outcome.levels[:2]
        where = f"for {high} than for {low}" if self.outcome.kind == "binary" else ""
        meaning = f" ({MEANINGS[best.name]})" if best.name in MEANINGS else ""
        return [
            f"{count:,} of the {tested:,} features {'is' if count == 1 else 'are'} associated with "
            f"{name} {terms}.",
            f"The clearest is {best.name}{meaning}. It is {side} "
            f"{where or f'where {name} is higher'}, with an effect of {best['effect']:+.2f} "
            f"(95% interval {best['low']:+.2f} to {best['high']:+.2f}).",
        ]

    def understood(self) -> list[str]:
        """Sentences on what was read and used."""
        lines = [*self.cohort.summary(), self.outcome.describe()]
        for name, column in self.covariates.items():
            kind = "a number" if column.dtype == float else f"{column.nunique():,} categories"
            lines.append(f"The tests adjust for {name} as {kind}.")
        if untested := int(self.table["p"].isna().sum()):
            lines.append(
                f"The tests leave out {counted(untested, 'feature')} with no variation or with "
                "values in too few groups."
            )
        return lines


def find_associations(cohort: Cohort, outcome: Outcome, covariates: pd.DataFrame) -> Associations:
    groups = cohort.groups
    curved = len(np.unique(groups)) >= _GROUPS_FOR_A_CURVE
    terms = [_terms(column, curved) for _, column in covariates.items()]
    adjusting = np.column_stack([np.empty((len(groups), 0)), *terms])
    features = pd.concat([cohort.features, _own_columns(cohort.extra, outcome)], axis=1)
    table = regressions(scored(features), predictor(outcome.values.to_numpy()), adjusting, groups)
    table = (
        table.assign(size=-table["effect"].abs()).sort_values(["p", "size"]).drop(columns="size")
    )
    result = Associations(cohort, outcome, covariates, features, table.rename_axis("feature"))
    if table["p"].isna().all():
        problem = (
            f"No feature can be tested: too few independent groups differ in {outcome.name}. A "
            "test needs about four groups on each side."
        )
        if terms:
            problem += f" The columns of {option('--adjust')} may also determine the outcome."
        raise GpufeatError("\n".join([problem, *result.understood()]))
    return result


def _own_columns(extra: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """Numbers, and a 0 or 1 for each category. A blank stays blank."""
    if normalized(outcome.name) in extra:
        raise GpufeatError(f"{outcome.name} is the outcome. Leave it out of {option('--with')}.")
    each = (
        encode(extra, {name: kind}).where(extra[name].notna(), axis=0)
        for name, kind in inputs_of(extra).items()
    )
    return pd.concat([extra[[]], *each], axis=1)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The standard normal quantile of each finite value's mean rank, and NaN for the others."""
    known, scores = np.isfinite(values), np.full(len(values), np.nan)
    scores[known] = special.ndtri((stats.rankdata(values[known]) - 0.5) / known.sum())
    return scores


def scored(features: pd.DataFrame) -> pd.DataFrame:
    """Each column's standardised normal scores."""
    scores = np.empty(features.shape, order="F")
    for column, values in enumerate(features.to_numpy(float).T):
        scores[:, column] = _standardised(normal_scores(values))
    return pd.DataFrame(scores, columns=features.columns, copy=False)


def predictor(values: np.ndarray) -> np.ndarray:
    """0 and 1 for two values, and else normal scores with a standard deviation of 1."""
    if len(np.unique(values)) == 2:
        return (values == values.max()).astype(float)
    return _standardised(normal_scores(values))


def _standardised(scores: np.ndarray) -> np.ndarray:
    """Ties shrink the standard deviation of normal scores, and this brings it back to 1."""
    known = scores[np.isfinite(scores)]
    return scores / known.std() if known.any() else scores


def _terms(column: pd.Series, curved: bool) -> np.ndarray:
    """Indicators of categories, or a linear spline in a number's normal scores."""
    if column.dtype != float:
        return pd.get_dummies(column).to_numpy(float)
    scores = normal_scores(column.to_numpy())
    knots = np.quantile(scores, [0.1, 0.3, 0.5, 0.7, 0.9] if curved else [])
    return np.column_stack([scores, *(np.maximum(scores - knot, 0) for knot in knots)])
