"""Which mask belongs to which image."""

import os
import re
from collections import defaultdict
from itertools import takewhile
from pathlib import Path, PurePath

from gpufeat.errors import GpufeatError, option
from gpufeat.io.ids import UNREAD_EXTENSIONS, canonical_id
from gpufeat.io.limits import ImageError
from gpufeat.io.paths import absolute
from gpufeat.io.saved_masks import saved_stems
from gpufeat.io.sources import Source
from gpufeat.io.walk import exists, locate, walk

_SUFFIX = re.compile(r"[_.-](segmentation|lesion|mask|seg|gt)$", re.IGNORECASE)
_MISSING = "missing: "
_ISIC_ID = re.compile(r"isic_\d+")


def pair_masks(
    images: list[Source],
    folder: str | Path,
    others: list[Source],
    strays: list[Source] | None = None,
) -> list[Source]:
    """A mask for each image. Where there is none for sure, its `problem` says why.

    `others` are known to be photographs, should they lie among the masks. `strays` receives
    the masks that are named for none of them.
    """
    if not exists(place := absolute(folder)):
        raise GpufeatError(f"There is no folder of masks at {place}. Check {option('--masks')}.")
    taken = set(others)
    suffixed, plain = defaultdict(list), defaultdict(list)
    for mask in (entry for entry in walk(place) if isinstance(entry, Source)):
        if mask.problem and mask.file == place:
            raise GpufeatError(f"The masks in {place} cannot be used: {mask.problem}.")
        if mask not in taken:
            plain[canonical_id(mask.stem)].append(mask)
            if _SUFFIX.search(mask.stem):
                suffixed[canonical_id(_SUFFIX.sub("", mask.stem))].append(mask)
    if strays is not None:
        ids = {canonical_id(name) for image in others for name in (image.id, image.stem)}
        named = {mask for key in ids for mask in (*plain.get(key, ()), *suffixed.get(key, ()))}
        strays += (mask for some in plain.values() for mask in some if mask not in named)

    masks = []
    claims = defaultdict(list)
    for index, image in enumerate(images):
        key, stem = canonical_id(image.id), canonical_id(image.stem)
        if (
            candidates := suffixed.get(key)
            or plain.get(key)
            or suffixed.get(stem)
            or plain.get(stem)
        ):
            masks.append(_nearest(image, candidates))
        else:
            masks.append(missing_mask(f"none is named for {image.id} in {place}"))
        # An ISIC id is one photograph in whatever file. Other ids may be several.
        if not masks[-1].problem and not _ISIC_ID.fullmatch(key):
            claims[masks[-1]].append(index)
    for mask, claimants in claims.items():
        if len(claimants) > 1:
            losers = _without_right({n: images[n] for n in claimants}, mask)
            reason = f"{mask.path} may be that of another image with this id"
            for index in losers:
                masks[index] = (_unpaired if losers == claimants else missing_mask)(reason)
    return masks


def listed_masks(images: list[Source], listed: dict[Source, str]) -> list[Source]:
    """Give each image the mask that its row in a list names."""
    missing = missing_mask("no list names one for this image")
    return [locate(absolute(listed[image])) if listed.get(image) else missing for image in images]


def missing_mask(reason: str) -> Source:
    return _unpaired(_MISSING + reason)


def is_missing(mask: Source) -> bool:
    """True if the image has no mask at all, and not an unreadable or ambiguous one."""
    return not mask.file and (mask.problem or "").startswith(_MISSING)


def _unpaired(problem: str) -> Source:
    return Source("", 0, 0, problem=problem)


def _nearest(image: Source, candidates: list[Source]) -> Source:
    if len(candidates) == 1:
        return candidates[0]
    ranks = [_rank(image, mask) for mask in candidates]
    best = max(ranks)
    first, *rivals = (mask for mask, rank in zip(candidates, ranks, strict=True) if rank == best)
    for rival in rivals:
        try:
            if rival.size != first.size or rival.read() != first.read():
                return _unpaired(f"{first.path} and {rival.path} differ; keep only one of them")
        except ImageError as error:
            return _unpaired(str(error))
    return first


def _rank(image: Source, mask: Source) -> tuple[bool, tuple[int, int], bool]:
    extension = mask.path.rpartition(".")[2].lower()
    readable = extension not in UNREAD_EXTENSIONS  # an editor's own file may lie beside its export
    return readable, _closeness(image, mask), extension not in ("jpg", "jpeg")


def _without_right(claimants: dict[int, Source], mask: Source) -> list[int]:
    """Of several images that claim a mask, those outside the one folder nearest to it."""
    stems = dict(zip(claimants, saved_stems(list(claimants.values())), strict=True))

    def rank(index: int) -> tuple[tuple[int, int], bool]:
        subfolder = PurePath(stems[index]).parts[:-1]
        as_saved = PurePath(mask.path).parts[-1 - len(subfolder) : -1] == subfolder
        return _closeness(claimants[index], mask), as_saved

    ranks = {index: rank(index) for index in claimants}
    folders = {index: image.path.rpartition(os.sep)[0] for index, image in claimants.items()}
    best = max(ranks.values())
    nearest = {folders[index] for index in claimants if ranks[index] == best}
    return [index for index in claimants if nearest != {folders[index]}]


def _closeness(image: Source, mask: Source) -> tuple[int, int]:
    """Rank a mask by the folders that mirror the image's path, then by those in common."""
    parts, folders = PurePath(image.path).parts, PurePath(mask.path).parts[:-1]
    mirrored = sum(takewhile(bool, map(str.__eq__, reversed(parts), reversed(folders))))
    return mirrored, -len(folders) if mirrored else len(set(parts) & set(folders))
