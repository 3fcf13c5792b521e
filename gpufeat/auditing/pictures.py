"""An audit's pictures. A table holds no outline, so each is found again and checked by its row."""

import base64
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd

from gpufeat.auditing.page import FOLDER, PER_FILE, Shown
from gpufeat.cohort.labels.vocabulary import FINGERPRINT
from gpufeat.features import needs_lesions
from gpufeat.io.mask_pairing import pair_masks
from gpufeat.io.sources import Source
from gpufeat.io.walk import locate
from gpufeat.report.thumbnails import as_thumbnail, thumbnail
from gpufeat.run.engine import Engine, Mask, Sample, worker_count
from gpufeat.run.fallback import with_fallback
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item
from gpufeat.run.runner import Job
from gpufeat.settings import BackendName, Settings

_LONG_SIDE = 240
_OUTLINE_UNITS = 1000  # to the picture's width, and to its height


class Picture(NamedTuple):
    shown: Shown
    jpeg: bytes | None
    outline: str = ""  # an SVG path


def write_pictures(
    images: pd.DataFrame,
    folder: Path,
    settings: Settings,
    backend: BackendName,
    workers: int | None,
    progress: Callable[[int, int], None] | None,
) -> list[tuple[Shown, int]]:
    """For each image, what is shown of it, and the number of its picture or -1. Where `given_mask`
    is true, `masks` says where to look for the mask."""

    def attempt(job: Job) -> list[tuple[Shown, int]]:
        results: list[tuple[Shown, int]] = []
        pictures = _drawn(images, job)
        for number, part in enumerate(iter(lambda: list(islice(pictures, PER_FILE)), [])):
            entries = [[base64.b64encode(jpeg or b"").decode(), path] for _, jpeg, path in part]
            text = f"receivePictures({number},{json.dumps(entries)})"
            if any(picture.jpeg for picture in part):
                (folder / FOLDER / f"{number}.js").write_text(text, "ascii")
            for shown, jpeg, _ in part:
                results.append((shown, len(results) if jpeg else -1))
            if progress:
                progress(len(results), len(images))
        return results

    (folder / FOLDER).mkdir()
    return with_fallback(Job(settings, backend, workers), attempt)


def _drawn(images: pd.DataFrame, job: Job) -> Iterator[Picture]:
    if not needs_lesions(job.settings):
        with ThreadPoolExecutor(worker_count(job.workers)) as pool:
            for jpeg in pool.map(_plain, images["path"], images["hash"]):
                yield Picture(Shown.AS_MEASURED if jpeg else Shown.FILE_GONE, jpeg)
        return
    settings = replace(job.settings, families=("shape",))
    # Its area tells an outline that the segmenter found. A given mask may also have been moved or
    # mirrored, which only its fingerprint shows.
    only = not images["given_mask"].any()
    engine = Engine(settings, job.backend, job.workers, True, route=job.route, outlines_only=only)
    items = _items(images)

    def load(work: tuple[Item, str, bool]) -> tuple[bytes | None, Sample | None]:
        item, expected, given = work
        if item.mask is not None or not given:
            row, sample = load_item(item, settings)
            if row.hash != expected:
                return None, None
            if sample:
                return as_thumbnail(sample.pixels, _LONG_SIDE), sample
        assert isinstance(item.image, Source)
        return _plain(item.image.path, expected), None

    rows = images.reindex(columns=["qc_lesion", FINGERPRINT, "given_mask"]).itertuples(index=False)
    work = list(zip(items, images["hash"], images["given_mask"], strict=True))
    with closing(engine.stream(work, load)) as blocks:
        for block in blocks:
            found: Any = block.rows, block.masks, block.fingerprints, rows
            for jpeg, mask, fingerprint, (share, printed, given) in zip(*found, strict=False):
                if mask is None:
                    yield Picture(Shown.MASK_GONE if jpeg else Shown.FILE_GONE, jpeg)
                    continue
                same = abs(np.count_nonzero(mask) - share * mask.size) < 0.5
                same &= not given or fingerprint == printed
                yield Picture(Shown.AS_MEASURED if same else Shown.OTHER_OUTLINE, jpeg, _path(mask))


def _plain(path: str, expected_hash: str) -> bytes | None:
    return thumbnail(path, expected_hash, _LONG_SIDE)


def _items(images: pd.DataFrame) -> list[Item]:
    items = {row: Item(locate(path)) for row, path in images["path"].items()}
    photographs: list[Any] = [item.image for item in items.values()]
    for name, rows in images[images["given_mask"]].groupby("masks").groups.items():
        if (place := Path(name)).exists():
            sources: list[Any] = [items[row].image for row in rows]
            paired = pair_masks(sources, place, photographs)
            items |= zip(rows, map(Item, sources, paired), strict=True)
    return list(items.values())


def _path(mask: Mask) -> str:
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    scale, slack = _OUTLINE_UNITS / np.array(mask.shape[::-1]), max(mask.shape) / (2 * _LONG_SIDE)
    corners = ((cv2.approxPolyDP(line, slack, True)[:, 0] + 0.5) * scale for line in contours)
    return "".join(f"M{' '.join(map(str, xy.round().astype(int).ravel()))}Z" for xy in corners)
