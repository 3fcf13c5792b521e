"""Extraction into memory. `gpufeat.run.archive` extracts into a file, with checkpoints."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpufeat.errors import GpufeatError
from gpufeat.io.find import absolute
from gpufeat.io.images import check_array, on_host
from gpufeat.io.mask_pairing import pair_masks
from gpufeat.io.sources import Source
from gpufeat.io.tables import describe
from gpufeat.run.cluster import start_runner
from gpufeat.run.items import gather
from gpufeat.run.rows import InMemory, Item, table_parts
from gpufeat.run.runner import Job
from gpufeat.settings import Settings


def extract(
    paths_or_arrays: Any,
    recipe: str = "full",
    backend: str = "auto",
    clean: bool = True,
    size: int = 600,
    masks: Any = None,
    *,
    features: str | Iterable[str] | None = None,
    workers: int | None = None,
    fast_decode: bool = False,
    client: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> pd.DataFrame:
    """Describe images, one row each. An image that cannot be described is a `failed` row.

    Parameters
    ----------
    paths_or_arrays
        Files, folders, ZIPs and lists of paths, searched as `gpufeat extract` does. Or RGB or
        grey NumPy or CuPy arrays of uint8 or uint16: one, a list, or an (n, h, w, 3) stack.
        An array's id is its index.
    recipe, clean, size, features, fast_decode
        As the command's options.
    backend, workers
        "auto", "cuda" or "cpu", and the number of threads. Neither changes the table.
    masks
        A folder or ZIP to pair with files by id; or an array or a path for each image, in order.
    client
        A `distributed.Client` whose workers do the work.
    progress
        Called with the number of images done and the total.
    """
    settings = Settings.of(recipe, features, clean, size, fast_decode, masks is not None)
    images = _listed(paths_or_arrays)
    if all(map(_is_path, images)) and (masks is None or _is_path(masks)):
        items = gather(images, masks and Path(absolute(masks))).items
    else:
        items = _one_to_one(images, masks)
    return _frame(items, Job(settings, backend, workers), client, progress)


def extract_each(
    images: Any,
    settings: Settings,
    backend: str = "auto",
    workers: int | None = None,
    masks: Any = None,
) -> pd.DataFrame:
    """Row n is that of file or array n: nothing is searched, passed over or merged."""
    return _frame(_one_to_one(_listed(images), masks), Job(settings, backend, workers), None, None)


def _frame(
    items: list[Item], job: Job, client: Any, progress: Callable[[int, int], None] | None
) -> pd.DataFrame:
    runner = start_runner(job, client)

    def rows() -> Iterable[Any]:
        done = 0
        with closing(runner.blocks(items)) as blocks:
            for block in blocks:
                done += len(block.rows)
                if progress:
                    progress(done, len(items))
                yield from zip(*block, strict=True)

    frame = pa.concat_tables(table_parts(rows(), runner.facts.columns)).to_pandas()
    frame.attrs["gpufeat"] = describe(job.settings)
    return frame


def _is_path(thing: Any) -> bool:
    return isinstance(thing, str | PathLike)


def _is_array(thing: Any) -> bool:
    on_device = hasattr(thing, "__cuda_array_interface__") and hasattr(thing, "get")
    return on_device or (isinstance(thing, np.ndarray) and thing.dtype.kind in "biuf")


def _listed(images: Any) -> list[Any]:
    if _is_array(images):
        images = on_host(images)
        return list(images) if images.ndim == 4 else [images]
    if _is_path(images) or isinstance(images, bytes | Mapping) or not isinstance(images, Iterable):
        return [images]
    if isinstance(images, np.ndarray | pd.DataFrame) and images.shape[1:] == (1,):
        return list(np.asarray(images)[:, 0])
    if isinstance(images, pd.DataFrame):
        raise GpufeatError("Got a DataFrame of several columns. Pass its column of paths.")
    return list(images)


def _one_to_one(images: list[Any], masks: Any) -> list[Item]:
    if not images:
        raise GpufeatError("No images were given. Pass at least one path or array.")
    taken = [_taken(image, "image", index) for index, image in enumerate(images)]
    named = [
        image if isinstance(image, Source) else InMemory(str(index), image)
        for index, image in enumerate(taken)
    ]
    if masks is None:
        return list(map(Item, named))
    if _is_path(masks):
        files = [image for image in named if isinstance(image, Source)]
        if len(files) < len(named):
            raise GpufeatError("Arrays have no ids to pair by. Pass a mask for each, in a list.")
        return list(map(Item, files, pair_masks(files, Path(absolute(masks)), others=files)))
    if _is_array(masks):
        masks = on_host(masks)
        alone = masks.ndim == 2 or (masks.ndim == 3 and masks.shape[2] <= 4)
        masks = [masks] if alone else masks
    given = [_taken(mask, "mask", index) for index, mask in enumerate(masks)]
    if len(given) != len(named):
        raise GpufeatError(f"Got {len(named)} images and {len(given)} masks. Pass one for each.")
    return list(map(Item, named, given))


def _taken(thing: Any, role: str, index: int) -> Source | np.ndarray:
    if _is_path(thing):
        return Source.of_file(absolute(thing))
    if not _is_array(thing):
        raise GpufeatError(
            f"The {role} at index {index} is of type {type(thing).__name__}. "
            "Pass a path, or a NumPy or CuPy array."
        )
    array = on_host(thing)
    check_array(array, f"The {role} at index {index}", any_numbers=role == "mask")
    return array
