"""Extraction into memory. `gpufeat.resume` extracts into a file, with checkpoints."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
import pyarrow as pa

from gpufeat.run.arguments import Images, items_of
from gpufeat.run.arrow import table_parts
from gpufeat.run.choice import start_runner
from gpufeat.run.rows import Block, Item, Row
from gpufeat.run.runner import Job
from gpufeat.settings import Settings

if TYPE_CHECKING:
    from distributed import Client

Progress: TypeAlias = Callable[[int, int], None]


def extract(
    paths_or_arrays: Images,
    recipe: str = "full",
    backend: str = "auto",
    clean: bool = True,
    size: int = 600,
    masks: Images | None = None,
    *,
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
    items = items_of(paths_or_arrays, masks)
    settings = Settings.of(
        recipe,
        features,
        clean=clean,
        size=size,
        fast_decode=fast_decode,
        given_masks=any(item.mask is not None for item in items),
    )
    return describe_items(items, Job(settings, backend, workers), client, progress)


def describe_items(
    items: list[Item], job: Job, client: "Client | None" = None, progress: Progress | None = None
) -> pd.DataFrame:
    def counted() -> Iterator[Block[Row]]:
        done, notice = 0, None
        with closing(start_runner(job, client).blocks(items)) as blocks:
            for block in blocks:
                done += len(block.rows)
                if progress:
                    progress(done, len(items))
                if block.notice and not notice:
                    warnings.warn(notice := block.notice, RuntimeWarning, stacklevel=1)
                yield block

    frame = pa.concat_tables(table_parts(counted(), job.columns)).to_pandas()
    frame.attrs["gpufeat"] = job.description.to_dict()
    return frame
