"""Images in, rows of values out, on either backend."""

import os
import weakref
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gpufeat.backends.choice import choose_backend
from gpufeat.backends.interface import Backend, DeviceBackend
from gpufeat.errors import GpufeatError, whole_number
from gpufeat.features import needs_lesions, table_families
from gpufeat.features.family import describe
from gpufeat.features.fingerprint import fingerprints
from gpufeat.io.deferred import Encoded
from gpufeat.io.large_jpeg import free_buffers
from gpufeat.io.parallel import in_order
from gpufeat.io.read_ahead import reading_ahead
from gpufeat.io.sources import Source
from gpufeat.prepare.scene import Sample, Scene, prepare
from gpufeat.run.batching import Loaded, MemoryGate, batches
from gpufeat.run.cross_check import CrossCheck, Described, DeviceBatch
from gpufeat.run.feeding import Feeder
from gpufeat.run.loading import fetched, load_item
from gpufeat.run.rows import Block, Item, as_rows
from gpufeat.run.runner import Route
from gpufeat.settings import Settings

__all__ = ["Engine", "Sample"]

type Load[T] = Callable[[T], tuple[Any, Sample | None]]
Mask = NDArray[np.bool_]

FEW_THREADS = 4
CORES_PER_SPARE = 8
PIXELS_PER_TASK = 3_000_000  # that the host decodes. A GPU's feeder takes 16 times as many
MOST_BUFFERS_AHEAD = 8
# These bind only on very large images: about 1.5 GB and 4 GB, however many cores there are.
PIXELS_LOADED_AHEAD, PIXELS_DESCRIBED_AT_ONCE = 500_000_000, 160_000_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(workers: int | None) -> int:
    return usable_cores() if workers is None else whole_number(workers, "--workers", 1)


class Engine:
    """Loads and describes images in batches. On a GPU, any block may raise `DeviceFault`."""

    def __init__(
        self,
        settings: Settings,
        backend: str | Backend = "auto",
        workers: int | None = None,
        keep_masks: bool = False,
        *,
        keep_cleaned: bool = False,
        route: Route = Route.DEVICE_DECODING,
        outlines_only: bool = False,
    ) -> None:
        self.settings = settings
        self.workers = worker_count(workers)
        backend = "cpu" if route is Route.CPU else backend
        self.backend, self.notice = (
            choose_backend(backend) if isinstance(backend, str) else (backend, None)
        )
        self.device = self.backend.name
        self.finds_lesions = needs_lesions(settings)
        self.families = {} if outlines_only else table_families(settings)
        self.columns = [name for family in self.families.values() for name in family.columns]
        self._keep_masks = keep_masks and self.finds_lesions
        self._keep_cleaned = keep_cleaned
        self._lanes = min(self.backend.lanes or self.workers, self.workers + 2)
        # Many threads queue for the GIL, and that cost is by the batch.
        crowded = not self.backend.lanes and self.workers > FEW_THREADS
        self._gate = MemoryGate(self.backend.batch_pixels * (2 if crowded else 1))
        self._feeder, self._check = None, None
        if isinstance(gpu := self.backend, DeviceBackend):
            self._feeder = Feeder(settings, gpu) if route is Route.DEVICE_DECODING else None
            self._check = CrossCheck(gpu, self.columns)
        weakref.finalize(self, free_buffers)

    def rows(self, items: Sequence[Item]) -> Generator[Block, None, None]:
        """Yield the table's rows for these items. A GPU decodes and scales those that it can."""
        load, feeder = partial(load_item, settings=self.settings), self._feeder
        try:
            work = fetched(items, feeder.backend.adopt) if feeder else fetched(items)
        except RuntimeError as error:  # as CuPy's errors are
            raise GpufeatError(
                f"The arrays cannot be read from the GPU ({error}). After such an error, CUDA "
                "works again only in a new process."
            ) from error
        files = (file for item in items for file in item[:2] if isinstance(file, Source))
        with reading_ahead(files), closing(self.stream(work, load, as_rows, feeder)) as blocks:
            for block in blocks:
                block.rows.fingerprint = block.fingerprints
                yield block._replace(fingerprints=())

    def stream[T](
        self,
        items: Sequence[T],
        load: Load[T],
        as_array: Callable[[list[Any]], Any] = lambda records: np.fromiter(records, object),
        feeder: Any = None,
    ) -> Generator[Block, None, None]:
        """Load and describe at the same time, in bounded memory. Blocks keep the items' order.

        `load` gives an item's record and its sample, and `as_array` makes a block's rows of those
        records. A `feeder` loads in its place, and leaves it only the files that prove irregular.
        """

        def load_task(task: slice) -> Loaded:
            if feeder:
                with self._guarding(decodes=True):
                    return feeder.load(items[task])
            records, samples = zip(*map(load, items[task]), strict=True)
            return Loaded(as_array(list(records)), list(samples))

        # Few items are spread over all threads; an unscaled image may be huge, so it goes alone.
        fitting = PIXELS_PER_TASK // self.settings.size**2 if self.settings.size else 0
        spread = len(items) // self.workers
        per_task = max(1, min(fitting, 16, spread))
        tasks = [slice(start, start + per_task) for start in range(0, len(items), per_task)]
        tasks_ahead = (4 if self.backend.lanes and per_task > 1 else 2) * self.workers
        if feeder and items:
            tasks = list(feeder.tasks(items, max(1, min(16 * fitting, 128, spread)), per_task))
            per_task = len(items) // len(tasks)
            tasks_ahead = min(tasks_ahead, max(self.workers, MOST_BUFFERS_AHEAD))
        share = max(-(-len(items) // self._lanes), self.backend.least_images)
        per_batch = min(self.backend.batch_images, share)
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
            ahead = partial(self._gate.at_once, tasks_ahead, PIXELS_LOADED_AHEAD // per_task)
            filled = batches(in_order(loaders, load_task, tasks, ahead), per_batch, self._gate)
            ahead = partial(self._gate.at_once, self._lanes + 1, PIXELS_DESCRIBED_AT_ONCE)
            yield from in_order(lanes, lambda pair: self._block(*pair, items, load), filled, ahead)

    @staticmethod
    def _pool(stack: ExitStack, threads: int) -> ThreadPoolExecutor:
        pool = ThreadPoolExecutor(threads, "gpufeat")
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)  # Ctrl-C need not wait
        return pool

    def _block[T](self, batch: Loaded, start: int, items: Sequence[T], load: Load[T]) -> Block:
        records, count = batch.rows, len(batch.rows)
        values, prints = np.full((count, len(self.columns)), np.nan), np.full(count, None)
        masks: list[Mask | None] = [None] * count
        cleaned: list[np.ndarray | None] = [None] * count
        checked: list[int] = []

        def fill(rows: Sequence[int], samples: Sequence[Sample]) -> None:
            work = DeviceBatch(
                samples,
                records=records[rows],
                load=lambda place: load(items[start + rows[place]]),
                is_last=start + count == len(items),
                is_sampled=True,
            )
            try:
                values[rows], prints[rows], *found = self._checked(work, checked.append)
            except MemoryError:
                if len(rows) > 1 or not isinstance(jpeg := samples[0].pixels, Encoded):
                    raise
                jpeg.irregular, found = True, [[], []]  # the host has room for it
            for kept, images in zip((masks, cleaned), found, strict=True):
                for row, image in zip(rows, images, strict=False):
                    kept[row] = image

        samples = {row: sample for row, sample in enumerate(batch.samples) if sample}
        self._gate.run(fill, samples)
        jpegs = {row: s.pixels for row, s in samples.items() if isinstance(s.pixels, Encoded)}
        again = [row for row, jpeg in jpegs.items() if jpeg.irregular]
        for row in again:
            records[row], batch.samples[row] = load(items[start + row])
            values[row], masks[row], cleaned[row], prints[row] = np.nan, None, None, None
        self._gate.run(fill, {row: sample for row in again if (sample := batch.samples[row])})
        return Block(
            records,
            values,
            masks,
            on_device=len(jpegs) - len(again),
            fingerprints=prints.tolist(),
            by_gpu=self._check is not None,
            checked=sum(checked),
            cleaned=cleaned,
        )

    def check(self, samples: Sequence[Sample]) -> None:
        """On a GPU, raises `DeviceFault` unless it gives the CPU's result for every sample."""
        if self._check:
            work = DeviceBatch(samples, [None] * len(samples), lambda n: (None, samples[n]))
            self._checked(work, lambda count: None)

    def _checked(self, work: DeviceBatch, count: Callable[[int], None]) -> Described:
        with self._guarding(decodes=work.is_deferred):
            found = self._describe(self.backend, work.samples)
            if self._check:
                count(self._check.compare(work, found, self._describe))
            return found

    def _guarding(self, decodes: bool) -> AbstractContextManager[None]:
        return self._check.guarding(decodes) if self._check else nullcontext()

    def _describe(self, backend: Backend, samples: Sequence[Sample]) -> Described:
        with backend.lane():
            scene = prepare(backend, self.settings, samples, self.finds_lesions)
            values, prints = np.empty((len(samples), 0)), [""] * len(samples)
            if self.families:
                pending = fingerprints(scene)
                values = describe(scene, self.families.values())
                # One NaN and one zero, so that equal tables are equal in every bit.
                values, prints = np.where(np.isnan(values), np.nan, values + 0.0), pending.result()
            masks = scene.lesions.on_host() if self._keep_masks else []
            cleaned = []
            if self._keep_cleaned:  # copied, since the lane's buffers are used again
                views = scene.rgb.layout.views(backend.to_host(scene.rgb.data).T)
                cleaned = [view.copy() for view in views]
            return Described(values, prints, masks, cleaned)

    def prepare(self, samples: Sequence[Sample]) -> Scene:
        """Clean and segment one batch. Call this within `backend.lane()`."""
        return prepare(self.backend, self.settings, samples, self.finds_lesions)
