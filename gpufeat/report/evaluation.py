"""An evaluation's files: report.html, metrics.json and predictions.csv."""

import base64
import json
import shlex
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from gpufeat.errors import GpufeatError
from gpufeat.features import FAMILIES
from gpufeat.io.atomic import replacing
from gpufeat.io.tables import write_table
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.evaluation import Evaluation
from gpufeat.learn.metrics import RESAMPLES, TITLES
from gpufeat.learn.scaling import fill_undefined
from gpufeat.learn.selectors import FISHER_CUT, fisher_scores
from gpufeat.report.charts import calibration_chart, fisher_chart, roc_chart
from gpufeat.report.thumbnails import thumbnail
from gpufeat.settings import RECIPES, Settings

FILES = ("report.html", "metrics.json", "predictions.csv")

_ERRORS_SHOWN = 6  # of each class


def check_folder(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise GpufeatError(f"{folder} is a file. Name a folder for the report.")
    if not overwrite and (there := [name for name in FILES if (folder / name).exists()]):
        raise GpufeatError(
            f"{folder} already holds {', '.join(there)}. Name another folder, or use --overwrite."
        )


def write_report(
    evaluation: Evaluation, folder: str | PathLike[str], overwrite: bool = False
) -> Path:
    """Write the three files into `folder`, and return the path of report.html."""
    folder = Path(folder).expanduser()
    check_folder(folder, overwrite)
    page, metrics, predictions = (Path(folder, name) for name in FILES)
    texts = {metrics: json.dumps(evaluation.metrics, indent=2), page: _page(evaluation)}
    write_table(evaluation.predictions, predictions)
    for path, text in texts.items():
        with replacing(path) as partial:
            partial.write_text(text, encoding="utf-8", errors="backslashreplace")
    return page


def _page(evaluation: Evaluation) -> str:
    metrics, predictions, dataset = evaluation.metrics, evaluation.predictions, evaluation.dataset
    features = _features(evaluation)
    by_family = features.groupby("family", sort=False)["fisher"]
    repeats = predictions["repeat"].nunique()
    confusion = np.bincount(2 * predictions["label"] + predictions["predicted"], minlength=4)

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["count"] = lambda number: f"{number:,.1f}".removesuffix(".0")
    template = files("gpufeat.report").joinpath("evaluation.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        metrics,
        titles=TITLES,
        resamples=RESAMPLES,
        fisher_cut=FISHER_CUT,
        classifiers=CLASSIFIERS,
        described=evaluation.method.describe(),
        summary=dataset.summary(),
        confusion=confusion.reshape(2, 2) / repeats,
        roc=roc_chart(predictions),
        calibration=calibration_chart(predictions, len(dataset.images)),
        fisher=fisher_chart({str(name): scores.to_numpy() for name, scores in by_family}),
        features=features.sort_values(["share", "fisher"], ascending=False).to_dict("records"),
        errors=_worst_errors(evaluation),
        commands=_commands(metrics["arguments"], dataset.settings),
    )


def _features(evaluation: Evaluation) -> pd.DataFrame:
    table, positive = evaluation.dataset.features, evaluation.dataset.labels == 1
    meanings = {name: text for family in FAMILIES.values() for name, text in family.columns.items()}
    families = RECIPES["full"].families
    return pd.DataFrame(
        {
            "name": table.columns,
            "family": [next(f for f in families if name.startswith(f"{f}_")) for name in table],
            "meaning": [meanings.get(name, "") for name in table],
            "fisher": fisher_scores(fill_undefined(table.to_numpy()), positive),
            "share": [evaluation.metrics["selected"].get(name, 0.0) for name in table],
        }
    )


def _worst_errors(evaluation: Evaluation) -> dict[str, list[dict[str, Any]]]:
    images, predictions = evaluation.dataset.images, evaluation.predictions
    means = predictions.groupby(predictions.index % len(images))[["score", "predicted"]].mean()
    wrong = images.join(means)[(means["predicted"] - images["label"]).abs() >= 0.5]
    missed, alarms = (wrong[wrong["label"] == side] for side in (1, 0))
    worst = {
        "Missed: positive, with the lowest scores": missed.nsmallest(_ERRORS_SHOWN, "score"),
        "False alarms: negative, with the highest scores": alarms.nlargest(_ERRORS_SHOWN, "score"),
    }
    return {
        title: [
            row | {"picture": thumbnail(row["path"], row["hash"])}
            for row in rows.to_dict("records")
        ]
        for title, rows in worst.items()
    }


def _commands(arguments: dict[str, Any], settings: Settings) -> list[str]:
    usual = RECIPES[settings.recipe].families
    extraction = {
        "recipe": settings.recipe,
        "features": None if settings.families == usual else ",".join(settings.families),
        "size": settings.size,
        "no-clean": not settings.clean,
        "fast-decode": settings.fast_decode,
        "masks": "MASKS" if settings.given_masks else None,
    }
    options = dict(arguments)
    tables = options.pop("tables")
    return [
        *(_command(["extract", "IMAGES", "-o", table], extraction) for table in tables),
        _command(["evaluate", *tables, "-o", "REPORT"], options),
    ]


def _command(start: list[str], options: dict[str, Any]) -> str:
    words = ["gpufeat", *start]
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None and value is not False:
                words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return shlex.join(words)
