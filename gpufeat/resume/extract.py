"""`gpufeat.extract`: into memory, or into a file as the command does."""

import warnings
from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd

from gpufeat.io.find import lists_masks
from gpufeat.io.tables import read_table
from gpufeat.resume.table_file import extract_to_file
from gpufeat.run.arguments import Images, found_among, listed
from gpufeat.run.extract import Progress, describe_found
from gpufeat.run.runner import Job
from gpufeat.run.shards import checked_shard
from gpufeat.settings import Settings

if TYPE_CHECKING:
    from distributed import Client


def extract(
    paths_or_arrays: Images,
    recipe: str = "full",
    backend: str = "auto",
    clean: bool = True,
    size: int = 600,
    masks: Images | None = None,
    *,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    shard: tuple[int, int] | str | None = None,
    features: str | Iterable[str] | None = None,
    workers: int | None = None,
    fast_decode: bool = False,
    client: "Client | None" = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Describe images, one row each. An image that cannot be described is a `failed` row.

    Parameters
    ----------
    paths_or_arrays : path, array or list of them
        Files, folders, ZIPs and lists of paths, searched as `gpufeat extract` does. Or RGB or
        grey NumPy or CuPy arrays of uint8 or uint16: one, a list, or an (n, h, w, 3) stack.
        An array's id is its index.
    recipe : {"full", "kruk2015", "jaworek2016"}
        The cleaning, the segmenter and the families.
    backend : {"auto", "cuda", "cpu"}
        "auto" takes a GPU that works. The table is the same on each.
    clean : bool
        Whether noise, hair and frame are removed.
    size : int
        The long side that images are scaled to, from 17 to 8,000. 0 keeps each image's size.
    masks : path, array or list of them, optional
        A folder or ZIP to pair with files by id; or an array or a path for each image, in order.
    output : path, optional
        A .parquet or .csv file to write, with checkpoints. The same call then resumes an
        interrupted run or updates the table, as `gpufeat extract` does.
    overwrite : bool
        Allow what is at `output` to be discarded.
    shard : (int, int) or str, optional
        `(K, N)` or `"K/N"`: describe only part K of N, counted from 0.
    features : str or list of str, optional
        Families in place of the recipe's, as a list or with commas.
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
    images, part = listed(paths_or_arrays), checked_shard(shard)
    settings = Settings.of(
        recipe,
        features,
        clean=clean,
        size=size,
        fast_decode=fast_decode,
        given_masks=masks is not None or lists_masks(images),
    )
    if output is None:
        found = found_among(images, masks, shard=part)
        return describe_found(found, Job(settings, backend, workers), client, progress)
    extract_to_file(
        images,
        output,
        settings,
        backend=backend,
        workers=workers,
        masks=masks,
        overwrite=overwrite,
        shard=part,
        client=client,
        warn=lambda notice: warnings.warn(notice, RuntimeWarning, stacklevel=1),
        progress=progress or (lambda done, total: None),
    )
    return read_table(output)
