"""Images in, rows of values out, on either backend."""

import os
import weakref
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain, islice
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.choice import choose_backend
from gpufeat.backends.interface import Backend, DeviceBackend
from gpufeat.errors import whole_number
from gpufeat.features import needs_lesions, table_families
from gpufeat.features.family import Floats, describe
from gpufeat.features.fingerprint import fingerprints
from gpufeat.io.deferred import Encoded
from gpufeat.io.large_jpeg import free_buffers
from gpufeat.prepare.scene import Sample, Scene, prepare
from gpufeat.run.batching import MemoryGate, batches, in_order
from gpufeat.run.feeding import Feeder
from gpufeat.run.loading import fetched, load_item
from gpufeat.run.rows import Block, Item, Row
from gpufeat.settings import Settings

__all__ = ["Engine", "Sample"]

T = TypeVar("T")
R = TypeVar("R")
Mask = NDArray[np.bool_]

FEW_THREADS = 4
CORES_PER_SPARE = 8
PIXELS_PER_TASK = 3_000_000
# These bind only on very large images: about 1.5 GB and 4 GB, however many cores there are.
PIXELS_LOADED_AHEAD, PIXELS_DESCRIBED_AT_ONCE = 500_000_000, 160_000_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(workers: int | None) -> int:
    return usable_cores() if workers is None else whole_number(workers, "--workers", 1)


class Engine:
    def __init__(
        self,
        settings: Settings,
        backend: str | Backend = "auto",
        workers: int | None = None,
        keep_masks: bool = False,
    ) -> None:
        self.settings = settings
        self.workers = worker_count(workers)
        self.backend, self.notice = (
            choose_backend(backend) if isinstance(backend, str) else (backend, None)
        )
        self.device = self.backend.name
        self.finds_lesions = needs_lesions(settings)
        self.families = table_families(settings)
        self.columns = [name for family in self.families.values() for name in family.columns]
        self._keep_masks = keep_masks and self.finds_lesions
        self._lanes = min(self.backend.lanes or self.workers, self.workers + 2)
        # Many threads queue for the GIL, and that cost is by the batch.
        crowded = not self.backend.lanes and self.workers > FEW_THREADS
        self._gate = MemoryGate(self.backend.batch_pixels * (2 if crowded else 1))
        self._feeder = (
            Feeder(settings, self.backend) if isinstance(self.backend, DeviceBackend) else None
        )
        weakref.finalize(self, free_buffers)

    def rows(self, items: Sequence[Item]) -> Generator[Block[Row], None, None]:
        """`stream` for files and arrays. A GPU decodes and scales those that it can."""
        load, feeder = partial(load_item, settings=self.settings), self._feeder
        work = fetched(items, feeder.backend.adopt) if feeder else fetched(items)
        with closing(self.stream(work, load, feeder)) as blocks:
            for block in blocks:
                printed = zip(block.rows, block.fingerprints, strict=True)
                rows = [row._replace(fingerprint=text) for row, text in printed]
                notice = feeder.check.notice if feeder else None
                yield block._replace(rows=rows, fingerprints=(), notice=notice)

    def stream(
        self,
        items: Sequence[T],
        load: Callable[[T], tuple[R, Sample | None]],
        feed: Callable[[Sequence[T]], list[tuple[R, Sample | None]]] | None = None,
    ) -> Generator[Block[R], None, None]:
        """Load and describe at the same time, in bounded memory. Blocks keep the items' order.

        `feed` loads in place of `load`, which then gets only the files that prove irregular.
        """
        load_task = feed or (lambda task: list(map(load, task)))
        # Few items are spread over all threads; an unscaled image may be huge, so it goes alone.
        per_task = PIXELS_PER_TASK // self.settings.size**2 if self.settings.size else 1
        per_task = max(1, min(per_task, 16, len(items) // self.workers))
        share = max(-(-len(items) // self._lanes), self.backend.least_images)
        per_batch = min(self.backend.batch_images, share)
        tasks_ahead = (4 if self.backend.lanes and per_task > 1 else 2) * self.workers
        with ExitStack() as stack:
            # The threads are ours to count. OpenCV's own would only compete with them.
            if (theirs := cv2.getNumThreads()) > 1:
                cv2.setNumThreads(0)
                stack.callback(cv2.setNumThreads, theirs)
            if self.backend.lanes:
                # A thread that holds the GIL must never wait for a core, so some cores are spared.
                loaders = self._pool(stack, self.workers - self.workers // CORES_PER_SPARE)
                lanes = self._pool(stack, self._lanes)
            else:
                loaders = lanes = self._pool(stack, self.workers)
            loaded = in_order(
                loaders,
                load_task,
                (items[start : start + per_task] for start in range(0, len(items), per_task)),
                partial(self._gate.at_once, tasks_ahead, PIXELS_LOADED_AHEAD // per_task),
            )
            filled = batches(chain.from_iterable(loaded), per_batch, self._gate)
            ahead = partial(self._gate.at_once, self._lanes + 1, PIXELS_DESCRIBED_AT_ONCE)
            left = iter(items)
            with_items = ((batch, list(islice(left, len(batch)))) for batch in filled)
            yield from in_order(lanes, lambda pair: self._block(*pair, load), with_items, ahead)

    @staticmethod
    def _pool(stack: ExitStack, threads: int) -> ThreadPoolExecutor:
        pool = ThreadPoolExecutor(threads, "gpufeat")
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)  # Ctrl-C need not wait
        return pool

    def _block(
        self,
        batch: list[tuple[R, Sample | None]],
        items: list[T],
        load: Callable[[T], tuple[R, Sample | None]],
    ) -> Block[R]:
        values = np.full((len(batch), len(self.columns)), np.nan)
        masks: list[Mask | None] = [None] * len(batch)
        prints = np.full(len(batch), None)

        def fill(rows: Sequence[int], samples: Sequence[Sample]) -> None:
            try:
                values[rows], prints[rows], found = self._describe(samples)
            except MemoryError:
                if len(rows) > 1 or not isinstance(jpeg := samples[0].pixels, Encoded):
                    raise
                jpeg.irregular, found = True, []  # the host has room for it
            for row, mask in zip(rows, found, strict=False):
                masks[row] = mask

        samples = {row: sample for row, (_, sample) in enumerate(batch) if sample}
        self._gate.run(fill, samples)
        jpegs = {row: s.pixels for row, s in samples.items() if isinstance(s.pixels, Encoded)}
        again = [row for row, jpeg in jpegs.items() if jpeg.irregular]
        for row in again:
            batch[row], values[row], masks[row], prints[row] = load(items[row]), np.nan, None, None
        self._gate.run(fill, {row: sample for row in again if (sample := batch[row][1])})
        records = [record for record, _ in batch]
        return Block(records, values, masks, len(jpegs) - len(again), None, prints.tolist())

    def _describe(self, samples: Sequence[Sample]) -> tuple[Floats, list[str], list[Mask]]:
        with self.backend.lane():
            scene = self.prepare(samples)
            prints = fingerprints(scene)
            values = describe(scene, self.families.values())
            # One NaN and one zero, so that equal tables are equal in every bit.
            values = np.where(np.isnan(values), np.nan, values + 0.0)
            return values, prints.result(), scene.lesions.on_host() if self._keep_masks else []

    def prepare(self, samples: Sequence[Sample]) -> Scene:
        """One batch, inside a lane."""
        return prepare(self.backend, self.settings, samples, self.finds_lesions)
