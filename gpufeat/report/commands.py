"""The commands that pages print, and among them those that repeat a study."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpufeat.io.paths import user_path
from gpufeat.io.tables import read_notes, read_parts
from gpufeat.settings import VALUES_VERSION, Settings

if TYPE_CHECKING:
    from gpufeat.study.findings import Findings

LISTS = "table-[0-9]*-images.txt"
_FILE_OPTIONS = ("tables", "labels", "with", "model", "scores", "drop", "classes", "decisions")
_FROM_PYTHON = {"TABLE", "LABELS", "EXTRA", "MODEL", "SCORES", "MASKS"}


def command(*words: object, options: Mapping[str, Any] | None = None) -> str:
    """A line for a POSIX shell. An option's list repeats its flag; None and False leave it out."""
    flags = [
        word
        for flag, given in (options or {}).items()
        for value in _listed(given)
        for word in ([f"--{flag}"] if value is True else [f"--{flag}", value])
    ]
    return shlex.join(map(str, ["gpufeat", *words, *flags]))


def reproduction(found: "Findings", folder: Path) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Commands, by the sentences that introduce them; and files for `folder` that list each table's
    images. The commands run in order from any folder, and replace nothing."""
    options, paths = dict(found.arguments), {file["name"]: file["path"] for file in found.files}
    for name in _FILE_OPTIONS:
        options[name] = [paths.get(str(user_path(one)), one) for one in _listed(options.get(name))]
    tables = options.pop("tables")
    again = [command("evaluate", *tables, "-o", "REPORT", options=options)]
    commands = {f"This command repeats the study from its tables.{_unsaved(again)}": again}
    lists, steps, outputs = {}, [], []
    for number, (images, notes) in enumerate(_extractions(list(map(Path, tables))), 1):
        lists[name := f"table-{number}-images.txt"] = "\n".join([*images, ""])
        outputs.append(f"table-{number}-again.parquet")
        inputs = folder / name, *(notes.get("mask_lists") or ())
        settings = _extract_options(found.cohort.settings, notes)
        steps.append(command("extract", *inputs, "-o", outputs[-1], options=settings))
    if steps:
        steps.append(command("evaluate", *outputs, "-o", "REPORT-FROM-IMAGES", options=options))
        purpose = f"These commands, in this order, rebuild it from the images.{_unsaved(steps)}"
        if found.cohort.description.values_version != VALUES_VERSION:
            purpose += " The tables come from another release, so the values will differ a little."
        if added := ", ".join(map(str, found.cohort.added)):
            purpose += f" Add your own columns again: {added}."
        commands[purpose] = steps
    return commands, lists


def _extractions(tables: list[Path]) -> list[tuple[list[str], dict[str, Any]]]:
    """The images and the notes of each table or run of shards; none if any image is unknown."""
    runs: dict[object, tuple[list[str], dict[str, Any]]] = {}
    for table in tables:
        if not table.is_file():
            return []
        notes = read_notes(table)
        shard = notes["gpufeat"].get("shard")
        run = (shard[1], notes["gpufeat"]["shard_of"]) if shard else table
        images = [path for part in read_parts(table, ["path"]) for path in part[0].to_pylist()]
        if not all(images):  # arrays
            return []
        runs[run] = (
            (sorted(runs[run][0] + images), runs[run][1]) if run in runs else (images, notes)
        )
    return list(runs.values())


def _unsaved(lines: list[str]) -> str:
    names = ", ".join(sorted(_FROM_PYTHON.intersection(shlex.split(" ".join(lines)))))
    return names and f" First save what was passed from Python, and put its path for {names}."


def _extract_options(settings: Settings, notes: dict[str, Any]) -> dict[str, Any]:
    options = {name.replace("_", "-"): value for name, value in settings.keywords().items()}
    needs_masks = settings.given_masks and not notes.get("mask_lists")
    return options | {
        "features": None if settings.has_whole_recipe else ",".join(settings.families),
        "clean": None,
        "no-clean": not settings.clean,
        "masks": (notes.get("masks") or "MASKS") if needs_masks else None,
    }


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [] if given is None or given is False else [given]
