"""The commands that repeat a study. They run in order from any folder, and replace nothing."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gpufeat.io.paths import user_path
from gpufeat.io.tables import read_notes, read_parts
from gpufeat.settings import VALUES_VERSION, Settings

LISTS = "table-[0-9]*-images.txt"
_FILE_OPTIONS = ("tables", "labels", "with", "model", "scores", "drop", "classes", "decisions")
_FROM_PYTHON = {"TABLE", "LABELS", "EXTRA", "MODEL", "SCORES", "MASKS"}


class Rebuild(NamedTuple):
    """How to extract one table again. A list names its images, since their folder may hold more."""

    list_name: str
    paths: list[str]
    mask_lists: list[str]
    masks: str | None


def command(name: str, *words: object, options: Mapping[str, Any] | None = None) -> str:
    """A line for a POSIX shell. An option's list repeats its flag; None and False leave it out."""
    flags = [
        word
        for flag, given in (options or {}).items()
        for value in _listed(given)
        for word in ([f"--{flag}"] if value is True else [f"--{flag}", value])
    ]
    return shlex.join(map(str, ["gpufeat", name, *words, *flags]))


def rebuilds(metrics: dict[str, Any]) -> list[Rebuild]:
    """One for each table or run of shards. There are none if a table's images are unknown."""
    files = {file["name"]: Path(file["path"]) for file in metrics["files"]}
    runs: dict[object, list[tuple[Path, dict[str, Any]]]] = {}
    for name in metrics["arguments"]["tables"]:
        if name not in files or not files[name].is_file():
            return []
        notes = read_notes(files[name])
        shard = notes["gpufeat"].get("shard")
        run = (shard[1], notes["gpufeat"]["shard_of"]) if shard else name
        runs.setdefault(run, []).append((files[name], notes))
    found = []
    for number, tables in enumerate(runs.values(), 1):
        parts = (part for file, _ in tables for part in read_parts(file, ["path"]))
        paths, notes = [path for part in parts for path in part[0].to_pylist()], tables[0][1]
        if not all(paths):  # arrays
            return []
        listed = sorted(paths) if tables[1:] else paths
        name = f"table-{number}-images.txt"
        found.append(Rebuild(name, listed, notes.get("mask_lists") or [], notes.get("masks")))
    return found


def commands(metrics: dict[str, Any], tables: list[Rebuild], folder: Path) -> dict[str, list[str]]:
    """By the sentences that introduce them. The lists of images are in `folder`."""
    options, settings = dict(metrics["arguments"]), Settings.from_dict(metrics["settings"])
    paths = {file["name"]: file["path"] for file in metrics["files"]}
    for name in _FILE_OPTIONS:
        options[name] = [paths.get(str(user_path(one)), one) for one in _listed(options.get(name))]
    again = [["evaluate", *options.pop("tables"), "-o", "REPORT", *_flags(options)]]
    outputs = [f"table-{number}-again.parquet" for number in range(1, len(tables) + 1)]
    whole = [
        _extraction(table, settings, folder, output)
        for table, output in zip(tables, outputs, strict=True)
    ]
    found = {"This command repeats the study from its tables." + _unsaved(again): again}
    if tables:
        whole.append(["evaluate", *outputs, "-o", "REPORT-FROM-IMAGES", *_flags(options)])
        purpose = "These commands, in this order, rebuild it from the images." + _unsaved(whole)
        if metrics["values_version"] != VALUES_VERSION:
            purpose += " The tables come from another release, so the values will differ a little."
        if metrics["added_columns"]:
            purpose += f" Add your own columns again: {', '.join(metrics['added_columns'])}."
        found[purpose] = whole
    return {
        text: [shlex.join(["gpufeat", *words]) for words in each] for text, each in found.items()
    }


def _unsaved(lines: list[list[str]]) -> str:
    names = ", ".join(sorted(_FROM_PYTHON.intersection(word for line in lines for word in line)))
    return names and f" First save what was passed from Python, and put its path for {names}."


def _extraction(table: Rebuild, settings: Settings, folder: Path, output: str) -> list[str]:
    options = {name.replace("_", "-"): value for name, value in settings.keywords().items()}
    options |= {
        "features": None if settings.has_whole_recipe else ",".join(settings.families),
        "no-clean": not options.pop("clean"),
        "masks": settings.given_masks and not table.mask_lists and (table.masks or "MASKS"),
    }
    inputs = str(folder / table.list_name), *table.mask_lists
    return ["extract", *inputs, "-o", output, *_flags(options)]


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [] if given is None or given is False else [given]


def _flags(options: dict[str, Any]) -> list[str]:
    words = []
    for name, given in options.items():
        for value in _listed(given):
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words
