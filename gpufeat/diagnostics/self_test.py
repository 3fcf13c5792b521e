"""A quick check that a backend counts rightly on this machine."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from gpufeat.backends.choice import choose_backend
from gpufeat.backends.cuda.sources import all_kernels
from gpufeat.backends.interface import Backend
from gpufeat.diagnostics.sample_files import SIZE, sample_image, write_sample_files
from gpufeat.diagnostics.timing import describe_all
from gpufeat.errors import GpufeatError, option
from gpufeat.io.sources import Source
from gpufeat.run.engine import Engine, Sample
from gpufeat.run.fallback import DeviceFault
from gpufeat.run.rows import InMemory, Item, joined
from gpufeat.settings import RECIPES, SEGMENTERS, Settings

# A light 21×21 square on black: one region, lit at its centre, with a border of 80 pixels.
_KNOWN = {"subregion_above_area": 441, "sfta_2_size": 80, "sfta_2_mean": 200}


def self_test(backend: str | Backend) -> str | None:
    """What is wrong, if anything. A GPU must run every kernel, and give the CPU's rows."""
    try:
        chosen = choose_backend(backend)[0] if isinstance(backend, str) else backend
        problem = _wrong_counts(chosen)
        if chosen.name == "cpu":
            return problem
        problem = problem or _differences(chosen)
    except DeviceFault as fault:
        problem = fault.reason
    except GpufeatError as error:
        return str(error)
    return problem and f"{problem}; use {option('--backend', 'cpu')}, and report this"


def _wrong_counts(backend: Backend) -> str | None:
    square = np.pad(np.full((21, 21, 3), 200, np.uint8), [(9, 9), (15, 15), (0, 0)])
    engine = Engine(Settings.of("kruk2015", clean=False), backend)
    row = dict(zip(engine.columns, describe_all(engine, [Sample(square)])[0], strict=True))
    wrong = [name for name, value in _KNOWN.items() if row[name] != value]
    return f"wrong {', '.join(wrong)} for a drawn square" if wrong else None


def _differences(gpu: Any) -> str | None:
    trials = [Settings.of(recipe, size=SIZE) for recipe in RECIPES]
    untried = [name for name in SEGMENTERS if all(name != trial.segmenter for trial in trials)]
    trials += [Settings.of(features="shape", size=SIZE, segmenter=name) for name in untried]
    with TemporaryDirectory() as scratch:
        paths = write_sample_files(Path(scratch))
        items = [Item(Source.of_file(path)) for path in paths]
        items.append(Item(InMemory("on the device", gpu.xp.asarray(sample_image(1)))))
        for number, settings in enumerate(trials):
            work = items[:2] if number else items  # decoding is the same for all
            ours, cpu = (joined(list(Engine(settings, each).rows(work))) for each in (gpu, "cpu"))
            same_rows = list(map(tuple, ours.rows)) == list(map(tuple, cpu.rows))
            if not same_rows or ours.values.tobytes() != cpu.values.tobytes():
                return f"{settings.recipe} differs from the CPU's table"
            if ours.on_device != sum(path.suffix == ".jpg" for path in paths[: len(work)]):
                return "the JPEG decoder refused an ordinary file"
    missed = sorted(all_kernels().keys() - gpu.launched)
    return f"these kernels did not run: {', '.join(missed)}" if missed else None
