"""How often `associate` finds anything in an outcome that is random, and how long it takes.

    python -m bench.associations TABLE LABELS [--runs N] [--time]

TABLE and LABELS are HAM10000's. Every scenario keeps the real features and draws a new outcome for
each run. The baseline is statsmodels' usual cluster-robust test of the same normal scores, with a
t distribution; it is slow, so it gets fewer runs.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.stats.multitest import fdrcorrection

import gpufeat
from gpufeat.study.associations import predictor, scored
from gpufeat.study.clustered_regression import regressions

Scenario = tuple[pd.DataFrame, np.ndarray, np.ndarray]  # the features' scores, outcome and groups


def scenarios(
    features: pd.DataFrame, lesions: np.ndarray, draw: np.random.Generator
) -> Iterator[tuple[str, Callable[[], Scenario]]]:
    whole = scored(features)

    def of_lesions(count: int, outcome: Callable[[int], np.ndarray]) -> Scenario:
        rows = np.isin(lesions, draw.permutation(lesions.max() + 1)[:count])
        groups = pd.factorize(lesions[rows])[0]
        return whole if rows.all() else scored(features[rows]), outcome(count)[groups], groups

    def cases(positive: int) -> Callable[[int], np.ndarray]:
        return lambda count: draw.permutation(count) < positive

    def of_patients(sizes: np.ndarray, between: float, within: float) -> Scenario:
        """Made-up patients, whose lesions are alike: they are neighbours in one feature."""
        rows = features.iloc[draw.permutation(len(features))[: sizes.sum()]]
        rows = rows.sort_values(draw.choice(features.columns))
        groups = np.repeat(np.arange(len(sizes)), draw.permutation(sizes))
        outcome = between * draw.normal(size=len(sizes))[groups]
        return scored(rows), outcome + within * draw.normal(size=len(rows)), groups

    every, uneven = lesions.max() + 1, np.array([400, 200, 100, *[10] * 7, *[1] * 20])
    yield "All lesions, binary", lambda: of_lesions(every, cases(every // 2))
    yield "All lesions, skewed", lambda: of_lesions(every, lambda n: draw.lognormal(size=n))
    yield "1,000 lesions, 5 positive", lambda: of_lesions(1000, cases(5))
    yield "1,000 lesions, 20 positive", lambda: of_lesions(1000, cases(20))
    yield "300 lesions, ordinal", lambda: of_lesions(300, lambda n: draw.poisson(1, n))
    yield "12 lesions, binary", lambda: of_lesions(12, cases(6))
    yield "8 groups of 50", lambda: of_patients(np.full(8, 50), 1, 0)
    yield "30 groups of 1 to 400", lambda: of_patients(uneven, 1, 0)
    yield "The same, varying within groups", lambda: of_patients(uneven, 1, 1)


def ours(features: pd.DataFrame, outcome: np.ndarray, groups: np.ndarray) -> np.ndarray:
    table = regressions(features, predictor(outcome), np.empty((len(groups), 0)), groups)
    return table["p"].dropna().to_numpy()


def usual(features: pd.DataFrame, outcome: np.ndarray, groups: np.ndarray) -> np.ndarray:
    design, found = sm.add_constant(predictor(outcome)), []
    for values in features.to_numpy().T:
        rows = np.isfinite(values)
        if rows.sum() > 2 and all(np.ptp(one[rows]) for one in (values, design[:, 1], groups)):
            model = sm.OLS(values[rows], design[rows])
            fit = model.fit(cov_type="cluster", cov_kwds={"groups": groups[rows]}, use_t=True)
            found.append(fit.pvalues[1])
    return np.array(found)


def rates(test: Callable[..., np.ndarray], scenario: Callable[[], Scenario], runs: int) -> str:
    results = [test(*scenario()) for _ in range(runs)]
    finding = sum(fdrcorrection(p)[0].any() for p in results)
    return f"{finding:4} of {runs:<4} {np.mean(np.concatenate(results) < 0.05):8.1%}"


def timings(table_file: str, label_file: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        start, adjust = time.perf_counter(), ["age", "sex", "localization"]
        gpufeat.associate(table_file, label_file, "dx", adjust=adjust, output=folder)
        print(f"The whole of associate, with its page: {time.perf_counter() - start:.1f} s")
    features, _, lesions = gpufeat.load_dataset(table_file, label_file)
    draw, groups = np.random.default_rng(0), pd.factorize(lesions)[0]
    features = pd.concat([features] * 10)
    groups = np.concatenate([groups + copy * len(groups) for copy in range(10)])
    start = time.perf_counter()
    regressions(
        scored(features), draw.normal(size=len(groups)), draw.random((len(groups), 20)), groups
    )
    print(f"The tests alone on {len(groups):,} rows: {time.perf_counter() - start:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("labels")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--baseline-runs", type=int, default=20)
    parser.add_argument("--only", default="", help="a part of the scenarios' names")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time", action="store_true", help="measure the time instead")
    given = parser.parse_args()
    if given.time:
        timings(given.table, given.labels)
        return
    features, _, lesions = gpufeat.load_dataset(given.table, given.labels)
    draw = np.random.default_rng(given.seed)
    print("Runs with any q < 0.05, and the share of p < 0.05: associate, then the baseline")
    for name, scenario in scenarios(features, pd.factorize(lesions)[0], draw):
        if given.only in name:
            tests = (ours, given.runs), (usual, given.baseline_runs)
            found = (rates(test, scenario, runs) for test, runs in tests if runs)
            print(f"{name:32}", *found, flush=True)


if __name__ == "__main__":
    main()
