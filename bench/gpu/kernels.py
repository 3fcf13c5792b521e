"""Each kernel's time on the card, beside the time to move its arguments' bytes once."""

import time
from collections import Counter

import numpy as np

from gpufeat.diagnostics.timing import stage_seconds
from gpufeat.features.family import describe


class HostClock:
    """Stands in for CUDA's events on the emulator."""

    Event = staticmethod(lambda: HostClock())

    def record(self):
        self.at = time.perf_counter()

    @staticmethod
    def get_elapsed_time(start, stop):
        return 1e3 * (stop.at - start.at)


def profile(setup):
    samples = setup.samples(setup.scale(290, 2))
    return {recipe: _profile(setup, recipe, samples) for recipe in ("kruk2015", "full")}


def _profile(setup, recipe, samples):
    engine = setup.engine(recipe)
    stages = stage_seconds(engine, samples)
    device = engine.backend.device
    clock, calls = setup.scale(None, HostClock) or device.xp.cuda, []

    def timed(function, name=None):
        def call(*arguments):
            start, stop = clock.Event(), clock.Event()
            start.record()
            result = function(*arguments)
            stop.record()
            operands = [arguments[0], result] if name else arguments[2]
            size = sum(operand.size * operand.dtype.itemsize for operand in operands)
            calls.append((name or arguments[0].name, start, stop, size))
            return result

        return call

    device.run = timed(device.run)
    for name in ("erosion", "dilation", "median"):
        setattr(device, name, timed(getattr(device, name), f"cuCIM {name}"))
    with device.lane():
        describe(engine.prepare(samples), engine.families.values())
        block = device.xp.empty(setup.scale(2**27, 2**17), np.int64)
        for _ in range(2):
            timed(lambda array: array.copy(), "copy")(block)
    *calls, _, (_, start, stop, copied) = calls
    bytes_per_ms = copied / clock.get_elapsed_time(start, stop)
    took, floor = Counter(), Counter()
    for name, start, stop, size in calls:
        took[name] += 1e3 * clock.get_elapsed_time(start, stop) / len(samples)
        floor[name] += 1e3 * size / bytes_per_ms / len(samples)
    return {
        "copy_tb_per_s": bytes_per_ms / 1e9,
        "stage_us": {stage: 1e6 * seconds for stage, seconds in stages.items()},
        "kernel_us": {name: [us, floor[name]] for name, us in took.most_common()},
    }
