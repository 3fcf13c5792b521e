"""One batch of files on one lane: each kernel's time, beside the time to move its bytes once."""

import time
from collections import Counter
from itertools import cycle, islice

import numpy as np

from bench.gpu.setup import JOBS
from gpufeat.io.sources import Source
from gpufeat.run.feeding import Feeder
from gpufeat.run.rows import Item

TRANSFERS = ("send", "to_device", "download")
FILTERS = ("erosion", "dilation", "median")


class HostClock:
    """Stands in for CUDA's events on the emulator."""

    Event = staticmethod(lambda: HostClock())

    def record(self):
        self.at = time.perf_counter()

    @staticmethod
    def get_elapsed_time(start, stop):
        return 1e3 * (stop.at - start.at)


class Watched:
    """A device that puts its calls between events. CuPy's elementwise operations pass it by."""

    def __init__(self, device, clock):
        self._device, self._clock = device, clock
        self._calls, self._last_operands = [], {}

    def __getattr__(self, name):
        found = getattr(self._device, name)
        if name not in ("run", *TRANSFERS, *FILTERS):
            return found

        def call(*arguments):
            if name == "run":
                kernel, _, operands = arguments
                return self.timed(kernel.file, kernel.name, operands, found, *arguments)
            if name in FILTERS:
                return self.timed("cuCIM", name, [arguments[0]] * 2, found, *arguments)
            return self.timed("transfers", name, arguments[:1], found, *arguments)

        return call

    def timed(self, stage, name, operands, function, *arguments):
        # A kernel that takes a batch in parts is handed the whole buffer each time.
        before, self._last_operands[name] = self._last_operands.get(name, ()), operands
        fresh = [each for each in operands if not any(each is old for old in before)]
        start, stop = self._clock.Event(), self._clock.Event()
        start.record()
        result = function(*arguments)
        stop.record()
        self._calls.append(
            (stage, name, sum(a.size * a.dtype.itemsize for a in fresh), start, stop)
        )
        return result

    def take_calls(self):
        """The stage, name, bytes and microseconds of each since the last time."""
        self.current.wait()
        calls, self._calls, self._last_operands = self._calls, [], {}
        return [(*call[:3], 1e3 * self._clock.get_elapsed_time(*call[3:])) for call in calls]


def profile(setup):
    backend = setup.backend()
    device = Watched(backend.device, HostClock if setup.emulate else backend.xp.cuda)
    speeds = _bytes_per_us(setup, device)
    jobs = {f"{kind} {recipe}": _job(setup, kind, recipe, speeds) for kind, recipe in JOBS}
    return {"bytes_per_us": speeds, "jobs": jobs}


def _bytes_per_us(setup, device):
    """Of a copy within the card, counting what it reads and writes, and of one over the bus."""
    with device.lane():
        pinned = device.pinned(setup.scale(2**29, 2**17))
        block = device.xp.empty(pinned.shape, np.uint8)
        for _ in range(2):
            device.take_calls()
            device.send(block, pinned)
            device.timed("", "copy", [block, block], block.copy)
        bus, card = (size / us for _, _, size, us in device.take_calls())
    return {"card": card, "bus": bus}


def _job(setup, kind, recipe, speeds):
    engine = setup.engine(recipe)
    backend = engine.backend
    count = setup.scale(min(512, backend.batch_pixels // (600 * 450)), 2)
    items = [Item(Source.of_file(path)) for path in islice(cycle(setup.paths(kind)), count)]
    feeder = Feeder(engine.settings, backend)

    def host_us():
        """Waits sleep, so the thread's time is the host's own work, CuPy's calls included."""
        started = time.thread_time()
        samples = [sample for at in range(0, count, 8) for _, sample in feeder(items[at : at + 8])]
        loaded = time.thread_time()
        engine._describe(backend, samples)
        times = {"loading": loaded - started, "describing": time.thread_time() - loaded}
        return {name: 1e6 * seconds / count for name, seconds in times.items()}

    host_us()
    host = host_us()
    device = Watched(backend.device, HostClock if setup.emulate else backend.xp.cuda)
    backend.device, backend.to_device = device, device.to_device
    host_us()
    with backend.lane():
        calls = device.take_calls()
    took, floor, number = Counter(), Counter(), Counter()
    for stage, name, size, us in calls:
        number[stage, name] += 1
        took[stage, name] += us / count
        floor[stage, name] += size / speeds["bus" if stage == "transfers" else "card"] / count
    kernels = [
        {"stage": key[0], "name": key[1], "calls": number[key], "us": us, "floor_us": floor[key]}
        for key, us in took.most_common()
    ]
    return {"images": count, "host_us": host, "kernels": kernels}
