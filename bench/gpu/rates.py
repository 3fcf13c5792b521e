"""Images a second: from memory, from files, and by batch and image size."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import simplejpeg

from gpufeat.diagnostics.timing import describe_all, images_per_second
from gpufeat.resume.table_file import extract_to_file
from gpufeat.run.engine import Engine, usable_cores
from gpufeat.settings import RECIPES, Settings


def decoded(setup):
    samples, seconds, results = setup.samples(), setup.scale(2.5, 0), {}
    for recipe in RECIPES:
        gpu, cpu = setup.engine(recipe), Engine(Settings.of(recipe), "cpu")
        results[recipe] = {
            "device": gpu.device,
            "cores": cpu.workers,
            "equal": describe_all(gpu, samples).tobytes() == describe_all(cpu, samples).tobytes(),
            "gpu": images_per_second(gpu, samples, seconds),
            "cpu": images_per_second(cpu, samples, seconds),
        }
    return results


def _decode_all(paths):
    for path in paths:
        simplejpeg.decode_jpeg(path.read_bytes())


def files(setup):
    """The whole job: finding, hashing, decoding, describing, checkpoints and the table."""
    count, cores = setup.scale(30_000, 4), usable_cores()
    backend, size = setup.scale("cuda", "cpu"), setup.scale(600, 64)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "images")
        folder.mkdir()
        paths = [folder / f"{number:06}.jpg" for number in range(count)]
        originals = setup.paths()
        for path, original in zip(paths, originals, strict=False):
            path.write_bytes(original.read_bytes())
        for path, first in islice(zip(paths, cycle(paths[: len(originals)])), len(originals), None):
            path.hardlink_to(first)

        started = time.perf_counter()
        with ThreadPoolExecutor(cores) as pool:
            list(pool.map(_decode_all, (paths[k : k + 16] for k in range(0, count, 16))))
        decoding = count / (time.perf_counter() - started)
        results = {"count": count, "decoding": {"whole": decoding, "steady": decoding}}
        for recipe in ("kruk2015", "full"):
            job = partial(extract_to_file, settings=Settings.of(recipe, size=size), backend=backend)
            job(paths[:200], Path(scratch, f"{recipe}-warm.parquet"))
            marks, started = [], time.perf_counter()
            summary = job(
                [folder], Path(scratch, f"{recipe}.parquet"), progress=partial(_mark, marks)
            )
            ended = time.perf_counter()
            assert (summary.computed, summary.failed) == (count, 0)
            # Steady: from the end of the first fifth, when every lane has its memory.
            done, since = max(mark for mark in marks if mark[0] <= count / 5)
            results[recipe] = {
                "whole": count / (ended - started),
                "steady": (count - done) / (ended - since),
            }
    return results


def _mark(marks, done, _total):
    marks.append((done, time.perf_counter()))


def scaling(setup):
    """`full` on both backends: one call on a number of images, and the steady rate by size."""
    gpu, cpu = setup.engine("full"), Engine(Settings.of("full"), "cpu")
    results = {"by_count": {}, "by_size": {}}
    for count in setup.scale((1, 4, 16, 64, 256, 1024), (1, 2)):
        samples = setup.samples(count)
        results["by_count"][count] = [images_per_second(e, samples, 0) for e in (gpu, cpu)]
    for size in setup.scale((200, 600, 1500, 3000, 5656), (40, 64)):
        samples = setup.samples(setup.scale(12 if size > 3000 else 16, 1), size)
        describe_all(gpu, samples)  # so that taking memory is not mistaken for a long run
        results["by_size"][samples[0].pixels.size // 3] = [
            images_per_second(engine, samples, setup.scale(1, 0)) for engine in (gpu, cpu)
        ]
    return results
