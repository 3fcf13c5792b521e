"""Files with one id and the same bytes. Each has a row of its own, but only one is computed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gpufeat.io.ids import canonical_id
from gpufeat.io.parallel import on_readers
from gpufeat.io.sources import Source
from gpufeat.run.loading import hash_of
from gpufeat.run.rows import digest, source_stamp


class Copies(NamedTuple):
    originals: dict[int, int]  # by each copy's index, that of the first file like it
    receipts: list[int]  # digests of each pair's stamps, with which a rerun need not read it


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
    """Group the files that share an id and a size, since only they can be copies."""
    sizes, groups = Counter([image.size for image in images]), defaultdict(list)
    keys = {
        index: hash((canonical_id(image.id), image.size))
        for index, image in enumerate(images)
        if sizes[image.size] > 1
    }
    counts = Counter(keys.values())
    for index, key in keys.items():
        if counts[key] > 1:
            groups[key].append(index)
    return groups.values()
