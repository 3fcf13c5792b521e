"""HDF5 files with one data set of encoded bytes for each image, as ISIC 2024 has it.

A member's place is the offset of its bytes, so reading needs neither h5py nor its one global lock.
Data sets that are chunked or of variable length have no offset, and go through h5py by name.
"""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any

import numpy as np

from gpufeat.errors import GpufeatError
from gpufeat.io import storage
from gpufeat.io.containers.interface import Container, Member, is_image
from gpufeat.io.formats.signatures import SIGNATURE_BYTES
from gpufeat.io.limits import MAX_FILE_BYTES
from gpufeat.io.paths import is_url

_BY_NAME = -1
_BLOCK_BYTES = 2**20
_METADATA_BYTES = 2**20  # HDF5 counts its cache as stored, and takes many times that in memory
_OTHER_LAYOUT = (
    "it holds pixels or many images, and only one encoded image for each data set is read; "
    "read it with h5py, and pass its images to gpufeat.extract"
)


class Hdf5(Container):
    name = "HDF5 file"
    endings = (".h5", ".hdf5")

    def members(self) -> Iterator[Member]:
        stamp = storage.status(self.file).stamp
        layouts, unknown = set(), []
        with storage.open_file(self.file, _BLOCK_BYTES) as raw, _open(self.file, raw) as file:
            for name, found in _data_sets(file["/"].id, "", set()):
                try:
                    member, head, rank = _described(name, stamp, found, file.id, raw)
                except GpufeatError:
                    raise
                except Exception as error:
                    member = Member(name, _BY_NAME, 0, stamp, True, storage.cannot_read(error))
                    head = None
                if head is None:
                    yield member
                    continue
                layout = name.rpartition("/")[0], rank
                if is_image(name, lambda count: head[:count]):  # noqa: B023
                    layouts.add(layout)
                    yield member
                else:
                    unknown.append((member, None if _is_text(head) else layout))
        # Bytes that are stored just as the images beside them are a broken image.
        yield from (member._replace(is_image=layout in layouts) for member, layout in unknown)

    def offset(self, place: int) -> int | None:
        return None if place == _BY_NAME else place

    def _unpack(self, member: Member) -> bytes:
        file = _kept_open(self.file, member.stamp, os.getpid())
        return _contents(file[member.name.encode(errors="surrogateescape")].id)


def _open(path: str, raw: IO[bytes] | None = None) -> Any:
    import h5py

    if is_url(path):
        file = h5py.File(raw or storage.open_file(path, _BLOCK_BYTES), "r")
    else:
        file = h5py.File(path, "r")
    cache = file.id.get_mdc_config()
    cache.min_size = cache.max_size = cache.initial_size = _METADATA_BYTES
    cache.set_initial_size = True
    file.id.set_mdc_config(cache)
    return file


@lru_cache(maxsize=4)
def _kept_open(path: str, _stamp: int, _process: int) -> Any:
    return _open(path)


def _data_sets(group: Any, folder: str, entered: set[Any]) -> Iterator[tuple[str, Any]]:
    """Yield each data set under a group with its name, or the error that opening it gave."""
    from h5py import h5d, h5g, h5o

    entered.add(group)
    links: list[bytes] = []
    group.links.iterate(links.append)
    for link in links:
        name = folder + link.decode(errors="surrogateescape")
        try:
            found = h5o.open(group, link)
        except (KeyError, OSError, RuntimeError) as error:
            yield name, error
            continue
        if isinstance(found, h5d.DatasetID):
            yield name, found
        elif isinstance(found, h5g.GroupID) and found not in entered:
            yield from _data_sets(found, name + "/", entered)


def _described(
    name: str, stamp: int, data: Any, file: Any, raw: IO[bytes]
) -> tuple[Member, bytes | None, int]:
    """A data set as a member, its first bytes if it is a string of bytes, and its rank."""
    if isinstance(data, Exception):
        raise data
    if (shape := data.shape) is None:
        return Member(name, _BY_NAME, 0, stamp, False), None, 0
    dtype, rank = data.dtype, len(shape)
    is_bytes = dtype.kind in "iu" and dtype.itemsize == 1
    is_string = dtype.kind in "SVO" and not dtype.names
    if not ((is_bytes and rank == 1) or (is_string and shape in ((), (1,)))):
        pixels = is_bytes and rank >= 3 and 3 in (shape[-1], shape[-3])
        images = bool(pixels or (is_string and rank == 1 and shape[0] and _begins_with_image(data)))
        return Member(name, _BY_NAME, 0, stamp, images, _OTHER_LAYOUT if images else None), None, 0
    size = dtype.itemsize * (shape[0] if shape else 1)
    offset = None if dtype.hasobject or data.fileno != file.fileno else data.get_offset()
    if offset is not None and size:
        raw.seek(offset)
        return Member(name, offset, size, stamp), raw.read(min(size, SIGNATURE_BYTES)), rank
    contents = b"" if size > MAX_FILE_BYTES else _contents(data)
    size = size if size > MAX_FILE_BYTES else len(contents)
    return Member(name, _BY_NAME, size, stamp), contents[:SIGNATURE_BYTES], rank


def _contents(data: Any, rows: Any = ...) -> bytes:
    from h5py import Dataset

    values = Dataset(data)[rows]  # as an array, since a scalar would lose its closing zeros
    if isinstance(values, np.ndarray) and values.dtype.hasobject:
        values = values.flat[0]
    return values.tobytes() if isinstance(values, np.ndarray | np.void) else bytes(values)


def _begins_with_image(data: Any) -> bool:
    return is_image("", lambda count: _contents(data, slice(1))[:count])


def _is_text(head: bytes) -> bool:
    text = head.rstrip(b"\0").decode(errors="replace")[:-1]  # the last character may be cut
    return bool(head.strip(b"\0")) and "\ufffd" not in text and "".join(text.split()).isprintable()
