"""Tar files, as WebDataset uses them.

A member's place is the offset of its bytes, or in a compressed tar the negative of that.
"""

import posixpath
import tarfile
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

from gpufeat.errors import GpufeatError
from gpufeat.io import storage
from gpufeat.io.containers import sequential
from gpufeat.io.containers.interface import Container, Member, is_image
from gpufeat.io.ids import has_image_extension
from gpufeat.io.limits import MAX_FILE_BYTES

_REQUEST_BYTES = 2**23
_MOST_ZERO_BLOCKS = 2 + 19  # those that end a tar, and those that fill its last record of 20
_SPARSE = "the tar file stores it as a sparse file; unpack it first"


class Tar(Container):
    name = "tar file"
    holds_samples = True
    endings = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz", ".tar.zst")

    def members(self) -> Iterator[Member]:
        stamp = storage.status(self.file).stamp
        files: dict[str, Member] = {}
        links: dict[str, str] = {}
        damage = None
        try:
            for entry, stream, sign in _entries(self.file):
                name = _normalized(entry.name)
                if entry.islnk() or entry.issym():
                    folder = posixpath.dirname(name) if entry.issym() else ""
                    links[name] = _normalized(posixpath.join(folder, entry.linkname))
                elif entry.isfile():
                    image = is_image(name, partial(_first_bytes, stream, entry))
                    place, problem = sign * entry.offset_data, _SPARSE if entry.issparse() else None
                    files[name] = Member(name, place, entry.size, stamp, image, problem)
                    yield files[name]
        except GpufeatError:
            raise
        except Exception as error:
            damage = error
        for name, target in links.items():
            if not (member := files.get(links.get(target, target))):
                member = Member(name, 0, 0, stamp, False, "it links to no file in the tar file")
            yield member._replace(name=name, is_image=member.is_image or has_image_extension(name))
        if damage:
            raise damage

    def offset(self, place: int) -> int | None:
        return place if place >= 0 else None

    def has_random_access(self, place: int) -> bool:
        return place >= 0

    def _unpack(self, member: Member) -> bytes:
        return sequential.read((self.file, member.stamp), -member.place, self._files)

    def _files(self) -> sequential.Stream:
        for entry, stream, _ in _entries(self.file):
            if entry.isfile() and entry.size <= MAX_FILE_BYTES:
                if len(data := stream.read(entry.size)) < entry.size:
                    raise EOFError("the tar file is cut short")
                yield entry.offset_data, data


def _entries(path: str) -> Iterator[tuple[tarfile.TarInfo, Any, int]]:
    """Yield every entry that can be read, and then raise if any was lost on the way.

    With each come the stream, which stands at its bytes, and -1 if the tar is compressed, or 1.
    `tarfile` by itself takes a damaged header, or the zeros of a broken download, for the end.
    """
    damage, zero_blocks = None, 0

    class Header(tarfile.TarInfo):
        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
            nonlocal damage, zero_blocks
            try:
                header, zero_blocks = super().fromtarfile(archive), 0
            except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
                if (zero_blocks := zero_blocks + 1) > _MOST_ZERO_BLOCKS:
                    damage = "a long stretch of it is zeros, as after a broken download"
                raise
            except tarfile.InvalidHeaderError:  # type: ignore[attr-defined]
                damage = damage or "a header is damaged"
                raise
            return header

    options: Any = {"tarinfo": Header, "ignore_zeros": True, "encoding": "utf-8"}
    with (
        storage.open_file(path, ahead=_REQUEST_BYTES) as file,
        tarfile.open(fileobj=file, **options) as archive,
    ):
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            yield entry, archive.fileobj, 1 if archive.fileobj is file else -1
    if damage or not zero_blocks:
        raise tarfile.ReadError(damage or "it is cut short")


def _first_bytes(stream: IO[bytes], entry: tarfile.TarInfo, count: int) -> bytes:
    return stream.read(min(count, entry.size))


def _normalized(name: str) -> str:
    """Spell a member's name as `absolute` would, so that its path finds it again."""
    return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")
