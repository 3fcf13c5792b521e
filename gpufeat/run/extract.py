"""Extraction into memory. `gpufeat.extraction` extracts into a file, with checkpoints."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
import pyarrow as pa

from gpufeat.run.arrow import table_parts, table_schema
from gpufeat.run.choice import start_runner
from gpufeat.run.copies import Work
from gpufeat.run.fallback import warn, with_fallback
from gpufeat.run.items import FoundItems
from gpufeat.run.loading import with_pseudonyms
from gpufeat.run.rows import Block, Item, Row
from gpufeat.run.runner import Job

if TYPE_CHECKING:
    from distributed import Client

Progress: TypeAlias = Callable[[int, int], None]


def describe_items(
    items: list[Item], job: Job, client: "Client | None" = None, progress: Progress | None = None
) -> pd.DataFrame:
    return describe_found(FoundItems(items), job, client, progress)


def describe_found(
    found: FoundItems, job: Job, client: "Client | None" = None, progress: Progress | None = None
) -> pd.DataFrame:
    work = Work(found.items, found.copies.originals, range(len(found.items)))

    def counted(job: Job) -> Iterator[Block[Row]]:
        done = 0
        runner = start_runner(job, client)
        at_the_start = runner.facts.notice
        with closing(runner.blocks(work.to_compute)) as blocks:
            for block in map(with_pseudonyms, blocks):
                done += len(block.rows)
                if progress:
                    progress(done, len(work.to_compute))
                yield block
        if runner.facts.notice and runner.facts.notice != at_the_start:  # a worker has failed
            warn(runner.facts.notice)

    def attempt(job: Job) -> list[pa.Table]:
        return list(table_parts(work.with_copies(counted(job)), job.columns))

    parts = with_fallback(job, attempt) if found.items else []
    frame = pa.concat_tables(parts or [table_schema(job.columns).empty_table()]).to_pandas()
    frame.attrs["gpufeat"] = found.described(job.description).to_dict()
    return frame
