"""What a model is to score: a table, or images that are described with its settings."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from gpufeat.cohort.alterations import with_telling_families
from gpufeat.cohort.refusals import as_the_model_needs
from gpufeat.cohort.tables import Table, Tables, as_list, open_table
from gpufeat.errors import GpufeatError, option
from gpufeat.io.paths import user_path
from gpufeat.io.tables import column_names
from gpufeat.settings import Settings
from gpufeat.wording import abridged

if TYPE_CHECKING:
    from distributed import Client

    from gpufeat.cohort.extra import Inputs
    from gpufeat.run.arguments import Images
    from gpufeat.run.rows import Item
    from gpufeat.run.work import Progress


class Described(NamedTuple):
    table: pd.DataFrame
    settings: Settings  # the table's
    further: pd.DataFrame  # the inputs of `--with`
    source: Path | pd.DataFrame  # what `table` was opened from
    items: "list[Item]"  # each row's files, if images were given


def described(
    settings: Settings,
    wanted: "Inputs",
    inputs: "Table | Images",
    masks: "Images | None",
    extra: Tables,
    backend: str,
    workers: int | None,
    client: "Client | None" = None,
    progress: "Progress | None" = None,
) -> Described:
    """Open a table or describe images, and find the `wanted` further inputs of each row."""
    files = as_list(extra)
    source = _table_among(settings, inputs, masks is not None)
    if (files and not wanted) or (wanted and not files and source is None):
        raise GpufeatError(
            f"The model also takes {abridged(wanted)}. Give {option('--with')} a file of "
            "them by image id."
            if wanted
            else f"The model takes nothing beside the images. Leave out {option('--with')}."
        )
    items: list[Item] = []
    if source is None:
        from gpufeat.run.arguments import Inputs as ImageInputs
        from gpufeat.run.fallback import warn
        from gpufeat.run.runner import Job
        from gpufeat.run.work import describe_found

        found = ImageInputs.of(inputs, masks).find(settings, each_named=True)
        if not settings.given_masks:  # a list may name some
            found = replace(found, items=[item._replace(mask=None) for item in found.items])
        if found.notice:
            warn(found.notice)
        job = Job(with_telling_families(settings), backend, workers)
        rows = describe_found(found, job, client, progress)
        source, items = as_the_model_needs(rows, settings), found.items
    table, description = open_table(source)
    further = table[[]]
    if wanted:
        from gpufeat.cohort.extra import read_inputs  # the label reader is slow to import

        further = read_inputs(wanted, table, extra)
    return Described(table, description.settings, further, source, items)


def _table_among(settings: Settings, inputs: Any, masked: bool) -> Path | pd.DataFrame | None:
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    if tables := [one for one in given if _is_table(one)]:
        if len(given) > 1 or masked:
            raise GpufeatError(f"Give either one table, or images and their {option('--masks')}.")
        return as_list(tables)[0]
    if masked and not settings.given_masks:
        raise GpufeatError(
            "The model was trained on the outlines that gpufeat finds. Leave out "
            f"{option('--masks')}. To score outlines that you corrected, extract a table with "
            f"{option('--masks')} and {option('--segment-missing')}, and give that table."
        )
    if settings.needs_masks and not masked:
        from gpufeat.io.find import lists_masks

        if not lists_masks(given):
            raise GpufeatError(
                "The model was trained on given lesion masks. Name the masks of these images "
                f"with {option('--masks')}."
            )
    return None


def _is_table(given: Any) -> bool:
    """True for a table of features. A CSV file may instead be a list of images."""
    if not isinstance(given, str | PathLike):
        return isinstance(given, pd.DataFrame)
    path = user_path(given)
    if path.suffix.lower() == ".csv" and path.is_file():
        return {"hash", "status"} <= set(column_names(path))
    return path.suffix.lower() in (".parquet", ".pq")
