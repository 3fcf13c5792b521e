"""`gpufeat.extract`: into memory, or into a file as the command does."""

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd

from gpufeat.extraction.table_file import extract_to_file
from gpufeat.io.tables import read_table
from gpufeat.run.arguments import Images, Inputs
from gpufeat.run.fallback import warn
from gpufeat.run.saved_folders import labels_at_targets, saving_job, with_targets
from gpufeat.run.shards import checked_shard
from gpufeat.run.work import Progress, describe_found
from gpufeat.settings import BackendName, RecipeName, SegmenterName, Settings

if TYPE_CHECKING:
    from distributed import Client


def extract(
    paths_or_arrays: Images,
    recipe: RecipeName = "full",
    backend: BackendName = "auto",
    clean: bool = True,
    size: int = 600,
    masks: Images | None = None,
    *,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    shard: tuple[int, int] | str | None = None,
    features: str | Iterable[str] | None = None,
    segmenter: SegmenterName | None = None,
    segment_missing: bool = False,
    save_masks: str | PathLike[str] | None = None,
    save_cleaned: str | PathLike[str] | None = None,
    workers: int | None = None,
    fast_decode: bool = False,
    client: "Client | None" = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Describe images, one row each. An image that cannot be described is a `failed` row.

    Parameters
    ----------
    paths_or_arrays : image, list of images, or mapping from ids to images
        Files, folders, containers, URLs and lists of paths, searched as `gpufeat extract` does.
        Or images in memory: a file's bytes, an open file, a PIL image, a NumPy or CuPy array, or
        a DLPack tensor, which may have its channels first. Arrays and tensors are RGB or grey,
        of uint8 or uint16, and may be a stack. Without a mapping, the id is the index.
    recipe : {"full", "kruk2015", "jaworek2016"}
        The cleaning, the segmenter and the families.
    backend : {"auto", "cuda", "cpu"}
        "auto" takes a GPU that works. The table is the same on each.
    clean : bool
        Whether noise, hair and frame are removed.
    size : int
        The long side that images are scaled to, from 17 to 8,000. 0 keeps each image's size.
    masks : path, list or mapping, optional
        A folder or container to pair with the images by id; a mask for each image, in order; or
        a mapping from ids to masks.
    output : path, optional
        A .parquet or .csv file to write, with checkpoints. The same call then resumes an
        interrupted run or updates the table, as `gpufeat extract` does.
    overwrite : bool
        Allow what is at `output`, or in the folders to save to, to be discarded.
    shard : (int, int) or str, optional
        `(K, N)` or `"K/N"`: describe only part K of N, counted from 0.
    features : str or list of str, optional
        Families in place of the recipe's, as a list or with commas.
    segmenter : {"network", "contrast", "region_growing"}, optional
        What finds the lesion; by default the recipe's, or that of the table at `output`.
    segment_missing : bool
        With `masks`: segment the images that have no mask.
    save_masks : path, optional
        A folder for each `<id>_segmentation.png`, at the original size.
    save_cleaned : path, optional
        A folder for each cleaned image, as `<id>.png` at the working size.
    workers : int, optional
        The cores to use; by default all. The table does not depend on it.
    fast_decode : bool
        Let the JPEG decoder shrink large files, which changes the values.
    client : distributed.Client, optional
        A Dask cluster whose workers do the work.
    progress : callable, optional
        Called with the number of images done and the total.

    Returns
    -------
    pandas.DataFrame
        The table. `attrs["gpufeat"]` holds its settings and the role of each column.

    Examples
    --------
    >>> import gpufeat
    >>> from gpufeat.synthetic import draw_lesion
    >>> table = gpufeat.extract([draw_lesion(0).pixels], features="shape")
    >>> table[["id", "status", "width", "height"]]
      id status  width  height
    0  0     ok    600     450
    """
    inputs, part = Inputs.of(paths_or_arrays, masks), checked_shard(shard)
    settings = Settings.of(
        recipe,
        features,
        clean=clean,
        size=size,
        fast_decode=fast_decode,
        given_masks=inputs.has_masks,
        segmenter=segmenter,
        segment_missing=segment_missing,
    )
    if output is None:
        job = saving_job(settings, backend, workers, save_masks, save_cleaned)
        found = with_targets(inputs.find(settings, part), inputs, job)
        labels_at_targets(found.items, overwrite)
        if found.notice:
            warn(found.notice)
        return describe_found(found, job, client, progress)
    extract_to_file(
        inputs,
        output,
        settings,
        backend=backend,
        workers=workers,
        save_masks=save_masks,
        save_cleaned=save_cleaned,
        keep_segmenter=segmenter is None,
        overwrite=overwrite,
        shard=part,
        client=client,
        warn=warn,
        progress=progress or (lambda done, total: None),
    )
    return read_table(output)
