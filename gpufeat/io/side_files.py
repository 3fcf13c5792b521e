"""What lies among photographs and is none: masks, overlays, thumbnails and system files.

Some names say so by themselves. Others, such as `labels/` or `_gt`, count only if the photograph
that the file was made from is there too, so that no lesion loses its only image.
"""

import os
import re
import struct
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from gpufeat.io import storage
from gpufeat.io.ids import canonical_id, file_id
from gpufeat.io.limits import ImageError
from gpufeat.io.parallel import on_readers
from gpufeat.io.sources import Source

MASKS = "masks"
OVERLAYS = "superpixel or region maps"
THUMBNAILS = "thumbnails"

# Those of macOS, Synology, QNAP, Windows, Linux, Lightroom and Capture One.
_SYSTEM_NAME = re.compile(
    r"\..+|__MACOSX|@(eaDir|__thumb|Recycle|Recently-Snapshot|Transcode|tmp|sharebin|SynoResource)"
    r"|#(recycle|snapshot)|SYNO(PHOTO|FILE)[_:].*|\$RECYCLE\.BIN|RECYCLER|System Volume Information"
    r"|lost\+found|.*\.lrdata|.*\.cot",
    re.IGNORECASE | re.DOTALL,
)
_MASK_OR_OVERLAY_NAME = re.compile(
    r"(?P<mask>.*[_.-](segmentation|mask)|imd\d+_lesion)"
    r"|.*_superpixels|isic_\d+_attribute_.*|imd\d+_r\d+_.*",
    re.DOTALL,
)
_MASK_FOLDER = re.compile(
    r"(.*[_ -])?(masks|segmentations|groundtruth)|mask"
    r"|segmentation(class|object)\w*|masks_(machine|human|instances)"  # Pascal VOC, Supervisely
)
_OVERLAY_FOLDER = re.compile(r"imd\d+_roi")

# As a folder at any depth, or as the end of a name.
_DERIVED = {
    MASKS: r"masks?|seg|segs|segmentations?|gt|gtfine|ground[ _-]?truths?|ann_dir|\w*annot"
    r"|annotations?|labels?|labelids|label[ _-]?maps?",
    OVERLAYS: r"overlays?|visuali[sz]ations?|viz",
    THUMBNAILS: r"thumbs|thumbnails?|previews?",  # a `thumb` may be where the lesion is
}
_DERIVED_WORD = re.compile("|".join(f"_*({words})" for words in _DERIVED.values()))
_LAST_WORD = re.compile(r"(.+)[_. -]([a-z]+)", re.DOTALL)
_PNG_HEADER = struct.Struct(">16sII")
_LARGEST_MASK_BYTES = 2**21
_FLAT_PIXELS_A_BYTE = 16  # a photograph as PNG has about 0.6, and a mask has 50 or more


is_hidden = _SYSTEM_NAME.fullmatch


def by_name(path: str, root: str) -> str | None:
    """Why the file is no photograph, if its name or its folder's says so."""
    if found := _MASK_OR_OVERLAY_NAME.fullmatch(file_id(path).lower()):
        return MASKS if found["mask"] else OVERLAYS
    # A folder that the user named is taken at their word, whatever it is called.
    return _kind_of_folder(path[len(root) :].replace(os.sep, "/").rpartition("/")[0])


@lru_cache(maxsize=1)
def _kind_of_folder(path: str) -> str | None:
    name = path.rpartition("/")[2].lower()
    if _MASK_FOLDER.fullmatch(name):
        return MASKS
    return OVERLAYS if _OVERLAY_FOLDER.fullmatch(name) else None


def without_derived(
    images: list[Source], passed_over: Counter[str], inputs: Collection[str]
) -> list[Source]:
    """Leave out the masks, overlays and thumbnails that have the id of a photograph."""
    ids = [canonical_id(image.id) for image in images]
    counts = Counter(ids)
    # Each file that may be made from another, with the id of that other.
    origins: dict[int, str] = {}
    reasons: dict[int, str | None] = {}
    for n, (image, key) in enumerate(zip(images, ids, strict=True)):
        stem = canonical_id(image.stem) if image.key else key
        if (parts := _LAST_WORD.fullmatch(stem)) and parts[1] in counts:
            origins[n], reasons[n] = parts[1], _kind_of_ending(image, parts[2])
        elif counts[key] > 1:
            origins[n], reasons[n] = key, None
        if n in origins and not reasons[n]:
            reasons[n] = _kind_of_place(image.path, inputs)
    unnamed = [n for n, reason in reasons.items() if not reason and _is_small_png(images[n])]
    files = [images[n] for n in unnamed]
    flat = on_readers(_is_flat, files, storage.threads_for(file.file for file in files))
    reasons |= {n: MASKS for n, is_flat in zip(unnamed, flat, strict=True) if is_flat}
    counts.subtract(ids[n] for n, reason in reasons.items() if reason)
    derived = {n: reason for n, reason in reasons.items() if reason and counts[origins[n]]}
    passed_over.update(derived.values())
    return [image for n, image in enumerate(images) if n not in derived] if derived else images


def _kind_of_word(word: str) -> str | None:
    found = _DERIVED_WORD.fullmatch(word)
    return list(_DERIVED)[found.lastindex - 1] if found and found.lastindex else None


def _kind_of_ending(image: Source, word: str) -> str | None:
    """What a name's last word makes of a file. `arm_lesion.jpg` may well be a photograph."""
    if word == "lesion":
        return MASKS if image.path.lower().endswith((".png", ".bmp")) else None
    return _kind_of_word(word)


def _kind_of_place(path: str, inputs: Collection[str]) -> str | None:
    """What a file's folders make of it, from the nearest up to the input that it was found in."""
    names: list[str] = []
    while path not in inputs and (parent := os.path.dirname(path)) != path:
        names.append(os.path.basename(path).lower())
        path = parent
    folders = names[1:] if path in inputs else names[1:2]  # otherwise a list named it
    return next(filter(None, map(_kind_of_word, folders)), None)


def _is_small_png(image: Source) -> bool:
    return image.size < _LARGEST_MASK_BYTES and image.path.lower().endswith(".png")


def _is_flat(image: Source) -> bool:
    """Whether it is drawn in areas of one colour, by how well it was compressed."""
    try:
        start, width, height = _PNG_HEADER.unpack(image.fetch(_PNG_HEADER.size))
    except (ImageError, struct.error):
        return False
    return start.endswith(b"IHDR") and width * height > _FLAT_PIXELS_A_BYTE * image.size
