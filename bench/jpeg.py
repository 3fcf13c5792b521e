"""Decode and scale a folder by the kernels and by the host's library, and compare every pixel.

python -m bench.jpeg FOLDER [--emulate]
python -m bench.jpeg --damaged 20000 [--emulate]
The second makes damaged files itself. Emulated, it runs them under the bounds and race checks.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from gpufeat.backends.choice import choose_backend
from gpufeat.io.deferred import Encoded
from gpufeat.io.find import find_images
from gpufeat.run.feeding import Feeder
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import Settings

KERNEL_FILES = {"jpeg_stream.cu", "jpeg_blocks.cu", "resize.cu"}


def compare(files, backend, size=600):
    """How many files each decoder has the last word on, and on how many the two differ."""
    settings, everything, counts = Settings.of(size=size), list(map(Item, files)), Counter()
    feeder = Feeder(settings, backend)
    for items in (everything[task] for task in feeder.tasks(everything, 64, 8)):
        rows, samples = feeder.load(items)
        with backend.lane():
            images = [sample.pixels for sample in samples if sample]
            rgb = backend.upload(images) if images else None
            pixels = iter(rgb.layout.views(backend.to_host(rgb.data).T) if rgb else ())
        for item, row, sample in zip(items, rows, samples, strict=True):
            ours = sample and next(pixels)
            if not (sample and isinstance(sample.pixels, Encoded)) or sample.pixels.irregular:
                counts["host"] += 1
                continue
            counts["device"] += 1
            expected_row, expected = load_item(item, settings)
            if row.item() != expected_row or not np.array_equal(ours, expected.pixels):
                counts["different"] += 1
                print(f"differs: {row.path} {expected_row.error or ''}")
    return counts


def compare_damaged(seeds, backend, folder):
    """A file is named for its seed. Most keep their size, and the rest shrink or grow."""
    from tests.jpeg_files import damaged

    for seed in seeds:
        (folder / f"{seed}.jpg").write_bytes(damaged(np.random.default_rng(seed)))
    files = find_images([folder]).images
    shares = {0: files[::4] + files[1::4], 24: files[2::4], 45: files[3::4]}
    return sum((compare(share, backend, size) for size, share in shares.items()), Counter())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", nargs="?", help="or a ZIP, or a list of paths")
    source.add_argument("--damaged", type=int, metavar="N", help="make N damaged files")
    parser.add_argument("--size", type=int, default=600, help="as for extract")
    parser.add_argument("--emulate", action="store_true", help="run the kernels without a GPU")
    options = parser.parse_args()
    if options.emulate:
        from tests.emulator.device import emulated_backend

        backend = emulated_backend(checked=KERNEL_FILES if options.damaged else ())
    else:
        backend = choose_backend("cuda")[0]
    if options.folder:
        counts = compare(find_images([options.folder]).images, backend, options.size)
    else:
        with tempfile.TemporaryDirectory() as folder:
            counts = compare_damaged(range(options.damaged), backend, Path(folder))
    print(f"device {counts['device']}, host {counts['host']}, different {counts['different']}")
    return int(counts["different"] > 0)


if __name__ == "__main__":
    sys.exit(main())
