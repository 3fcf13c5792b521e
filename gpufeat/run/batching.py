"""Forming batches, keeping threads fed, and staying within memory."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain
from time import monotonic
from typing import NamedTuple

from gpufeat.errors import GpufeatError, option
from gpufeat.io.deferred import Encoded
from gpufeat.io.parallel import Room
from gpufeat.prepare.scene import Sample
from gpufeat.run.rows import Rows, joined_rows

FILLING_SECONDS = 1  # slow files go on in small batches, so that little is lost in a crash
LEAST_WEIGHT = 40_000  # thumbnails and counts take memory however small the image is


class Loaded(NamedTuple):
    """Consecutive items that are ready to describe. One that has failed has no sample."""

    rows: Rows
    samples: list[Sample | None]


def weight(sample: Sample | None) -> int:
    """The memory that describing it takes, in pixels."""
    if sample is None:
        return 0
    if isinstance(image := sample.pixels, Encoded):
        return image.weight
    return max(image.shape[0] * image.shape[1], LEAST_WEIGHT)


class MemoryGate:
    """Halves the batch size when memory runs out, and lets it grow back slowly.

    An image that fails by itself is tried once more, with no other batch running.
    """

    def __init__(self, batch_pixels: int) -> None:
        self.batch_pixels = self._planned_pixels = batch_pixels
        self.heaviest = LEAST_WEIGHT  # of the images so far
        self._room = Room(sys.maxsize)

    def run(
        self, work: Callable[[Sequence[int], Sequence[Sample]], None], samples: dict[int, Sample]
    ) -> None:
        """Call `work` on keys and their samples, in as many parts as memory needs."""
        parts = [(list(samples), False)] if samples else []
        while parts:
            keys, alone = parts.pop()
            part = [samples[key] for key in keys]
            try:
                with self._room.taken(self._room.capacity if alone else 1):
                    work(keys, part)
                self.batch_pixels = min(self.batch_pixels * 17 // 16, self._planned_pixels)
            except MemoryError:
                if alone:
                    height, width, _ = part[0].pixels.shape
                    raise GpufeatError(
                        f"One {width}×{height} image does not fit in the free memory. Free some, "
                        f"or use a smaller {option('--size')} or another {option('--backend')}."
                    ) from None
                self.batch_pixels = min(self.batch_pixels, sum(map(weight, part)) // 2)
                half = len(keys) // 2
                parts += [(keys[half:], False), (keys[:half], False)] if half else [(keys, True)]

    def at_once(self, wanted: int, pixels: int) -> int:
        """How many tasks may run: as `wanted`, unless the largest images would pass `pixels`."""
        return min(wanted, max(pixels // self.heaviest, 2))


def batches(parts: Iterable[Loaded], images: int, gate: MemoryGate) -> Iterator[tuple[Loaded, int]]:
    """Yield batches of at most `images` and the gate's pixels, each with its first index."""
    rows: list[Rows] = []
    samples: list[Sample | None] = []
    weights: list[int] = []
    start, due = 0, monotonic() + FILLING_SECONDS
    for part in chain(parts, [None]):
        if part:
            rows, samples = [*rows, part.rows], samples + part.samples
            weights += map(weight, part.samples)
            gate.heaviest = max(gate.heaviest, *weights)
        while samples and (
            not part
            or len(samples) >= images
            or sum(weights) > gate.batch_pixels
            or monotonic() > due
        ):
            count = max(bisect_right(list(accumulate(weights[:images])), gate.batch_pixels), 1)
            whole = joined_rows(rows)
            yield Loaded(whole[:count], samples[:count]), start
            rows, samples, weights = [whole[count:]], samples[count:], weights[count:]
            start, due = start + count, monotonic() + FILLING_SECONDS
