"""Where an image's bytes are: in a file, in an object of a store, or in a container's member."""

import os
import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

import xxhash

from gpufeat.errors import GpufeatError
from gpufeat.io import storage
from gpufeat.io.containers import container_of
from gpufeat.io.containers.interface import Member
from gpufeat.io.ids import file_id
from gpufeat.io.limits import ImageError, check_file_size
from gpufeat.io.paths import is_url
from gpufeat.io.storage import cannot_read

_STRAY_BYTE = re.compile("[\udc80-\udcff]")  # how Python holds a name that is not UTF-8


class Source(NamedTuple):
    file: str  # absolute or a URL, so that it means the same to a rerun and to a cluster's workers
    size: int
    stamp: int  # changes whenever the bytes may have
    member: int | None = None  # its place in the container, where names may repeat
    member_name: str = ""
    problem: str | None = None  # known before reading: the row will fail with it
    key: str = ""  # its id, where that is not its stem

    @classmethod
    def of_file(cls, path: str | os.PathLike[str]) -> "Source":
        file = os.fspath(path)
        return cls.at(file if is_url(file) else os.path.abspath(file))  # a link keeps its name

    @classmethod
    def at(cls, file: str) -> "Source":
        """The file at an absolute path or a URL. If it cannot be read, `problem` says why."""
        try:
            return cls(file, *storage.status(file))
        except ImageError as error:
            return cls(file, 0, 0, problem=str(error))
        except GpufeatError:
            raise
        except (OSError, ValueError) as error:
            return cls(file, 0, 0, problem=cannot_read(error))

    @classmethod
    def of_member(cls, file: str, member: Member) -> "Source":
        name, place, size, stamp, _, problem, key = member
        return cls(file, size, stamp, place, name, problem, key)

    @property
    def path(self) -> str:
        """As it stands in the table: valid text, even where the name's bytes are not."""
        path = self.file if self.member is None else f"{self.file}/{self.member_name}"
        return path if path.isascii() else _STRAY_BYTE.sub(lambda m: f"%{ord(m[0]) & 255:X}", path)

    @property
    def stem(self) -> str:
        return file_id(self.path)

    @property
    def id(self) -> str:
        return self.key or file_id(self.path)

    @property
    def is_one_request(self) -> bool:
        """Whether it is in object storage, and can be fetched without its neighbours."""
        if self.problem or not is_url(self.file):
            return False
        return self.member is None or container_of(self.file).has_random_access(self.member)

    def read(self) -> bytes:
        for take in prefetchers[:]:
            if future := take(self):
                return future.result()
        return self.fetch()

    def fetch(self, limit: int | None = None) -> bytes:
        """Read the bytes, or the first `limit` of them, without looking at what was read ahead."""
        if self.problem:
            raise ImageError(self.problem)
        check_file_size(self.size if limit is None else 0)
        try:
            if self.member is not None:
                member = Member(self.member_name, self.member, self.size, self.stamp)
                return container_of(self.file).read(member)[:limit]
            if limit is None:
                return storage.read_file(self.file, self.size)
            return storage.read_range(self.file, 0, min(limit, self.size))
        except GpufeatError:
            raise
        except Exception as error:  # each container's library has errors of its own
            raise ImageError(cannot_read(error)) from error


prefetchers: list[Callable[[Source], Future[bytes] | None]] = []  # see `read_ahead.py`


def without_repeats(names: list[str], fold: Callable[[str], str] = str) -> list[str]:
    """Put each repeat of a name in a numbered folder: a second `a.jpg` becomes `2/a.jpg`."""
    taken, counts, distinct = set(map(fold, names)), Counter[str](), []
    if len(taken) == len(names):
        return names
    for name in names:
        counts[key := fold(name)] += 1
        while counts[key] > 1 and f"{counts[key]}/{key}" in taken:
            counts[key] += 1
        distinct.append(f"{counts[key]}/{name}" if counts[key] > 1 else name)
    return distinct


def content_hash(data: Any) -> str:
    """XXH3-128 in hex, as `xxhsum -H2` prints it."""
    return xxhash.xxh3_128(data).hexdigest()
