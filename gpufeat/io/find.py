"""Which files among a user's inputs are the images to describe."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from gpufeat.errors import GpufeatError
from gpufeat.io import remote, storage
from gpufeat.io.containers import is_container
from gpufeat.io.containers.parquet import Parquet
from gpufeat.io.formats.signatures import READABLE
from gpufeat.io.ids import has_image_extension
from gpufeat.io.parallel import on_readers
from gpufeat.io.path_lists import has_mask_column, read_path_list
from gpufeat.io.paths import absolute, is_url
from gpufeat.io.side_files import MASKS, by_name, without_derived
from gpufeat.io.sources import Source
from gpufeat.io.walk import exists, holds_image, locate, walk


class Found(NamedTuple):
    images: list[Source]  # in the order of the inputs, and within each as `walk.py` lists it
    passed_over: Counter[str]  # how many, by the reason
    masks: dict[Source, str]  # those that lists name; "" for a blank cell


def find_images(inputs: Sequence[str | os.PathLike[str]], masks: Path | None = None) -> Found:
    """Search files, folders, containers, URLs and lists. What lies under `masks` is no image."""
    paths = [absolute(path) for path in inputs]
    remote.reconnect()
    present = on_readers(exists, paths, storage.threads_for(paths))
    missing = [path for path, found in zip(paths, present, strict=True) if not found]
    for path in missing:
        if len(missing) == len(paths) or not has_image_extension(path):
            raise GpufeatError(f"There is no file or folder {path}. Check the name.")

    images: list[Source] = []
    passed_over: Counter[str] = Counter()
    listed_masks: dict[Source, str] = {}
    masks_root = absolute(masks) if masks else None
    named = list(_with_lists_read(paths))
    places = [path for path, _ in named]
    walked = on_readers(walk, places, storage.threads_for(places))
    for (path, mask), entries in zip(named, walked, strict=True):
        apart = masks_root if masks_root and not _is_within(path, masks_root) else None
        for source in entries:
            if isinstance(source, str):
                passed_over[source] += 1
            elif apart and _is_within(source.file, apart):
                passed_over[MASKS] += 1
            elif reason := by_name(source.path, path):
                passed_over[reason] += 1
            else:
                images.append(source)
                if mask is not None and listed_masks.setdefault(source, mask) != mask:
                    raise GpufeatError(f"{path} is listed with two masks. Keep one of its rows.")
    images = without_derived(images, passed_over, set(paths))
    if not images:
        also = f" (passed over: {list_reasons(passed_over)})" if passed_over else ""
        raise GpufeatError(
            f"No images in {', '.join(paths[:3]) or 'an empty list'}{also}. "
            f"Name {READABLE} files, or folders, ZIP, tar, HDF5 or Parquet files that hold them."
        )
    if renamed := _ids_by_folder(images):
        images = [renamed.get(image, image) for image in images]
        listed_masks = {renamed.get(image, image): mask for image, mask in listed_masks.items()}
    return Found(images, passed_over, listed_masks)


def _ids_by_folder(images: list[Source]) -> dict[Source, Source]:
    """Parquet files of one name would number their rows alike, so their folders join the ids."""
    namesakes = defaultdict(list)
    for image in images:
        if image.key and image.file.lower().endswith(Parquet.endings):
            namesakes[image.key.rpartition("-")[0].casefold()].append(image)
    renamed = {}
    for rows in namesakes.values():
        if len(files := {image.file for image in rows}) > 1:
            start = len(re.sub(r"[^/\\]*$", "", os.path.commonprefix(list(files))))  # noqa: RUF071
            for image in rows:
                folders = re.split(r"[/\\]", image.file[start:])[:-1]
                renamed[image] = image._replace(key="-".join([*folders, image.key]))
    return renamed


def lists_masks(inputs: Iterable[object]) -> bool:
    """Whether a list among the inputs has a column of masks."""
    paths = (absolute(one) for one in inputs if isinstance(one, str | os.PathLike))
    return any(
        has_mask_column(Path(path)) for path in paths if os.path.isfile(path) and _is_list(path)
    )


def list_reasons(passed_over: Counter[str]) -> str:
    return ", ".join(f"{reason} {count:,}" for reason, count in passed_over.most_common() if count)


def _is_within(path: str, folder: str) -> bool:
    return path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/", os.sep)


def _is_list(path: str) -> bool:
    if has_image_extension(path) or is_container(path) or is_url(path) or os.path.isdir(path):
        return False
    return (source := locate(path)).member is None and not holds_image(source)


def _with_lists_read(paths: list[str]) -> Iterator[tuple[str, str | None]]:
    for path in paths:
        if _is_list(path):
            yield from ((absolute(image), mask) for image, mask in read_path_list(Path(path)))
        else:
            yield path, None
