"""Public images as the segmenter sees them: cleaned thumbnails, each with its field and outline."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.stack import THUMBNAIL
from gpufeat.prepare.doubt import doubts
from gpufeat.prepare.frame import find_frames
from gpufeat.prepare.scene import Sample, prepare
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.settings import Settings
from training.segmenter.parts import sorted_items

BATCH = 8


class Examples(NamedTuple):
    ids: NDArray[np.str_]
    pixels: NDArray[np.uint8]  # (n, T, T, 3)
    fields: NDArray[np.int16]  # (n, 2, T), as `Fields.spans`
    masks: NDArray[np.uint8]  # (n, T, T): the expert's, or else the contrast segmenter's; 0 to 255
    doubts: NDArray[np.float64]  # of the contrast segmenter's outline

    def take(self, rows: NDArray) -> "Examples":
        return Examples(*(column[rows] for column in self))


def derm7pt_training_images(release: Path) -> list[Path]:
    """The metadata does not always spell a path in the disk's letter case."""
    rows = pd.read_csv(release / "meta/train_indexes.csv")["indexes"]
    wanted = set(pd.read_csv(release / "meta/meta.csv")["derm"][rows].str.lower())
    folder = release / "images"
    return [p for p in folder.glob("*/*") if p.relative_to(folder).as_posix().lower() in wanted]


def load_examples(images: Sequence[Path], masks: Path | None, cache: Path) -> Examples:
    if not cache.exists():
        items = sorted_items(images, masks)
        parts = [_examples(items[at : at + BATCH]) for at in range(0, len(items), BATCH)]
        np.savez(cache, *map(np.concatenate, zip(*parts, strict=True)))
    with np.load(cache) as stored:
        return Examples(*stored.values())


def _examples(items: Sequence[Item]) -> Examples:
    # This recipe cleans as `full` does, but leaves the frame unpainted, as the segmenter sees it.
    backend, settings = CpuBackend(), Settings.of("kruk2015", fast_decode=True)
    loaded = [(row.id, sample) for row, sample in (load_item(i, settings) for i in items) if sample]
    scene = prepare(backend, settings, [Sample(sample.pixels) for _, sample in loaded], True)
    sizes = scene.rgb.layout.sizes
    windows, fields = find_frames(backend, scene.thumbnails, sizes).fields.close_up(sizes)
    masks = []
    for (_, sample), found, window in zip(loaded, scene.lesions.on_host(), windows, strict=True):
        top, left, height, width = window
        mask = (found if sample.mask is None else sample.mask)[top:, left:][:height, :width]
        levels = mask.astype(np.uint8) * 255
        masks.append(cv2.resize(levels, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA))
    pixels = np.ascontiguousarray(np.moveaxis(backend.thumbnails(scene.rgb, windows), 0, -1))
    ids = np.array([name for name, _ in loaded])
    return Examples(ids, pixels, fields.spans, np.stack(masks), doubts(scene.lesions.signs))
