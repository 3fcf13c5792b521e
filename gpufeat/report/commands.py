"""The commands that repeat a study. They run from any folder, and replace nothing."""

import shlex
from pathlib import Path
from typing import Any

from gpufeat.settings import Settings

_FILE_OPTIONS = ("tables", "labels", "with", "model", "scores", "drop")
_FROM_PYTHON = {"TABLE", "LABELS", "EXTRA", "MODEL", "SCORES"}


def commands(metrics: dict[str, Any]) -> dict[str, list[str]]:
    """By the words that introduce them."""
    options, settings = dict(metrics["arguments"]), Settings.from_dict(metrics["settings"])
    paths = {file["name"]: file["path"] for file in metrics["files"]}
    for name in _FILE_OPTIONS:
        options[name] = [paths.get(value, value) for value in _listed(options.get(name))]
    unsaved = _FROM_PYTHON.intersection(word for name in _FILE_OPTIONS for word in options[name])
    note = f" (first save what Python passed as {', '.join(sorted(unsaved))})" if unsaved else ""
    tables = [file for file in metrics["files"] if "images" in file]
    return {
        f"The study{note}:": [
            _command(["evaluate", *options.pop("tables"), "-o", "REPORT"], options)
        ],
        "Its tables, from the images:": [_extraction(table, settings) for table in tables],
    }


def _extraction(table: dict[str, Any], settings: Settings) -> str:
    options = {name.replace("_", "-"): value for name, value in settings.keywords().items()}
    options |= {
        "features": None if settings.has_whole_recipe else ",".join(settings.families),
        "no-clean": not options.pop("clean"),
        "masks": settings.given_masks and (table["masks"] or "MASKS"),
    }
    output = f"{Path(table['path']).stem}-again.parquet"
    return _command(["extract", *table["images"], "-o", output], options)


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [] if given is None or given is False else [given]


def _command(start: list[str], options: dict[str, Any]) -> str:
    words = ["gpufeat", *start]
    for name, given in options.items():
        for value in _listed(given):
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return shlex.join(words)
