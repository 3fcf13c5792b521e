"""An audit's files: audit.html with its pictures, same_lesion.csv and flags.csv."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from gpufeat.auditing.findings import Audit, examine
from gpufeat.auditing.page import FOLDER, MEASURES, Shown, audit_page
from gpufeat.cohort.input_names import names_of
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions
from gpufeat.cohort.loading import read_cohort
from gpufeat.cohort.tables import Table, Tables, as_list
from gpufeat.errors import GpufeatError, option, whole_number
from gpufeat.io import atomic
from gpufeat.io.outputs import check_folder
from gpufeat.io.paths import user_path
from gpufeat.io.tables import read_notes, write_table
from gpufeat.settings import BackendName
from gpufeat.wording import counted

FILES = ("audit.html", "same_lesion.csv", "flags.csv", f"{FOLDER}/*.js")

_LACKS = {
    Shown.NOT_CHOSEN: "The limit of `--pictures` leaves {} without a picture.",
    Shown.FILE_GONE: "There is no picture of {}, because the files have moved or changed. "
    "Run `gpufeat extract` on their new place to bring the table up to date.",
    Shown.MASK_GONE: "There is no outline for {}, because the given masks were not found. "
    "Name their folder with `--masks`.",
    Shown.OTHER_OUTLINE: "The outline is dashed in {}, because it may not be the one that was "
    "measured. The same `gpufeat extract` command brings the table up to date.",
}


def audit(
    tables: Tables,
    labels: Tables | None = None,
    *,
    output: str | PathLike[str] | None = None,
    keep: Table | None = None,
    pictures: int = 20_000,
    masks: str | PathLike[str] | None = None,
    overwrite: bool = False,
    backend: BackendName = "auto",
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **label_options: Unpack[LabelKeywords],
) -> Audit:
    """Find an archive's repeated lesions, faulty images and shortcuts, and write pages of them.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them, optional
        Label files, or folders whose subfolders name the classes. Unlabelled images stay.
    output : path, optional
        The folder for audit.html, same_lesion.csv and flags.csv. Without it no image is read.
    keep : path or DataFrame, optional
        An earlier split. The page then shows its parts, and can list only the new images.
    pictures : int
        The most images that get a picture. The others are listed without one.
    masks : path, optional
        Where the masks that the tables were made with are now; by default where they were.
    overwrite : bool
        Whether an earlier audit in `output` may be replaced.
    backend : {"auto", "cuda", "cpu"}
        Where the outlines are found again.
    workers : int, optional
        The threads that draw pictures; by default one for each core.
    progress : callable, optional
        Called with the number of pictures done and the total.
    **label_options
        The options that say how labels are read. See `LabelKeywords`.

    Returns
    -------
    Audit
        With the DataFrames `same_lesion`, `flags` and `images`, the AUCs of the `shortcuts`, the
        counts of the test set's `leaks`, and a `summary` in words.

    Examples
    --------
    >>> import gpufeat
    >>> found = gpufeat.audit("features.parquet", "labels.csv", output="checked")
    >>> list(found.flags)
    ['id', 'path', 'flag', 'detail']
    """
    pictures = whole_number(pictures, "--pictures", 0)
    tables, labels = as_list(tables), None if labels is None else as_list(labels)
    folder, place = (None if path is None else user_path(path) for path in (output, masks))
    if place and not place.exists():
        raise GpufeatError(f"There is no folder of masks at {place}. Check {option('--masks')}.")
    if folder:
        check_folder(folder, FILES, overwrite, _paths([*tables, *(labels or ())]))
    old = [] if keep is None else as_list(keep)
    cohort = read_cohort(
        tables, labels, LabelOptions(**label_options), keep=next(iter(old), None), needs_pairs=True
    )
    found = examine(cohort)
    images, settings = found.images, found.description.settings
    # Tables with some given masks may be pooled with tables that have none.
    given = cohort.quality.reindex(columns=["qc_given_mask"])["qc_given_mask"] == 1
    if given.any() and not settings.needs_masks:
        settings = replace(settings, given_masks=True, segment_missing=True)
    if place and not settings.given_masks:
        raise GpufeatError(
            f"The tables were not measured on given masks. Leave out {option('--masks')}."
        )
    if not folder:
        return found

    chosen = images.loc[_most_wanted(found, pictures)]
    chosen = chosen.join(cohort.images[["table_file", "fingerprint"]]).assign(
        given_mask=given[chosen.index] | settings.needs_masks
    )
    masks_of = {str(path): read_notes(path).get("masks") for path in _paths(tables)}
    chosen["masks"] = place or chosen["table_file"].map(masks_of)
    with atomic.replacing_folder(folder, FILES, found.files) as draft:
        shown = pd.DataFrame({"shown": Shown.NOT_CHOSEN, "picture": -1}, images.index)
        if len(chosen):
            from gpufeat.auditing.pictures import write_pictures  # the engine is slow to import

            drawn = write_pictures(chosen, draft, settings, backend, workers, progress)
            shown.loc[chosen.index] = drawn
        counts = shown["shown"][images["status"] == "ok"].value_counts()
        lacks = [
            text.format(counted(counts[state], "image"))
            for state, text in _LACKS.items()
            if state in counts
        ]
        found = replace(found, gaps=found.gaps + lacks)
        write_table(found.same_lesion, draft / "same_lesion.csv")
        write_table(found.flags, draft / "flags.csv")
        page = audit_page(found, cohort, shown, names_of(old, "OLD_SPLITS"))
        (draft / "audit.html").write_text(page, encoding="utf-8", errors="backslashreplace")
    return found


def _paths(sources: Iterable[Path | pd.DataFrame]) -> list[Path]:
    return [source for source in sources if isinstance(source, Path)]


def _most_wanted(found: Audit, limit: int) -> pd.Index:
    """The page's lists take turns, so that each begins with pictures: every flag, the repeated
    lesions, both ends of every order, and a sample of each class and source."""
    images = found.images[found.images["status"] == "ok"]
    if len(images) <= limit or not limit:
        return images.index[:limit]
    shuffled = images.sample(frac=1, random_state=0)
    kinds = [name for name in ("new", "class", "source") if name in images]
    measures = images[[name for name in MEASURES if name in images]]
    turns = [
        found.flags.groupby("flag").cumcount() / 4,
        images["repeat"][images["repeat"] >= 0] / 2,  # a lesion's images come together
        shuffled.groupby(kinds, dropna=False).cumcount() / 2,
        *(measures.rank(method="max", ascending=up).min(axis=1) for up in (True, False)),
    ]
    first = pd.concat(turns).groupby(level=0).min().reindex(images.index)
    if "new" in images:  # the new images and their lesions come before all others
        new = images["new"] == "new"
        first -= len(images) * (new | images["repeat"].isin(set(images["repeat"][new]) - {-1}))
    return images.index[np.sort(np.argsort(first.to_numpy(), kind="stable")[:limit])]
