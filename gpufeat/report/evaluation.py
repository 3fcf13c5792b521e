"""An evaluation's files: report.html, metrics.json and predictions.csv."""

import base64
import json
import shlex
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from gpufeat.errors import GpufeatError
from gpufeat.features import FAMILIES
from gpufeat.io.atomic import replacing
from gpufeat.io.paths import user_path
from gpufeat.io.tables import write_table
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.method import Method
from gpufeat.learn.selectors import FISHER_CUT
from gpufeat.report.charts import calibration_chart, fisher_chart, roc_chart
from gpufeat.report.thumbnails import thumbnail
from gpufeat.settings import Settings
from gpufeat.study.evaluation import Evaluation
from gpufeat.study.metrics import TITLES

FILES = ("report.html", "metrics.json", "predictions.csv")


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
    """Write report.html, metrics.json and predictions.csv.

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
    folder = user_path(folder)
    check_folder(folder, overwrite)
    page, metrics, predictions = (Path(folder, name) for name in FILES)
    texts = {metrics: json.dumps(evaluation.metrics, indent=2), page: _page(evaluation.metrics)}
    write_table(evaluation.predictions, predictions)
    for path, text in texts.items():
        with replacing(path) as partial:
            partial.write_text(text, encoding="utf-8", errors="backslashreplace")
    return page


def _page(metrics: dict[str, Any]) -> str:
    """Drawn from metrics.json alone, and the images that it names."""
    features = _features(metrics)
    by_family = features.groupby("family", sort=False)["fisher"]
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["count"] = lambda number: f"{number:,.1f}".removesuffix(".0")
    template = files("gpufeat.report").joinpath("evaluation.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        metrics,
        titles=TITLES,
        fisher_cut=FISHER_CUT,
        classifiers=CLASSIFIERS,
        described=Method.from_dict(metrics["method"]).describe(),
        roc=roc_chart(metrics["roc"], metrics["figures"]),
        calibration=calibration_chart(metrics["calibration"]),
        fisher=fisher_chart({str(name): scores.to_numpy() for name, scores in by_family}),
        features=features.sort_values(["share", "fisher"], ascending=False).to_dict("records"),
        thumbnail=thumbnail,
        commands=_commands(metrics["arguments"], Settings.from_dict(metrics["settings"])),
    )


def _features(metrics: dict[str, Any]) -> pd.DataFrame:
    meanings = {name: text for family in FAMILIES.values() for name, text in family.columns.items()}
    names = list(metrics["fisher"])
    return pd.DataFrame(
        {
            "name": names,
            "family": [next(f for f in FAMILIES if name.startswith(f"{f}_")) for name in names],
            "meaning": [meanings.get(name, "") for name in names],
            "fisher": metrics["fisher"].values(),
            "share": [metrics["selected"].get(name, 0.0) for name in names],
        }
    )


def _commands(arguments: dict[str, Any], settings: Settings) -> list[str]:
    extraction = {name.replace("_", "-"): value for name, value in settings.keywords().items()}
    extraction |= {
        "features": None if settings.has_whole_recipe else ",".join(settings.families),
        "no-clean": not extraction.pop("clean"),
        "masks": settings.given_masks and "MASKS",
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
