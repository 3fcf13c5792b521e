"""The share of the host's CPU time that a long GPU run spends on checking itself.

    python -m bench.gpu.check_cost IMAGES [--rows N] [--emulate]

The first 32 files are repeated. The emulator's own time would hide the check's, so `--emulate`
runs no kernel: a batch gets stored rows after the host has been kept busy for `--host-us` an image.
Reading, hashing, sampling and the CPU's rows are real. Writing the table is left out.
"""

import argparse
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from bench.gpu.setup import Setup
from gpufeat.run.cross_check import CrossCheck, Described
from gpufeat.run.engine import Engine
from gpufeat.run.feeding import Feeder
from gpufeat.run.items import find_items
from gpufeat.run.rows import joined
from gpufeat.settings import Settings


def replace_the_device(engine, items, expected, host_us):
    def key(sample):
        jpeg = sample.pixels
        return jpeg.stop - jpeg.start, jpeg.buffer[jpeg.stop - 64 : jpeg.stop].tobytes()

    fed = Feeder(engine.settings, engine.backend)(items)
    numbers = {key(sample): n for n, (_, sample) in enumerate(fed)}
    describe = engine._describe

    def stored(backend, samples):
        if backend is not engine.backend:
            return describe(backend, samples)
        until = time.thread_time() + 1e-6 * host_us * len(samples)
        rows = [numbers[key(sample)] for sample in samples]
        while time.thread_time() < until:
            pass
        prints = [expected.rows[n].fingerprint for n in rows]
        return Described(expected.values[rows], prints, [], [])

    engine._describe = stored
    engine.backend.pinned = lambda size: np.empty(size, np.uint8)
    CrossCheck._has_wrong_pixels = lambda *_: False


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("images", type=Path, help="a folder of baseline JPEG files")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--emulate", action="store_true")
    parser.add_argument("--host-us", type=float, default=353, help="default: as beside an H100")
    options = parser.parse_args()
    settings, items = Settings.of(), find_items([options.images], None).items[:32]
    expected = joined(list(Engine(settings, "cpu").rows(items)))  # which also compiles
    engine = Engine(settings, Setup({}, options.emulate).backend())
    if options.emulate:
        replace_the_device(engine, items, expected, options.host_us)
    compare, spent = CrossCheck.compare, []

    def timed(*arguments):
        started = time.thread_time()
        count = compare(*arguments)
        spent.append(time.thread_time() - started)
        return count

    CrossCheck.compare = timed
    started = time.process_time()
    checked = sum(block.checked for block in engine.rows(list(islice(cycle(items), options.rows))))
    whole = time.process_time() - started
    print(
        f"rows {options.rows}, checked {checked}, host {1e6 * whole / options.rows:.0f} µs a row, "
        f"check {sum(spent) / whole:.1%}"
    )


if __name__ == "__main__":
    main()
