"""Timing the engine on images in memory, for `gpufeat bench` and the scripts in bench/."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from gpufeat.features.family import Floats, describe
from gpufeat.features.fingerprint import fingerprints
from gpufeat.run.engine import Engine, Sample
from gpufeat.run.rows import Block


def _loaded(sample: Sample) -> tuple[None, Sample]:
    return None, sample


def describe_all(engine: Engine, samples: Sequence[Sample]) -> Floats:
    return np.vstack([block.values for block in engine.stream(samples, _loaded)])


def images_per_second(engine: Engine, samples: Sequence[Sample], seconds: float = 2) -> float:
    return steady_rate(partial(engine.stream, load=_loaded), samples, seconds)


def steady_rate[T](
    run: Callable[[Sequence[T]], Iterator[Block]], items: Sequence[T], seconds: float = 2
) -> float:
    """Images a second on all of the engine's threads: the items repeat until a run is long."""
    work, warm = list(items), False
    while True:
        started = time.perf_counter()
        count = sum(len(block.rows) for block in run(work))
        elapsed = time.perf_counter() - started
        if warm and elapsed >= seconds:
            return count / elapsed
        work *= min(int(1.3 * seconds / elapsed) + 1, 16)
        warm = True


def _stages(engine: Engine, samples: Sequence[Sample]) -> Iterator[str]:
    scene = engine.prepare(samples)
    yield "prepare"
    fingerprints(scene).result()
    yield "fingerprint"
    for name, family in engine.families.items():
        describe(scene, [family])
        yield name


def stage_seconds(engine: Engine, samples: Sequence[Sample]) -> dict[str, float]:
    """Seconds an image for each stage of one batch on one thread; the best of three runs."""
    best: dict[str, float] = {}
    backend = engine.backend
    for _ in range(3):
        with backend.lane():
            started = time.perf_counter()
            for stage in _stages(engine, samples):
                backend.to_host(backend.to_device(np.zeros(1, np.uint8)))  # waits for the device
                now = time.perf_counter()
                best[stage] = min(best.get(stage, np.inf), (now - started) / len(samples))
                started = now
    return best
