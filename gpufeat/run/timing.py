"""Timing the engine on images in memory, for `gpufeat bench` and the scripts in bench/."""

import time
from collections.abc import Sequence

import numpy as np

from gpufeat.features.family import Floats
from gpufeat.run.engine import Engine, Sample


def describe_all(engine: Engine, samples: Sequence[Sample]) -> Floats:
    chunks = engine.stream(samples, lambda sample: (None, sample))
    return np.vstack([chunk.values for chunk in chunks])


def images_per_second(engine: Engine, samples: Sequence[Sample], seconds: float = 2) -> float:
    """The steady rate on all of the engine's threads: the samples repeat until a run is long."""
    describe_all(engine, samples)
    work = list(samples)
    while True:
        started = time.perf_counter()
        describe_all(engine, work)
        elapsed = time.perf_counter() - started
        if elapsed >= seconds:
            return len(work) / elapsed
        work *= min(int(1.3 * seconds / elapsed) + 1, 16)


def stage_seconds(engine: Engine, samples: Sequence[Sample]) -> dict[str, float]:
    """Seconds an image for each stage of one batch on one thread; the best of three runs."""
    best: dict[str, float] = {}
    backend = engine.backend
    for _ in range(3):
        with backend.lane():
            started = time.perf_counter()
            for stage, _ in engine.stages(samples):
                backend.to_host(backend.to_device(np.zeros(1, np.uint8)))  # waits for the device
                now = time.perf_counter()
                best[stage] = min(best.get(stage, np.inf), (now - started) / len(samples))
                started = now
    return best
