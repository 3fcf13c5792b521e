"""Listing the image files in a folder, a bucket or a container, in a stable order."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from threading import Lock

from gpufeat.errors import GpufeatError
from gpufeat.io import remote, storage
from gpufeat.io.containers import CONTAINER_END, container_of, is_container
from gpufeat.io.containers.interface import Member, UnsupportedError, is_image, lacks_extension
from gpufeat.io.ids import has_image_extension
from gpufeat.io.limits import ImageError
from gpufeat.io.paths import is_url
from gpufeat.io.side_files import is_hidden
from gpufeat.io.sources import Source, without_repeats
from gpufeat.io.storage import cannot_read

HIDDEN = "hidden"
NOT_IMAGES = "not images"
NESTED = "containers inside a container"

# A member that shows its folder and its name up to the first dot to be a WebDataset sample.
_OF_A_SAMPLE = re.compile(r"((?:.*/)?[^./]+)\.(?:cls|json|txt|(?:image|mask)\.\w+)", re.I | re.S)

_indexing = Lock()
if hasattr(os, "register_at_fork"):  # a child must not find it held by a thread that it lacks
    os.register_at_fork(
        before=_indexing.acquire,
        after_in_parent=_indexing.release,
        after_in_child=_indexing.release,
    )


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


def walk_folder(
    folder: str, passed_over: Counter[str], above: frozenset[str] = frozenset()
) -> Iterator[Source]:
    """Links are followed, unless they lead back to a folder `above`. A folder that is linked from
    both `train/` and `test/` must be listed under both, or that leak would go unseen."""
    if is_url(folder):
        yield from _walk_bucket(folder, passed_over)
        return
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
            passed_over[HIDDEN] += 1
        elif os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
            yield from walk_folder(entry.path, passed_over, above | {real})
        elif has_image_extension(entry.name):
            yield Source.at(entry.path)
        elif is_container(entry.name):
            yield from walk_container(entry.path, passed_over)
        elif holds_image(source := Source.at(entry.path)):
            yield source
        else:
            passed_over[NOT_IMAGES] += 1


def _walk_bucket(url: str, passed_over: Counter[str]) -> Iterator[Source]:
    def look_at(found: tuple[str, remote.Status]) -> tuple[list[Source], Counter[str]]:
        name, source, others = found[0], Source(f"{url}/{found[0]}", *found[1]), Counter[str]()
        if any(map(is_hidden, name.split("/"))):
            others[HIDDEN] += 1
        elif is_container(name):
            return list(walk_container(source.file, others)), others
        elif has_image_extension(name) or (lacks_extension(name) and holds_image(source)):
            return [source], others
        else:
            others[NOT_IMAGES] += 1
        return [], others

    try:
        objects = remote.objects_under(url)
    except OSError as error:
        raise GpufeatError(f"{url} {cannot_read(error)}.") from None
    for sources, others in storage.map_requests(look_at, objects, parallel=True):
        passed_over.update(others)
        yield from sources


def walk_container(file: str, passed_over: Counter[str]) -> Iterator[Source]:
    """Yield a container's images by name, or as stored if it can only be read forwards."""
    container = container_of(file)
    members, damage = _listing(file)
    if all(container.has_random_access(member.place) for member in members):
        members.sort()
    if not members and not damage:
        passed_over[NOT_IMAGES] += 1
    members.reverse()
    refused = []
    while members:
        member = members.pop()
        if any(map(is_hidden, member.name.split("/"))):
            passed_over[HIDDEN] += 1
        elif not member.is_image:
            passed_over[NESTED if is_container(member.name) else NOT_IMAGES] += 1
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
    return is_folder(path) or _member_at(path) is not None or not storage.is_absent(path)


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
