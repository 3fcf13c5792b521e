"""An evaluation's files: report.html, metrics.json, predictions.csv, charts and image lists."""

import json
from os import PathLike
from pathlib import Path

from gpufeat.cohort.target import in_words
from gpufeat.features import MEANINGS
from gpufeat.io import atomic
from gpufeat.io.outputs import check_folder
from gpufeat.io.paths import user_path
from gpufeat.io.tables import write_table
from gpufeat.learn import figures
from gpufeat.learn.selectors import FISHER_CUT
from gpufeat.report import charts
from gpufeat.report.commands import LISTS, reproduction
from gpufeat.report.pages import render
from gpufeat.report.thumbnails import thumbnail
from gpufeat.study import details
from gpufeat.study.findings import TRAINED_ON, aim_of
from gpufeat.study.image_rows import left_out, other_predictions
from gpufeat.study.methods_text import design_sentences, methods_paragraph
from gpufeat.study.result import Evaluation
from gpufeat.study.shortcuts import CLUE_TITLES

_CHARTS = "flow", "roc", "calibration", "decision", "outcome", "confusion", "importance", "fisher"
_TABLES = "predictions.csv", "other_predictions.csv", "left_out.csv"
FILES = "report.html", "metrics.json", *_TABLES, LISTS, *(f"figures/{n}.svg" for n in _CHARTS)
_CALLED_BY_THE_PAGE = aim_of, design_sentences, in_words, methods_paragraph, thumbnail
_FOR_THE_PAGE = {
    **{call.__name__: call for call in _CALLED_BY_THE_PAGE},
    "details": details,
    "shown": figures,
    "trained_on": TRAINED_ON,
    "fisher_cut": FISHER_CUT,
    "clues": CLUE_TITLES,
    "meanings": MEANINGS,
}


def write_report(
    evaluation: Evaluation, folder: str | PathLike[str], overwrite: bool = False
) -> Path:
    """Write report.html, metrics.json, the CSV files and figures/, or after an error nothing.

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
    folder, found = user_path(folder), evaluation.findings
    inputs = [Path(file["path"]) for file in found.files]
    check_folder(folder, FILES, overwrite, inputs)
    drawn, (commands, lists) = charts.charts_of(found), reproduction(found, folder.absolute())
    flow = render("evaluation_flow.svg", _FOR_THE_PAGE, found=found)
    drawn["flow"] = flow.encode(errors="replace")
    page = render("evaluation.html", _FOR_THE_PAGE, found=found, charts=drawn, commands=commands)
    texts = {"report.html": page, "metrics.json": json.dumps(evaluation.metrics, indent=2), **lists}
    texts |= {f"figures/{name}.svg": svg.decode() for name, svg in drawn.items()}
    with atomic.replacing_folder(folder, FILES, inputs) as draft:
        write_table(evaluation.predictions, draft / "predictions.csv")
        write_table(left_out(found), draft / "left_out.csv")
        if found.others or found.shortcuts.scores:
            others = other_predictions(found, evaluation.predictions)
            write_table(others, draft / "other_predictions.csv")
        (draft / "figures").mkdir()
        for name, text in texts.items():
            (draft / name).write_text(text, encoding="utf-8", errors="backslashreplace")
    return folder / "report.html"
