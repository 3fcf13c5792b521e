"""Where `--save-masks` and `--save-cleaned` write, and what they must not replace."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from os.path import realpath
from pathlib import Path

from gpufeat.errors import GpufeatError, option
from gpufeat.features import needs_lesions
from gpufeat.io.parallel import on_readers
from gpufeat.io.paths import absolute, user_path
from gpufeat.io.saved_masks import saved_label, saved_stems
from gpufeat.io.sources import Source
from gpufeat.run.arguments import Inputs
from gpufeat.run.items import FoundItems
from gpufeat.run.loading import as_file, hash_of, mask_digest_of
from gpufeat.run.rows import Item, Row
from gpufeat.run.runner import Job
from gpufeat.run.saving import files_label
from gpufeat.settings import Settings
from gpufeat.wording import counted


def saving_job(
    settings: Settings, backend: str, workers: int | None, *folders: str | PathLike[str] | None
) -> Job:
    """A job that saves to the folders that a user has named for masks and for cleaned images."""
    masks, cleaned = (None if name is None else Path(absolute(user_path(name))) for name in folders)
    if masks and not needs_lesions(settings):
        raise GpufeatError(
            "These features need no lesion, so there is no mask to save. Drop "
            f"{option('--save-masks')}, or add a lesion family, as in "
            f"{option('--features', 'shape')}."
        )
    return Job(settings, backend, workers, masks, cleaned)


def with_targets(found: FoundItems, inputs: Inputs, job: Job) -> FoundItems:
    """Name each item's files to save. Copies get none, and no mask replaces itself."""
    if not (job.masks_folder or job.cleaned_folder):
        return found
    if job.cleaned_folder:
        _keep_apart(job.cleaned_folder, inputs, found.items)
    items = list(found.items)
    places = [n for n in range(len(items)) if n not in found.copies.originals]
    stems = saved_stems([as_file(items[n].image) for n in places])
    for place, stem in zip(places, stems, strict=True):
        mask = str(job.masks_folder / f"{stem}_segmentation.png") if job.masks_folder else None
        given = items[place].mask
        if mask and isinstance(given, Source) and realpath(given.file) == realpath(mask):
            mask = None
        cleaned = str(job.cleaned_folder / f"{stem}.png") if job.cleaned_folder else None
        items[place] = items[place]._replace(save_mask_to=mask, save_cleaned_to=cleaned)
    return replace(found, items=items)


def targets_of(item: Item) -> list[str]:
    return [path for path in (item.save_mask_to, item.save_cleaned_to) if path]


def labels_at_targets(
    items: Sequence[Item], overwrite: bool, earlier: Iterable[Row] = ()
) -> dict[str, str | None]:
    """Read the label of the file at each target, and raise if saving would destroy a file.

    A file may be replaced only if gpufeat saved it for the same image, or for one of the `earlier`
    rows of this table, and nobody has edited it since.
    """
    targets = [path for item in items for path in targets_of(item)]
    labels = dict(zip(targets, on_readers(saved_label, targets), strict=True))
    own = {files_label(row.hash, row.mask_digest) for row in earlier}

    def foreign_files(item: Item) -> list[str]:
        made_from = {path: (labels[path] or "").partition("-")[0] for path in targets_of(item)}
        paths = [p for p, label in made_from.items() if labels[p] is not None and label not in own]
        if not paths or (hashed := hash_of(item.image)) is None:  # nothing is saved for it
            return []
        same = files_label(hashed, 0), files_label(hashed, mask_digest_of(item.mask))
        return [path for path in paths if made_from[path] not in same]

    if not overwrite and (theirs := list(chain(*on_readers(foreign_files, items)))):
        raise GpufeatError(
            f"Saving would replace {counted(len(theirs), 'file')} made for another image or edited "
            f"elsewhere, such as {theirs[0]}. Name another folder, or add {option('--overwrite')}."
        )
    return labels


def _keep_apart(folder: Path, inputs: Inputs, items: list[Item]) -> None:
    """Raise if cleaned images would lie among the photographs, whose names they have."""
    files = (item.file for item in items)
    homes = {str(Path(file.file).parent) for file in files if file and file.member is None}
    searched = [absolute(path) for path in (*inputs.paths, inputs.masks) if path]
    real = folder.resolve()
    clashes = [path for path in searched if real.is_relative_to(realpath(path))]
    if clashes := clashes or [home for home in homes if Path(home).resolve().is_relative_to(real)]:
        raise GpufeatError(
            f"{option('--save-cleaned')} would mix cleaned images with the inputs in "
            f"{clashes[0]}. Name a folder of its own, outside the inputs."
        )
