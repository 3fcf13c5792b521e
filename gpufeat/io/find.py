"""Which files among a user's inputs are the images to describe."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gpufeat.errors import GpufeatError
from gpufeat.io.formats.signatures import READABLE
from gpufeat.io.ids import canonical_id, has_image_extension
from gpufeat.io.path_lists import has_mask_column, read_path_list
from gpufeat.io.paths import absolute
from gpufeat.io.sources import Source
from gpufeat.io.walk import (
    HIDDEN,
    NOT_IMAGES,
    exists,
    holds_image,
    is_hidden,
    is_zip,
    locate,
    walk_folder,
    walk_zip,
)

MASKS = "masks"
OVERLAYS = "superpixel or region maps"

_MASK_ENDINGS = ("_segmentation", "-segmentation", "_mask", "-mask")
_MASK_FOLDER = re.compile(r"(.*[_ -])?(masks|segmentations|groundtruth)|mask")
_OVERLAY_NAME = re.compile(r"isic_\d+_attribute_|imd\d+_r\d+_")
_PH2_MASK = re.compile(r"imd\d+_lesion")
_PH2_ROI = re.compile(r"imd\d+_roi")


class Found(NamedTuple):
    images: list[Source]  # in the order of the inputs, each folder and ZIP sorted by name
    passed_over: Counter[str]  # how many, by the reason
    masks: dict[Source, str]  # those that lists name; "" for a blank cell


def find_images(inputs: Sequence[str | os.PathLike[str]], masks: Path | None = None) -> Found:
    """Search files, folders, ZIPs and lists of paths. What lies under `masks` is no image."""
    paths = [absolute(path) for path in inputs]
    missing = [path for path in paths if not exists(path)]
    for path in missing:
        if len(missing) == len(paths) or not has_image_extension(path):
            raise GpufeatError(f"There is no file or folder {path}. Check the name.")

    images: list[Source] = []
    passed_over: Counter[str] = Counter()
    listed_masks: dict[Source, str] = {}
    seen: set[str] = set()
    masks_root = absolute(masks) + os.sep if masks else None
    for path, mask in _with_lists_read(paths):
        apart = masks_root if masks_root and not (path + os.sep).startswith(masks_root) else None
        for source in expand(path, passed_over, seen):
            in_masks = apart and (source.file + os.sep).startswith(apart)
            if reason := MASKS if in_masks else _not_a_photograph(source, path):
                passed_over[reason] += 1
            else:
                images.append(source)
                if mask is not None and listed_masks.setdefault(source, mask) != mask:
                    raise GpufeatError(f"{path} is listed with two masks. Keep one of its rows.")
    images = _without_lesion_masks(images, passed_over)
    if not images:
        also = f" (passed over: {list_reasons(passed_over)})" if passed_over else ""
        raise GpufeatError(
            f"No images in {', '.join(paths[:3]) or 'an empty list'}{also}. "
            f"Name {READABLE} files, or folders or ZIPs that hold them."
        )
    return Found(images, passed_over, listed_masks)


def lists_masks(inputs: Iterable[object]) -> bool:
    """Whether a list among the inputs has a column of masks."""
    paths = (absolute(one) for one in inputs if isinstance(one, str | os.PathLike))
    return any(
        has_mask_column(Path(path)) for path in paths if os.path.isfile(path) and _is_list(path)
    )


def expand(path: str, passed_over: Counter[str], seen: set[str]) -> Iterator[Source]:
    if os.path.isdir(path):
        yield from walk_folder(path, passed_over, seen)
    elif is_hidden(path.rpartition(os.sep)[2]):
        passed_over[HIDDEN] += 1
    elif is_zip(path):
        yield from walk_zip(path, passed_over)
    elif (source := locate(path)).problem or holds_image(source):
        yield source
    else:
        passed_over[NOT_IMAGES] += 1


def list_reasons(passed_over: Counter[str]) -> str:
    return ", ".join(f"{reason} {count:,}" for reason, count in passed_over.most_common() if count)


def _is_list(path: str) -> bool:
    if has_image_extension(path) or is_zip(path) or os.path.isdir(path):
        return False
    return not holds_image(locate(path))


def _with_lists_read(paths: list[str]) -> Iterator[tuple[str, str | None]]:
    for path in paths:
        if _is_list(path):
            yield from ((absolute(image), mask) for image, mask in read_path_list(Path(path)))
        else:
            yield path, None


def _not_a_photograph(source: Source, root: str) -> str | None:
    # A folder that the user named is taken at their word, whatever it is called.
    below = source.path[len(root) :].replace(os.sep, "/")
    name = source.id.lower()
    if name.endswith(_MASK_ENDINGS) or _PH2_MASK.fullmatch(name):
        return MASKS
    if name.endswith("_superpixels") or _OVERLAY_NAME.match(name):
        return OVERLAYS
    return _kind_of_folder(below.rpartition("/")[0])


@lru_cache(maxsize=1)
def _kind_of_folder(path: str) -> str | None:
    name = path.rpartition("/")[2].lower()
    return MASKS if _MASK_FOLDER.fullmatch(name) else OVERLAYS if _PH2_ROI.fullmatch(name) else None


def _without_lesion_masks(images: list[Source], passed_over: Counter[str]) -> list[Source]:
    """`arm_lesion.png` may well be a photograph: it is a mask only if there is an image `arm`."""
    named = [s for s in images if s.path.lower().endswith(("_lesion.png", "_lesion.bmp"))]
    ids = {canonical_id(source.id) for source in images} if named else set()
    masks = {source for source in named if canonical_id(source.id[: -len("_lesion")]) in ids}
    if masks:
        passed_over[MASKS] += len(masks)
    return [source for source in images if source not in masks] if masks else images
