"""An evaluation's files: report.html, metrics.json, predictions.csv, charts and image lists."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gpufeat.cohort.target import in_words
from gpufeat.features import FAMILIES, MEANINGS
from gpufeat.io import atomic
from gpufeat.io.outputs import check_folder
from gpufeat.io.paths import user_path
from gpufeat.io.tables import write_table
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.figures import TITLES, titles
from gpufeat.learn.method import Method
from gpufeat.learn.selectors import FISHER_CUT
from gpufeat.report import charts
from gpufeat.report.commands import LISTS, commands, rebuilds
from gpufeat.report.pages import render
from gpufeat.report.thumbnails import thumbnail
from gpufeat.study.conclusions import input_title
from gpufeat.study.methods_text import design_sentence
from gpufeat.study.result import Evaluation
from gpufeat.study.shortcuts import CLUE_TITLES
from gpufeat.wording import counted, listed

_CHARTS = "roc", "calibration", "confusion", "importance", "fisher"
FILES = (
    "report.html",
    "metrics.json",
    "predictions.csv",
    LISTS,
    *(f"figures/{name}.svg" for name in _CHARTS),
)


def write_report(
    evaluation: Evaluation, folder: str | PathLike[str], overwrite: bool = False
) -> Path:
    """Write report.html, metrics.json, predictions.csv and figures/, or after an error nothing.

    Parameters
    ----------
    evaluation : Evaluation
        What `gpufeat.evaluate` gave.
    folder : path
        Where the files go.
    overwrite : bool
        Whether an earlier report there may be replaced.

    Returns
    -------
    pathlib.Path
        That of report.html.

    Examples
    --------
    >>> import gpufeat
    >>> result = gpufeat.evaluate("features.parquet", "labels.csv", classifier="logistic", folds=3)
    >>> gpufeat.write_report(result, "logistic").name
    'report.html'
    """
    folder, metrics = user_path(folder), evaluation.metrics
    inputs = [Path(file["path"]) for file in metrics["files"]]
    check_folder(folder, FILES, overwrite, inputs)
    drawn, tables = _charts(metrics), rebuilds(metrics)
    texts = {
        "report.html": _page(metrics, drawn, commands(metrics, tables, folder.absolute())),
        "metrics.json": json.dumps(metrics, indent=2),
        **{table.list_name: "\n".join([*table.paths, ""]) for table in tables},
        **{f"figures/{name}.svg": svg.decode() for name, svg in drawn.items()},
    }
    with atomic.replacing_folder(folder, FILES, inputs) as draft:
        write_table(evaluation.predictions, draft / "predictions.csv")
        (draft / "figures").mkdir()
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8", errors="backslashreplace")
    return folder / "report.html"


def _charts(metrics: dict[str, Any]) -> dict[str, bytes]:
    classes = [row["name"] for row in metrics["classes"]]
    drawn = {"roc": charts.roc_chart(metrics["roc"], metrics["figures"])}
    if metrics["calibration"]:
        drawn["calibration"] = charts.calibration_chart(metrics["calibration"], bool(classes))
    if counts := metrics["confusion"]:
        drawn["confusion"] = charts.confusion_chart(counts, classes or ["Negative", "Positive"])
    if metrics["method"]:
        families = _features(metrics).groupby("family", sort=False)["fisher"]
        drawn["fisher"] = charts.fisher_chart({str(n): own.to_numpy() for n, own in families})
        drawn["importance"] = charts.importance_chart(metrics["importances"]["families"])
    return drawn


def _page(metrics: dict[str, Any], drawn: dict[str, bytes], steps: dict[str, list[str]]) -> str:
    """Drawn from metrics.json alone, and the images that it names."""
    features = _features(metrics)
    return render(
        "evaluation.html",
        metrics,
        titles=titles(metrics["figures"]),
        class_titles={
            name: TITLES[name] for name in ("sensitivity", "specificity", "auc", "pr_auc")
        },
        question_in_words=in_words(metrics["question"]),
        design=design_sentence(metrics),
        meanings=MEANINGS,
        fisher_cut=FISHER_CUT,
        clues=CLUE_TITLES,
        input_title=input_title,
        listed=listed,
        classifiers=CLASSIFIERS,
        described=metrics["method"] and Method.from_dict(metrics["method"]).describe(),
        charts=drawn,
        counted=counted,
        features=features.sort_values(["share", "fisher"], ascending=False).to_dict("records"),
        thumbnail=thumbnail,
        commands=steps,
    )


def _features(metrics: dict[str, Any]) -> pd.DataFrame:
    names = list(metrics["fisher"])
    return pd.DataFrame(
        {
            "name": names,
            "family": [next(f for f in FAMILIES if name.startswith(f"{f}_")) for name in names],
            "meaning": [MEANINGS.get(name, "") for name in names],
            "fisher": metrics["fisher"].values(),
            "share": [metrics["selected"].get(name, 0.0) for name in names],
        }
    )
