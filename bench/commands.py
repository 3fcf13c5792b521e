"""Every command, on the command line and in Python, as its input grows.

A command's time includes Python's start. A call is timed in this process, after the imports.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import StrEnum
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import pandas as pd

import gpufeat
from bench.console import heads, row, scratch, trials
from bench.inputs import DISTINCT, jpegs, made_up_study, pixels_of, sample, write_files
from bench.timing import COSTS, FailedError, command, seconds
from gpufeat.io.tables import write_table
from tests.container_files import WRITERS, pack

COUNTS = [1, 200]
TRAINED_ON = 500
FLAGS = {"extra": "--with"}
OUTPUTS = {"extract": ".parquet", "split": ".csv", "predict": ".csv", "compare": ".csv"}
CALLS = {
    "predict": lambda model, inputs, **given: gpufeat.load_model(model).predict(inputs, **given),
    "FeatureExtractor": lambda paths, **given: gpufeat.FeatureExtractor(**given).transform(paths),
}


class Way(StrEnum):
    both = "both"
    shell = "shell"
    python = "python"


class Job:
    """A command and its Python call, from one set of arguments. Those that are callable are
    called first, outside the time."""

    def __init__(self, name: str, *arguments: Any, way: Way = Way.both, **keywords: Any) -> None:
        self.name, self.arguments, self.way, self.keywords = name, arguments, way, keywords

    def cells(self, way: Way, output: Path) -> list[str]:
        arguments = [each() if callable(each) else each for each in self.arguments]
        keywords = {key: each() if callable(each) else each for key, each in self.keywords.items()}
        ways, ending, cells = (way, self.way), OUTPUTS.get(self.name, ""), [""] * 4
        if Way.python not in ways:
            cells[:3] = self._in_shell(arguments, keywords, Path(f"{output}-shell{ending}"))
        if Way.shell not in ways:
            cells[3] = self._in_python(arguments, keywords, Path(f"{output}-python{ending}"))
        return cells

    def _in_shell(self, words: list[Any], keywords: dict[str, Any], output: Path) -> list[str]:
        flags = [
            FLAGS.get(key, f"--{key.replace('_', '-')}") + ("" if value is True else f"={value}")
            for key, value in keywords.items()
        ]
        try:
            return command(self.name, *words, *flags, "-o", output).cells()
        except FailedError as failed:
            if "Traceback" in failed.message or failed.status not in (1, 2):
                raise
            print(failed.message, file=sys.stderr)
            first, *others = failed.cost.cells()
            return [f"{first}, {'refused' if failed.status == 2 else 'not all scored'}", *others]

    def _in_python(self, arguments: list[Any], keywords: dict[str, Any], output: Path) -> str:
        function, answers = CALLS.get(self.name) or getattr(gpufeat, self.name), []
        if "output" in inspect.signature(function).parameters:
            keywords = keywords | {"output": output}

        def call() -> None:
            with suppress(gpufeat.GpufeatError):
                answers.append(function(*arguments, **keywords))

        return f"{seconds(call):.2f}{'' if answers else ', refused'}"


def _time(jobs: dict[str, Job], count: int, only: list[str], way: Way, work: Path) -> None:
    if unknown := set(only) - set(jobs):
        sys.exit(f"There is no job {', '.join(unknown)}. Choose among {', '.join(jobs)}.")
    for name, job in jobs.items():
        if name in (only or jobs) and any(cells := job.cells(way, work / name)):
            row(name, count, *cells)


def _once(path: Path, write: Callable[[Path], object]) -> Callable[[], Path]:
    def made() -> Path:
        if not path.exists():
            write(path)
        return path

    return made


def _begin(unit: str, folder: Path, settings: dict[str, Any]) -> tuple[Any, Callable[[], Path]]:
    """A table for made-up ones to resemble, and a model. Making it also fills the compile cache."""
    like = gpufeat.extract([data for _, data in jpegs(DISTINCT, 200)], backend="cpu", **settings)
    for name in gpufeat.__all__:
        getattr(gpufeat, name)

    def train(path: Path) -> None:
        gpufeat.train(*made_up_study(like, TRAINED_ON, 1), folds=2, backend="cpu").save(path)

    heads("Job", unit, *COSTS, "Seconds in Python")
    return like, _once(folder / "model", train)


def _folders(inputs: Path | None, counts: list[int]) -> Iterator[tuple[int, Path, Path]]:
    for count in counts:
        with scratch() as work:
            (folder := (inputs or work).absolute() / str(count)).mkdir(parents=True, exist_ok=True)
            yield count, folder, work


def _image_jobs(
    images: Path, count: int, model: Callable[[], Path], settings: dict[str, Any]
) -> dict[str, Job]:
    def files() -> list[Path]:
        return sorted(images.iterdir())

    def arrays() -> list[Any]:
        return list(islice(cycle(pixels_of(sample(images, DISTINCT), 0)), count))

    def packed(path: Path) -> None:
        pack(path, {file.name: file.read_bytes() for file in files()})

    extract = partial(Job, "extract", **settings)
    table = _once(images.with_name("t.parquet"), lambda path: describe(output=path))
    describe = partial(gpufeat.extract, images, **settings)
    return {
        "extract": extract(images),
        "shard": extract(images, shard="0/8"),
        **{kind: extract(_once(images.with_suffix(f".{kind}"), packed)) for kind in WRITERS},
        "arrays": extract(arrays, way=Way.python),
        "FeatureExtractor": Job("FeatureExtractor", files, way=Way.python, **settings),
        "inspect": Job("inspect", lambda: files()[0], way=Way.shell, **settings),
        "audit": Job("audit", table, backend="cpu"),
        "predict": Job("predict", model, images, backend="cpu"),
        "explain": Job("explain", model, images, backend="cpu"),
    }


def images(
    count: list[int] = COUNTS,
    only: list[str] | None = None,
    way: Way = Way.both,
    source: Path | None = None,
    width: int = 600,
    features: str | None = None,
    size: int = 600,
    inputs: Path | None = None,
) -> None:
    """The commands that take images, which are drawn, or repeat those of --source.

    `shard` is one of eight, and `inspect` takes the first image. The folder --inputs keeps the
    made-up inputs for a later run with the same settings.
    """
    settings = {"size": size} | ({"features": features} if features else {})
    with scratch() as home:
        model = _begin("Images", (inputs or home).absolute(), settings)[1]
        for number, folder, work in _folders(inputs, count):
            write = partial(write_files, files=jpegs(number, width, source))
            files = _once(folder / "images", write)()
            jobs = _image_jobs(files, number, model, settings | {"backend": "cpu"})
            _time(jobs, number, only or [], way, work)


def _write_study(like: Any, rows: int, path: Path) -> None:
    table, labels = made_up_study(like, rows)
    labels.to_csv(path.with_name("labels.csv"), index=False)
    scores = labels[["image_id"]].assign(score=labels["age"].rank(pct=True))
    scores.to_csv(path.with_name("scores.csv"), index=False)
    decisions = {"decision": "drop", "image": labels["image_id"][::20], "value": "blurred"}
    pd.DataFrame(decisions).to_csv(path.with_name("decisions.csv"), index=False)
    write_table(table, path)


def _table_jobs(table: Path, model: Callable[[], Path]) -> dict[str, Job]:
    labels, scores = table.with_name("labels.csv"), table.with_name("scores.csv")

    def write_report(path: Path) -> None:
        with suppress(gpufeat.GpufeatError):  # `compare` then refuses too
            gpufeat.write_report(gpufeat.evaluate(table, labels, scores=scores), path)

    evaluate = partial(Job, "evaluate", table, labels=labels, backend="cpu")
    split = partial(Job, "split", table, labels=labels)
    old_split = _once(table.with_name("s.csv"), lambda to: gpufeat.split(table, labels, output=to))
    report = _once(table.with_name("report"), write_report)
    return {
        "load_dataset": Job("load_dataset", table, labels, way=Way.python),
        "split": split(),
        "split-keep": split(keep=old_split),
        "split-decisions": split(decisions=table.with_name("decisions.csv")),
        "audit": Job("audit", table, labels=labels, pictures=0, backend="cpu"),
        "associate": Job("associate", table, labels=labels, outcome="dx", adjust="age"),
        "evaluate": evaluate(),
        "evaluate-multiclass": evaluate(multiclass=True),
        "evaluate-split": evaluate(split="split"),
        "evaluate-leave-out": evaluate(leave_out="hospital"),
        "evaluate-with": evaluate(extra="age"),
        "evaluate-with-model": evaluate(extra=model),
        "evaluate-outcome": evaluate(outcome="age"),
        "evaluate-model": evaluate(model=model),
        "evaluate-scores": evaluate(scores=scores),
        "compare": Job("compare", report, report),
        "train": Job("train", table, labels=labels, backend="cpu"),
        "predict": Job("predict", model, table, backend="cpu"),
        "explain": Job("explain", model, table, backend="cpu"),
        "calibrate": Job("calibrate", model, table, labels=labels),
    }


def tables(
    count: list[int] = COUNTS,
    only: list[str] | None = None,
    way: Way = Way.both,
    features: str | None = None,
    inputs: Path | None = None,
) -> None:
    """The commands that take a table, which is made up. The model is trained on 500 other rows.

    The folder --inputs keeps the made-up inputs for a later run with the same --features.
    """
    with scratch() as home:
        like, model = _begin("Rows", (inputs or home).absolute(), {"features": features})
        for rows, folder, work in _folders(inputs, count):
            table = _once(folder / "table.parquet", partial(_write_study, like, rows))()
            _time(_table_jobs(table, model), rows, only or [], way, work)


main = trials(images, tables)
