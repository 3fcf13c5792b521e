"""Each segmenter's time for an image on one CPU core, from its thumbnail to its soft mask."""

import argparse
import time
import timeit
from functools import partial
from pathlib import Path

import cv2

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.prepare.frame import find_frames
from gpufeat.prepare.scene import prepare, segment
from gpufeat.run.loading import load_item
from gpufeat.settings import SEGMENTERS, Settings
from training.segmenter.examples import sorted_items

BATCH, BATCHES, ROUNDS = 8, 8, 15  # the engine's batches hold 8 images of 600×450


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    items = sorted_items([parser.parse_args().images])[: BATCH * BATCHES]
    cv2.setNumThreads(0)
    backend, settings, seconds = CpuBackend(), Settings.of(), dict.fromkeys(SEGMENTERS, 0.0)
    for start in range(0, len(items), BATCH):
        samples = [load_item(item, settings)[1] for item in items[start : start + BATCH]]
        scene = prepare(backend, settings, samples, with_lesions=False)
        fields = find_frames(backend, scene.thumbnails, scene.rgb.layout.sizes).fields
        for name in SEGMENTERS:
            work = partial(segment, backend, name, scene.thumbnails, fields)
            seconds[name] += min(
                timeit.repeat(work, timer=time.thread_time, repeat=ROUNDS, number=1)
            )
    for name, total in seconds.items():
        print(f"{name}: {1000 * total / len(items):.2f} ms an image")


if __name__ == "__main__":
    main()
