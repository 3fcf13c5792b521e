"""What every container's reader does."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

from gpufeat.io import storage
from gpufeat.io.formats.signatures import SIGNATURE_BYTES, image_format
from gpufeat.io.ids import has_image_extension
from gpufeat.io.limits import ImageError


class UnsupportedError(Exception):
    """The container is whole, but cannot be read as it is."""


class Member(NamedTuple):
    name: str  # with slashes between folders
    place: int  # only its container knows what this means
    size: int
    stamp: int  # changes whenever the bytes may have
    is_image: bool = True
    problem: str | None = None
    key: str = ""  # its id, where that is not its name's stem


class Container(ABC):
    """Lists and reads members. A `Member` holds all that any process needs to read it."""

    name: ClassVar[str]
    endings: ClassVar[tuple[str, ...]]
    fails_as_one: ClassVar[bool] = False  # members with a problem share one failed row
    holds_samples: ClassVar[bool] = False  # names may follow WebDataset's rule

    def __init__(self, file: str) -> None:
        self.file = file

    @abstractmethod
    def members(self) -> Iterator[Member]:
        """Yield the members in their stored order. A damaged container raises at the end."""

    def read(self, member: Member) -> bytes:
        if storage.status(self.file).stamp != member.stamp:  # another image may now have the place
            raise ImageError(f"the {self.name} has changed since it was listed; run this again")
        if (offset := self.offset(member.place)) is None:
            return self._unpack(member)
        if len(data := storage.read_range(self.file, offset, member.size)) < member.size:
            raise ImageError(f"the {self.name} is cut short")
        return data

    def offset(self, place: int) -> int | None:
        """Where the member's bytes are, if they lie in the file as they are."""
        return None

    def has_random_access(self, place: int) -> bool:
        """False if members are best read in the order in which they are stored."""
        return True

    def _unpack(self, member: Member) -> bytes:
        raise NotImplementedError


def is_image(name: str, read: Callable[[int], bytes]) -> bool:
    """True if the name or the content is an image's, so that a broken one gets its row."""
    return has_image_extension(name) or image_format(read(SIGNATURE_BYTES)) is not None


def may_be_image(name: str) -> bool:
    """Judge by the name alone, for a file whose content is unreadable or slow to fetch.

    DICOM files often have no extension, or a number for one.
    """
    return has_image_extension(name) or not os.path.splitext(name)[1].strip(".0123456789")  # noqa: PTH122
