"""Which of a GPU's rows the CPU computes as well."""

from collections.abc import Hashable, Sequence
from threading import Lock
from time import process_time

import numpy as np

from gpufeat.io.deferred import Encoded, Resident
from gpufeat.prepare.scene import Sample

FIRST_ROWS = 8
ROWS_PER_CHECK, MOST_ROWS_PER_CHECK = 1000, 10_000
HOST_SHARE = 0.02  # of the process's CPU time, for the CPU's rows; picking them adds under 1%
_COMPILING_SECONDS = 2  # the slowest check is not charged if it took longer, and so has compiled
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # its multiples spread evenly, however many are taken


class RowSampler:
    """Picks rows of the first batch, of each new kind of image, and then one in a thousand, or
    fewer where that would take more than `HOST_SHARE`.

    A kind counts as seen only when its row has passed, so no row leaves the engine before one of
    its kind has. Lanes that run side by side may therefore each check one.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._kinds: set[Hashable] = set()
        self._first_rows_left = FIRST_ROWS
        self._longest_batch = self._rows_unchecked = self._turns = 0
        self._has_ended = False
        self._started, self._spent, self._slowest = process_time(), 0.0, 0.0

    def pick(self, samples: Sequence[Sample], is_last: bool) -> list[int]:
        """Choose the places to check in a batch that the GPU has described."""
        kinds = {n: kind for n, kind in enumerate(map(kind_of, samples)) if kind}
        if not (usable := list(kinds)):
            return []
        by_kind = dict(zip(kinds.values(), usable, strict=True))
        with self._lock:
            places = {n for kind, n in by_kind.items() if kind not in self._kinds}
            if first := min(self._first_rows_left, len(usable)):
                places.update(usable[round(at)] for at in np.linspace(len(usable) - 1, 0, first))
                self._first_rows_left -= first
            # Offsets and grids are largest at a batch's end.
            if len(samples) > self._longest_batch or (is_last and not self._has_ended):
                places.add(usable[-1])
            self._rows_unchecked += len(usable)
            if self._take_turn():
                share = self._turns * _GOLDEN_RATIO % 1
                places.add(usable[int(share * len(usable)) if self._turns % 4 else -1])
        return sorted(places)

    def passed(
        self, samples: Sequence[Sample], places: list[int], is_last: bool, seconds: float
    ) -> None:
        """Note that these places passed a check that took `seconds` of CPU time."""
        with self._lock:
            self._spent, self._slowest = self._spent + seconds, max(self._slowest, seconds)
            self._kinds.update(kind_of(samples[n]) for n in places)
            self._longest_batch = max(self._longest_batch, len(samples))
            self._has_ended |= is_last

    def _take_turn(self) -> bool:
        if self._rows_unchecked < ROWS_PER_CHECK:
            return False
        charged = self._spent - (self._slowest if self._slowest > _COMPILING_SECONDS else 0)
        affordable = charged <= HOST_SHARE * (process_time() - self._started)
        if not affordable and self._rows_unchecked < MOST_ROWS_PER_CHECK:
            return False
        self._rows_unchecked %= ROWS_PER_CHECK
        self._turns += 1
        return True


def kind_of(sample: Sample) -> tuple[Hashable, ...] | None:
    """Equal for images of a similar size that take the same way onto the device.

    None for a file that the GPU's decoder has left to the host.
    """
    if isinstance(image := sample.pixels, Encoded):
        return None if image.irregular else image.kind
    if isinstance(image, Resident):
        return "resident", *scaled_kind(image.array.shape, image.shape), image.array.shape[2:]
    return "scaled", *scaled_kind(image.shape, image.shape)


def scaled_kind(before: tuple[int, ...], after: tuple[int, ...]) -> tuple[int, int]:
    """The working size to a power of 4, and whether scaling enlarges (1) or shrinks (-1)."""
    direction = (after[:2] > before[:2]) - (after[:2] < before[:2])
    return (after[0] * after[1]).bit_length() // 2, direction
