"""`--drop`: leaving out flagged images, all but one image of each lesion, or listed images."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from gpufeat.cohort.cohort import LISTED, Cohort
from gpufeat.cohort.flags import FLAGS, find_flags
from gpufeat.cohort.keyed import named_in
from gpufeat.errors import GpufeatError, option
from gpufeat.io.paths import user_path
from gpufeat.wording import abridged

DUPLICATES = "duplicates"
_FLAGGED, _FURTHER = "flagged", "further images of a lesion"
ON_REQUEST = _FLAGGED, LISTED, _FURTHER
# What tools put into the names of altered copies.
ALTERED_NAME = (
    r"(?i)(?:^|[^a-z])(?:aug(?:mented|mentation)?|flip(?:ped)?|[hv]flip|rot(?:ated?)?|mirror(?:ed)?"
    r"|cop(?:y|ie)|crop(?:ped)?|resized|noisy?|downsampled)(?:[^a-z]|$)"
)
_FRAME_MARGIN = 0.02  # of the image; a copy with this much more frame was padded or turned


def with_drops(cohort: Cohort) -> Cohort:
    """Apply `--drop`. Duplicates go last, so that each lesion keeps an image that can count."""
    named = {given: _flag_named(given) for given in cohort.options.drop}
    for path in (user_path(given) for given, flag in named.items() if not flag):
        cohort = _without_listed(cohort, path)
    wanted = [flag for flag in FLAGS if flag in named.values()]
    found = find_flags(cohort)[1] if wanted else {}
    for flag in wanted:
        if flag not in found:
            raise GpufeatError(
                f"{option('--drop', flag)} needs data that these tables and labels lack. "
                "`gpufeat audit` says what is missing."
            )
        cohort = cohort.dropping(cohort.images.index.isin(found[flag].index), f"{_FLAGGED} {flag}")
    return _without_duplicates(cohort) if DUPLICATES in named.values() else cohort


def best_first(cohort: Cohort) -> pd.DataFrame:
    """The counted images that share a lesion, the likeliest original before its copies."""
    images = cohort.images[cohort.counted]
    images = images[images["lesion"].duplicated(keep=False)]
    frame = cohort.quality.reindex(images.index, columns=["qc_frame"])["qc_frame"].fillna(0)
    drawbacks = pd.DataFrame(
        {
            "new": images["kept"].isna(),
            "altered": images["id"].str.contains(ALTERED_NAME),
            "dicom": images["path"].str.contains(r"(?i)\.(?:dcm|dicom)$"),
            "padded": frame > frame.groupby(images["lesion"]).transform("min") + _FRAME_MARGIN,
            "smaller": -images["width"] * images["height"],
            "longer name": images["id"].str.len(),
            "rank": images["rank"],
        }
    )
    return images.loc[drawbacks.sort_values(list(drawbacks)).index]


def _flag_named(given: str) -> str | None:
    """None for a file."""
    name, known = given.strip().lower().replace("-", "_").replace(" ", "_"), [*FLAGS, DUPLICATES]
    is_file = user_path(given).is_file()
    if name in known and is_file:
        raise GpufeatError(
            f"{option('--drop', given)} may mean the flag or the file of that name. For the file, "
            f"write ./{given}. For the flag, move the file away."
        )
    if name not in known and not is_file:
        raise GpufeatError(
            f"{option('--drop')} takes a file or a flag, and {given!r} is neither. "
            f"The flags are {', '.join(known)}."
        )
    return None if is_file else name


def _without_duplicates(cohort: Cohort) -> Cohort:
    ranked = best_first(cohort)
    further = cohort.images.index.isin(ranked.index[ranked["lesion"].duplicated()])
    if torn := int((ranked.groupby("lesion")["label"].nunique() > 1).sum()):
        note = (
            f"{torn:,} repeated lesions have conflicting labels, and keep that of the likeliest "
            f"original. {option('--drop', 'conflicting_labels')} leaves them out."
        )
        cohort = replace(cohort, notes=[*cohort.notes, note])
    return cohort.dropping(further, _FURTHER)


def _without_listed(cohort: Cohort, path: Path) -> Cohort:
    """An id drops every copy of an image, and a path drops that file alone."""
    listed, unknown = named_in(path, cohort.images, cohort.details)
    if unknown:
        note = f"These entries of {path.name} name no image of the table: {abridged(unknown, 50)}."
        cohort = replace(cohort, notes=[*cohort.notes, note])
    cohort = cohort.dropping(listed, f"{LISTED} {path.name}")
    return replace(cohort, files=[*cohort.files, path])
