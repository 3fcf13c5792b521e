"""Listing the files in a folder, a bucket or a container, in a stable order."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from threading import Lock

from gpufeat.errors import GpufeatError
from gpufeat.io import remote, storage
from gpufeat.io.containers import CONTAINER_END, container_of, is_container
from gpufeat.io.containers.interface import Member, UnsupportedError, is_image, may_be_image
from gpufeat.io.ids import has_image_extension
from gpufeat.io.limits import ImageError
from gpufeat.io.parallel import on_readers
from gpufeat.io.paths import is_url
from gpufeat.io.side_files import is_hidden
from gpufeat.io.sources import Source, without_repeats
from gpufeat.io.storage import cannot_read

HIDDEN = "hidden"
NOT_IMAGES = "not images"
NESTED = "containers inside a container"

type Entry = Source | str  # an image, or the reason why a file is passed over

# A member that shows its folder and its name up to the first dot to be a WebDataset sample.
_OF_A_SAMPLE = re.compile(r"((?:.*/)?[^./]+)\.(?:cls|json|txt|(?:image|mask)\.\w+)", re.I | re.S)

_indexing = Lock()
if hasattr(os, "register_at_fork"):  # a child must not find it held by a thread that it lacks
    os.register_at_fork(
        before=_indexing.acquire,
        after_in_parent=_indexing.release,
        after_in_child=_indexing.release,
    )


def walk(path: str) -> list[Entry]:
    """An entry for each file at or under a path that a user has named."""
    if is_folder(path):
        return _walk_bucket(path) if is_url(path) else list(_walk_folder(path))
    if is_hidden(os.path.basename(path)):
        return [HIDDEN]
    if is_container(path):
        return list(_walk_container(path))
    source = locate(path)
    has_row = has_image_extension(path) or source.problem or holds_image(source)
    return [source if has_row else NOT_IMAGES]


def holds_image(source: Source) -> bool:
    if source.member is not None:
        member = _index(Source.of_file(source.file))[0].get(source.member_name)
        return not member or member.is_image
    try:
        return is_image(source.path, source.fetch)
    except remote.StorageError:  # it may be one, so it must have its row
        return True
    except ImageError:
        return is_url(source.file) and not source.problem


def is_folder(path: str) -> bool:
    """True for a folder on disk or in object storage. Raises if the store refuses to say."""
    if not is_url(path):
        return os.path.isdir(path)
    if has_image_extension(path) or _member_at(path):
        return False
    try:
        storage.status(path)
    except PermissionError as error:
        raise GpufeatError(f"{path} {cannot_read(error)}.") from None
    except OSError as error:
        return isinstance(error, IsADirectoryError)
    return False


def _walk_folder(folder: str, above: frozenset[str] = frozenset()) -> Iterator[Entry]:
    """Links are followed, unless they lead back to a folder `above`. A folder that is linked from
    both `train/` and `test/` must be listed under both, or that leak would go unseen."""
    if (real := os.path.realpath(folder)) in above:
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=attrgetter("name"), reverse=True)
    except OSError as error:
        yield Source(folder, 0, 0, problem=f"the folder {cannot_read(error)}")
        return
    while entries:
        entry = entries.pop()
        if is_hidden(entry.name):
            yield HIDDEN
        elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from _walk_folder(entry.path, above | {real})
        elif has_image_extension(entry.name):
            yield Source.at(entry.path)
        else:
            yield from _entries_in(Source.at(entry.path))


def _walk_bucket(url: str) -> list[Entry]:
    def look_at(found: tuple[str, remote.Status]) -> list[Entry]:
        name, source = found[0], Source(f"{url}/{found[0]}", *found[1])
        if any(map(is_hidden, name.split("/"))):
            return [HIDDEN]
        is_worth_asking = may_be_image(name) or is_container(name)
        return _entries_in(source) if is_worth_asking else [NOT_IMAGES]

    try:
        objects = remote.objects_under(url)
    except OSError as error:
        raise GpufeatError(f"{url} {cannot_read(error)}.") from None
    return list(chain.from_iterable(on_readers(look_at, objects, remote.PARALLEL_REQUESTS)))


def _entries_in(source: Source) -> list[Entry]:
    if is_container(source.file):
        return list(_walk_container(source.file))
    return [source if holds_image(source) else NOT_IMAGES]


def _walk_container(file: str) -> Iterator[Entry]:
    """Yield a container's members by name, or as stored if it can only be read forwards."""
    container = container_of(file)
    members, damage = _listing(file)
    if all(container.has_random_access(member.place) for member in members):
        members.sort()
    if not members and not damage:
        yield NOT_IMAGES
    members.reverse()
    refused = []
    while members:
        member = members.pop()
        if any(map(is_hidden, member.name.split("/"))):
            yield HIDDEN
        elif not member.is_image:
            yield NESTED if is_container(member.name) else NOT_IMAGES
        elif member.problem and container.fails_as_one:
            refused.append(member.problem)
        else:
            yield Source.of_member(file, member)
    if refused:
        damage = f"{len(refused):,} of its files are not read: {refused[0]}"
    if damage:
        yield Source(file, 0, 0, problem=damage)


def members_of(file: str) -> tuple[list[Source], str | None]:
    """All of a container's members in their stored order, and what is damaged, if anything."""
    members, damage = _listing(file)
    return [Source.of_member(file, member) for member in members], damage


def locate(path: str) -> Source:
    """A file, or the member of a container that a table's `path` names."""
    if is_url(path):  # asking first for an object of this name would cost a request a member
        return _member_at(path) or Source.of_file(path)
    source = Source.of_file(path)
    return (source.problem and _member_at(path)) or source


def exists(path: str) -> bool:
    """False only if the path is known to be absent. A store may refuse to say."""
    if not is_url(path):
        return os.path.lexists(path) or locate(path).member is not None
    try:
        return bool(is_folder(path) or _member_at(path) or storage.status(path))
    except (OSError, remote.StorageError) as error:
        return not isinstance(error, FileNotFoundError)


def _member_at(path: str) -> Source | None:
    for ending in CONTAINER_END.finditer(path):
        file, name = Source.of_file(path[: ending.end()]), path[ending.end() + 1 :]
        if file.problem:
            continue
        name = name.replace(os.sep, "/")
        try:
            members, damage = _index(file)
        except ImageError as error:
            members, damage = {}, str(error)
        if name in members:
            return Source.of_member(file.file, members[name])
        if damage:
            return Source(file.file, 0, 0, 0, name, damage)
    return None


def _index(container: Source) -> tuple[dict[str, Member], str | None]:
    with _indexing:  # or every thread would list the container
        return _cached_index(container)


@lru_cache(maxsize=4096)  # a shuffled list goes to and fro among all of an archive's shards
def _cached_index(container: Source) -> tuple[dict[str, Member], str | None]:
    members, damage = _listing(container.file)
    return {member.name: member for member in members}, damage


def _listing(file: str) -> tuple[list[Member], str | None]:
    container, members, damage = container_of(file), [], None
    try:
        for member in container.members():
            members.append(member)
    except (GpufeatError, MemoryError):
        raise
    except Exception as error:  # the libraries have no one error for a damaged file
        what = f"the rest of the {container.name}" if members else f"the {container.name}"
        damaged = "" if isinstance(error, UnsupportedError) else " is damaged or incomplete, and"
        damage = " ".join(f"{what}{damaged} {cannot_read(error)}".split())
    if container.holds_samples:
        _give_sample_keys(members)
    names = [member.name for member in members]
    if (distinct := without_repeats(names)) != names:  # a path must name one member
        members = [m._replace(name=name) for m, name in zip(members, distinct, strict=True)]
    return members, damage


def _give_sample_keys(members: list[Member]) -> None:
    """In a WebDataset, `K.image.jpg`, `K.mask.png` and `K.cls` all have the id K."""
    samples = {found[1] for member in members if (found := _OF_A_SAMPLE.fullmatch(member.name))}
    for n, member in enumerate(members if samples else ()):
        folder, slash, name = member.name.rpartition("/")
        if folder + slash + (key := name.partition(".")[0]) in samples:
            members[n] = member._replace(key=key)
