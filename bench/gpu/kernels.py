"""One batch of files on one lane: each kernel's time, beside the time to move its bytes once."""

import time
from collections import Counter, defaultdict
from itertools import cycle, islice

import numpy as np

from bench.gpu.setup import JOBS
from gpufeat.backends.cuda.backend import CudaBackend
from gpufeat.io.sources import Source
from gpufeat.run.engine import Engine
from gpufeat.run.feeding import Feeder
from gpufeat.run.rows import Item

# The calls that give the card work, beside `run`, by their stage.
STAGE_OF = {
    **dict.fromkeys(("send", "to_device", "download"), "transfers"),
    **dict.fromkeys(("erosion", "dilation", "median"), "cuCIM"),
    **dict.fromkeys(("elementwise", "zeros", "concatenate", "ascontiguousarray"), "CuPy"),
    **dict.fromkeys(("max", "copy"), "CuPy"),
}


class HostEvent:
    """Stands in for CUDA's events on the emulator."""

    def record(self):
        self.at = time.perf_counter()


class Watched:
    """A device, or its `xp`, that puts each call between two events."""

    def __init__(self, inner, new_event, calls):
        self._inner, self._new_event, self._calls, self._last_arrays = inner, new_event, calls, {}

    def __getattr__(self, name):
        found = getattr(self._inner, name)
        if name == "xp":
            return Watched(found, self._new_event, self._calls)
        if name != "run" and name not in STAGE_OF:
            return found

        def call(*arguments, **options):
            start, stop = self._new_event(), self._new_event()
            start.record()
            result = found(*arguments, **options)
            stop.record()
            kernel = arguments[0]
            key = (kernel.file, kernel.name) if name == "run" else (STAGE_OF[name], name)
            moved = arguments[:1] if key[0] == "transfers" else [*arguments, result]
            self._calls.append((key, self._fresh_bytes(key, moved), start, stop))
            return result

        return call

    def _fresh_bytes(self, key, values):
        """A kernel that takes a batch in parts is handed the whole buffer each time."""
        flat = [a for each in values for a in (each if isinstance(each, list | tuple) else [each])]
        arrays = [each for each in flat if hasattr(each, "flags") and not isinstance(each, type)]
        before, self._last_arrays[key] = self._last_arrays.get(key, ()), arrays
        fresh = [a for a in arrays if "." not in key[0] or not any(a is old for old in before)]
        return sum(array.size * array.dtype.itemsize for array in fresh)


def _timed(setup, work):
    """The stage and name, bytes and microseconds of each call that `work` makes on a backend."""
    device, calls = setup.backend().device, []
    cuda = None if setup.emulate else device.xp.cuda
    backend = CudaBackend(Watched(device, cuda.Event if cuda else HostEvent, calls))
    for _ in range(2):  # the first turn compiles, and takes memory
        calls.clear()
        work(backend)
    device.release()  # which waits for the card
    elapsed = cuda.get_elapsed_time if cuda else lambda start, stop: 1e3 * (stop.at - start.at)
    return [(key, size, 1e3 * elapsed(*events)) for key, size, *events in calls]


def profile(setup):
    def copy_in_and_within(backend):
        with backend.lane():
            pinned = backend.device.budget.empty(setup.scale(2**28, 2**17))
            backend.device.send(block := backend.xp.empty(pinned.shape, np.uint8), pinned)
            backend.xp.copy(block)

    bus, card = (size / us for _, size, us in _timed(setup, copy_in_and_within))
    speeds = {"card": card, "bus": bus}
    jobs = {f"{kind} {recipe}": _job(setup, kind, recipe, speeds) for kind, recipe in JOBS}
    return {"bytes_per_us": speeds, "jobs": jobs}


def _job(setup, kind, recipe, speeds):
    backend = setup.backend()
    engine, count = Engine(setup.settings(recipe), backend), setup.scale(256, 2)
    items = [Item(Source.of_file(path)) for path in islice(cycle(setup.paths(kind)), count)]
    feeder = Feeder(engine.settings, backend)
    samples = [s for part in feeder.tasks(items, 64, 8) for s in feeder.load(items[part]).samples]
    stages, kernels = defaultdict(Counter), defaultdict(Counter)
    for (stage, name), size, us in _timed(setup, lambda gpu: engine._describe(gpu, samples)):
        floor = size / speeds["bus" if stage == "transfers" else "card"]
        for totals in (stages["all"], stages[stage], kernels[name]):
            totals.update(calls=1, us=us / count, floor_us=floor / count)
    started = time.thread_time()  # waits sleep, so this is the host's own work, with CuPy's calls
    engine._describe(backend, samples)
    host_us = 1e6 * (time.thread_time() - started) / count
    return {"images": count, "host_us": host_us, "stages": stages, "kernels": kernels}
