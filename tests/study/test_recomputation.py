"""Every table of every design follows from the files in the report's folder, by other libraries."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import spearmanr
from sklearn import metrics as sk

from gpufeat import compare, evaluate, train, write_report
from gpufeat.report.terminal import as_lines
from tests.tables import study

QUICK = {"classifier": "logistic", "backend": "cpu", "workers": 1}

pytestmark = pytest.mark.usefixtures("small_searches")


def archive(seed=0, prefix="img"):
    """Two images of each lesion. Some lesions lie across the parts, and one file has failed."""
    table, labels = study(120, 2, signal=0.8, seed=seed, prefix=prefix)
    row, draw = np.arange(240), np.random.default_rng(seed)
    lesion, hidden = row // 2, table["glcm_0"] + np.repeat(draw.normal(size=120), 2)
    table.loc[7, "status"] = "failed"
    table["width"] = 600 + 10 * (hidden + lesion % 3).round().astype(int)  # a shortcut
    return table, labels.assign(
        sex=np.array(["f", "m", "m", "f", "m", None, "f"])[lesion % 7],
        age=draw.integers(20, 90, 120)[lesion],
        site=np.array(["east", "north", "south", "west"])[np.digitize(lesion, [3, 40, 80])],
        fold=10 + lesion % 3,
        part=np.where((row < 80) | (row % 16 == 0), "train", np.where(row < 130, "val", "test")),
        kind=np.array(["dotted", "lined", "plain"])[lesion % 3],
        thickness=np.exp(hidden / 2).round(2),
        grade=np.array(["mild", "moderate", "severe"])[np.digitize(hidden, [-0.5, 1])],
    )


def of_two_classes(rows):
    label, score, called = rows["label"].astype(int), rows["score"], rows["predicted"].astype(int)
    if label.nunique() < 2:
        return {"accuracy": sk.accuracy_score(label, called)}
    false, true, _ = sk.roc_curve(label, score, drop_intermediate=False)
    odds = logit(score.clip(1e-6, 1 - 1e-6)).to_numpy()

    def coefficient(columns, offset=None):
        return sm.GLM(label.to_numpy(), columns, sm.families.Binomial(), offset).fit().params[-1]

    return {
        "auc": sk.roc_auc_score(label, score),
        "pr_auc": sk.average_precision_score(label, score),
        "accuracy": sk.accuracy_score(label, called),
        "sensitivity": called[label == 1].mean(),
        "specificity": 1 - called[label == 0].mean(),
        "balanced_accuracy": sk.balanced_accuracy_score(label, called),
        "specificity_at_95_sensitivity": 1 - false[true >= 0.95].min(),
        "ppv": label[called == 1].mean(),
        "npv": 1 - label[called == 0].mean(),
        "brier": sk.brier_score_loss(label, score),
        "calibration_slope": lambda: coefficient(sm.add_constant(odds)),
        "calibration_intercept": lambda: coefficient(np.ones(len(odds)), odds),
    }


def against_rest(rows, name):
    sides = {column: rows[column] == name for column in ("label", "predicted")}
    return rows.assign(score=rows[f"score_{name}"], **sides)


def of_several_classes(rows):
    each = [of_two_classes(against_rest(rows, name)) for name in rows["label"].unique()]
    return {
        "accuracy": sk.accuracy_score(rows["label"], rows["predicted"]),
        "balanced_accuracy": np.mean([one.get("sensitivity") for one in each]),
        "auc": np.mean([one.get("auc") for one in each]),
    }


def ranking_auc(rows):
    if "score" in rows:
        return sk.roc_auc_score(rows["label"], rows["score"])
    return np.mean([ranking_auc(against_rest(rows, name)) for name in rows["label"].unique()])


def of_an_outcome(rows):
    truth, score = rows["label"], rows["score"]
    return {
        "spearman": lambda: spearmanr(truth, score).statistic,
        "mae": sk.mean_absolute_error(truth, score),
        "r2": lambda: sk.r2_score(truth, score),
        "kappa": lambda: sk.cohen_kappa_score(
            truth, rows["predicted"], labels=[1, 2, 3], weights="quadratic"
        ),
    }


class Folder:
    def __init__(self, path):
        self.metrics = json.loads((path / "metrics.json").read_text())
        self.rows, self.left_out = (
            pd.read_csv(path / f"{n}.csv") for n in ("predictions", "left_out")
        )
        others = path / "other_predictions.csv"
        self.others = dict(iter(pd.read_csv(others).groupby("model"))) if others.exists() else {}
        question = self.metrics["question"]
        self.figures_of = of_several_classes if "classes" in question else of_two_classes
        self.figures_of = of_an_outcome if "outcome" in question else self.figures_of

    def value(self, name, rows, averaged=False, figures_of=None):
        if averaged and not self.metrics["pooled"]:
            counted = [fold["fold"] for fold in self.metrics["folds"] if not fold["too_small"]]
            rows = rows[rows["fold"].isin(counted)]
        parts = rows.groupby(
            ["repeat", "fold"] if averaged and not self.metrics["pooled"] else "repeat"
        )
        each = [(figures_of or self.figures_of)(part)[name] for _, part in parts]
        return np.mean([one() if callable(one) else one for one in each])

    def check(self, row, rows, **how):
        if "images" in row:
            once = rows[rows["repeat"] == rows["repeat"].min()]
            assert (row["images"], row["groups"]) == (len(once), once["group"].nunique())
            assert row.get("positive", 0) == (once["label"].sum() if "positive" in row else 0)
        given = {
            name: one["value"] for name, one in row["figures"].items() if one["value"] is not None
        }
        if rows["label"].nunique() > 1 and len(rows) > 10:
            assert len(given) >= 3
            assert given == pytest.approx({n: self.value(n, rows, **how) for n in given}, abs=1e-5)

    def check_gap(self, gaps, rows, less):
        lead = next(iter(gaps))
        expected = self.value(lead, rows, True) - self.value(lead, less, True)
        assert gaps[lead]["difference"] == pytest.approx(expected)


def scores_of(table, scale=expit):
    return table[["id"]].assign(score=scale(table["glcm_0"]))


def earlier_model(**options):
    """It has seen the archive's first ten lesions."""
    (table, labels), (more, others) = archive(), archive(1, "old")
    return train([table[:20], more], [labels, others], folds=2, **QUICK | options)


DESIGNS = {
    "repeats": lambda table: {"folds": 2, "repeats": 2, "extra": "age", **QUICK},
    "given folds": lambda table: {"split": "fold", "extra": ["age", scores_of(table)], **QUICK},
    "fixed split": lambda table: {"split": "part", "compare": True, **QUICK},
    "sites": lambda table: {"leave_out": "site", "extra": "age", **QUICK},
    "classes": lambda table: {"multiclass": True, "label_column": "kind", "folds": 2, **QUICK},
    "model": lambda table: {"model": earlier_model()},
    "with a model": lambda table: {"extra": earlier_model(), "folds": 2, **QUICK},
    "scores": lambda table: {"scores": scores_of(table), "split": "part", "sensitivity": 0.9},
    "continuous": lambda table: {"outcome": "thickness", "leave_out": "site", **QUICK},
    "ordinal": lambda table: {"outcome": "grade", "folds": 2, "extra": "age", **QUICK},
    "model of an outcome": lambda table: {"model": earlier_model(outcome="grade")},
    "scores of an outcome": lambda table: {
        "outcome": "thickness",
        "scores": scores_of(table, np.exp),
        "split": "part",
    },
}


@pytest.mark.parametrize("design", DESIGNS)
def test_every_table_follows_from_the_files(design, tmp_path, monkeypatch):
    monkeypatch.setattr("gpufeat.report.charts.as_svg", lambda axes: b"<svg/>")  # they take longest
    table, labels = archive()
    result = evaluate(table, labels, by="sex", **DESIGNS[design](table))
    write_report(result, tmp_path)
    folder = Folder(tmp_path)
    found, rows, left_out, others = folder.metrics, folder.rows, folder.left_out, folder.others
    once = rows[rows["repeat"] == 0]

    assert sorted([*once["id"], *left_out["id"]]) == list(table["id"])
    assert left_out["reason"].value_counts().to_dict() == found["counts"]["left_out"]
    assert sum(side["failed"] for side in found["failures"].values()) == 1
    folder.check(found, rows, averaged=True)
    for row in found["folds"]:
        folder.check(row, rows[(rows["fold"] == row["fold"]) & (rows["repeat"] == row["repeat"])])
    assert [row["name"] for row in found["subgroups"]["sex"]] == ["f", "m", "not stated"]
    for row in found["subgroups"]["sex"]:
        folder.check(row, rows[rows["sex"] == row["name"]])
        assert found["cohort_table"]["sex"][row["name"]][-1] == row["images"]
    for row in found["classes"]:
        folder.check(row, against_rest(rows, row["name"]), figures_of=of_two_classes)
    if found["confusion"]:
        counts = pd.crosstab(rows["label"], rows["predicted"]) / rows["repeat"].nunique()
        assert found["confusion"] == counts.to_numpy().tolist()
    if curve := found["decision_curve"]:
        acted = rows["label"][rows["score"] >= 0.2]
        benefit = (acted.sum() - (1 - acted).sum() * 0.2 / 0.8) / len(rows)
        assert curve["model"][curve["threshold"].index(0.2)] == pytest.approx(benefit, abs=1e-6)
        by_class = pd.crosstab(once["sex"], once["label"], margins=True).drop("All")
        assert found["cohort_table"]["sex"] == by_class.T.to_dict("list")
    if "with_age" in rows:
        quartiles = once["with_age"].quantile([0.25, 0.5, 0.75]).tolist()
        assert found["cohort_table"]["with_age"]["quartiles"][-1] == quartiles

    by_size = others["Image size alone"].groupby("fold")
    each = [ranking_auc(part) for _, part in by_size]
    assert found["shortcuts"]["image_size"] == pytest.approx(np.mean(each))
    said = [line for line in as_lines(result.findings) if "image size alone" in line.lower()]
    assert {"upper half" in line for line in said} == {"outcome" in found["question"]}

    inputs = [row for one in result.findings.tables() if one.key == "inputs" for row in one.rows]
    titles = [row.name.removeprefix("Only ") for row in inputs[:-1]]
    assert bool(titles) == (
        "extra" in DESIGNS[design](table) if "model" not in design else "with" in design
    )
    for row, title, other in zip(found.get("inputs", []), titles, titles[::-1], strict=False):
        folder.check(row, others[f"Only {title}"], averaged=True)
        folder.check_gap(row["adds"], rows, others.get(f"Without {title}", others[f"Only {other}"]))
    rivals = found.get("comparison", [])
    assert len(rivals) == (8 if design == "fixed split" else 0)
    for row in rivals:
        folder.check(row, others[row["name"]])
        (best,) = (one["name"] for one in rivals if not one["against_best"])
        if row["against_best"]:
            folder.check_gap(row["against_best"], others[row["name"]], others[best])
    if design.startswith("scores"):
        leaked = left_out[left_out["reason"].str.contains("share a group")]
        assert len(leaked) == found["with_repeats"]["repeats"] == 6
        folder.check(
            found["with_repeats"],
            pd.concat(
                [
                    rows,
                    leaked.assign(repeat=0)[
                        ["id", "label", "group", "repeat", "score", "predicted"]
                    ],
                ]
            ),
        )
    assert set(compare(tmp_path, result)["difference"]) == {0}
