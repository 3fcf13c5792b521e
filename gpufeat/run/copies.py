"""Files with one id and the same bytes. Each has a row of its own, but only one is computed."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from gpufeat.io.ids import canonical_id
from gpufeat.io.sources import Source
from gpufeat.io.tables import PART_ROWS
from gpufeat.run.loading import as_row_of, hash_of, on_readers
from gpufeat.run.rows import Block, Item, Row, digest, source_stamp

_HELD_BYTES = 2**25  # of the rows that wait for their copies; more go to disk


class Copies(NamedTuple):
    originals: dict[int, int]  # by each copy's index, that of the first file like it
    receipts: list[int]  # they spare a rerun the comparison, while the files are untouched


def find_copies(images: Sequence[Source], known: Collection[int] = ()) -> Copies:
    def receipt(first: int, copy: int) -> int:
        return digest(source_stamp(images[first]), source_stamp(images[copy]))

    originals: dict[int, int] = {}
    doubtful = []
    for first, *others in _lookalikes(images):
        originals |= {index: first for index in others if receipt(first, index) in known}
        if unknown := [index for index in others if index not in originals]:
            doubtful += [first, *unknown]
    firsts: dict[tuple[str, str], int] = {}
    hashes = on_readers(hash_of, [images[index] for index in doubtful])
    for index, hashed in zip(doubtful, hashes, strict=True):
        key = (canonical_id(images[index].id), hashed or images[index].path)
        if firsts.setdefault(key, index) != index:
            originals[index] = firsts[key]
    return Copies(originals, [receipt(first, index) for index, first in originals.items()])


def _lookalikes(images: Sequence[Source]) -> Iterable[list[int]]:
    """Groups with one id and one size: no other file needs to be read."""
    keys = [digest(canonical_id(image.id), str(image.size)) for image in images]
    counts = Counter(keys)
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        if counts[key] > 1:
            groups[key].append(index)
    return groups.values()


class Work:
    """The items that need a row, parted into those to compute and their copies."""

    def __init__(self, items: Sequence[Item], originals: Mapping[int, int], wanted: Iterable[int]):
        self._items, self._wanted = items, list(wanted)
        self._computed_for: dict[int, int] = {}
        self.to_compute: list[Item] = []
        shared = set(originals.values())
        firsts: dict[object, int] = {}
        for index in self._wanted:
            first = index
            if (original := originals.get(index, index)) in shared:
                first = firsts.setdefault((original, items[index].mask), index)
            if first == index:
                self.to_compute.append(items[index])
            else:
                self._computed_for[index] = first
        self.copies = len(self._computed_for)

    def with_copies(self, computed: Iterable[Block[Row]]) -> Iterator[Block[Row]]:
        """A row for each wanted item, in order, from the blocks of `to_compute`."""
        if not self.copies:
            yield from computed
            return
        awaited = set(self._computed_for.values())
        offsets: dict[int, int] = {}
        lines = (line for block in computed for line in zip(block.rows, block.values, strict=True))
        with SpooledTemporaryFile(_HELD_BYTES) as held:

            def line_of(index: int) -> tuple[Row, np.ndarray]:
                if index in self._computed_for:
                    held.seek(offsets[self._computed_for[index]])
                    row, values = pickle.load(held)
                    return as_row_of(self._items[index], row), values
                line = next(lines)
                if index in awaited:
                    offsets[index] = held.seek(0, SEEK_END)
                    pickle.dump(line, held)
                return line

            for start in range(0, len(self._wanted), PART_ROWS):
                rows, values = zip(
                    *map(line_of, self._wanted[start : start + PART_ROWS]), strict=True
                )
                yield Block(list(rows), np.array(values))
            next(lines, None)  # lets the runner finish
