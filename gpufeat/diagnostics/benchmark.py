"""What `gpufeat bench` measures."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import numpy as np

from gpufeat.diagnostics.timing import describe_all, images_per_second, stage_seconds, steady_rate
from gpufeat.errors import GpufeatError
from gpufeat.learn.classifiers import CLASSIFIERS
from gpufeat.learn.libraries import Library, why_not_cuml
from gpufeat.learn.training_set import TrainingSet
from gpufeat.learn.weights import archive_weights
from gpufeat.run.engine import Engine
from gpufeat.run.items import find_items
from gpufeat.run.loading import load_item
from gpufeat.settings import Settings
from gpufeat.synthetic.archive import write_archive

MOST_IMAGES, MOST_PIXELS = 64, 50_000_000


class Timings(NamedTuple):
    device: str
    workers: int
    images: int
    stages: dict[str, float]  # seconds an image
    from_memory: float  # images a second
    from_files: float
    table: bytes


def benchmark(
    inputs: Sequence[Path], settings: Settings, backends: Sequence[str], workers: int | None
) -> list[Timings]:
    """Time each backend on the first readable images, or on synthetic ones if none are given."""
    with TemporaryDirectory() as scratch:
        if not inputs:
            inputs = [write_archive(Path(scratch), 24)[0]]
        items, samples, pixels = [], [], 0
        for item in find_items(inputs, None).items:
            if (sample := load_item(item, settings)[1]) is not None:
                items.append(item)
                samples.append(sample)
                pixels += sample.pixels.size // 3
            if len(items) == MOST_IMAGES or pixels > MOST_PIXELS:
                break
        if not samples:
            raise GpufeatError("None of the images can be read. `gpufeat extract` says why.")
        return [
            Timings(
                engine.device,
                engine.workers,
                len(samples),
                stage_seconds(
                    engine, samples[: engine.backend.batch_pixels * len(samples) // pixels + 1]
                ),
                images_per_second(engine, samples),
                steady_rate(engine.rows, items),
                describe_all(engine, samples).tobytes(),
            )
            for engine in (Engine(settings, backend, workers) for backend in backends)
        ]


def time_classifiers(rows: int = 2000, columns: int = 200) -> dict[tuple[str, str], float]:
    """Seconds for one fit on random numbers, by classifier ("svm", "rf") and available library."""
    draw = np.random.default_rng(0)
    labels = (np.arange(rows) % 5 == 0).astype(int)
    scaled = (draw.normal(size=(rows, columns)) + 0.15 * labels[:, None]).astype(np.float32)
    libraries: list[Library] = ["scikit-learn"] if why_not_cuml() else ["scikit-learn", "cuML"]
    seconds = {}
    for name in ("svm", "rf"):
        classifier = CLASSIFIERS[name]
        choice = [classifier.choices[len(classifier.choices) // 2]]
        for library in libraries:
            for count in (20, rows):  # the first fit loads the libraries
                start, known = perf_counter(), labels[:count]
                training = TrainingSet(scaled[:count], known, archive_weights(known), library)
                classifier.fit_all(training, choice)
            seconds[name, str(library)] = perf_counter() - start
    return seconds
