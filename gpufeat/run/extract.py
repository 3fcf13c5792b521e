"""Extraction into memory. `gpufeat.extraction` extracts into a file, with checkpoints."""

from contextlib import closing
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from gpufeat.run.arrow import table_parts, table_schema
from gpufeat.run.fallback import warn, with_fallback
from gpufeat.run.items import FoundItems
from gpufeat.run.runner import Job
from gpufeat.run.work import Progress, Work, start_runner

if TYPE_CHECKING:
    from distributed import Client

__all__ = ["Progress", "describe_found"]


def describe_found(
    found: FoundItems, job: Job, client: "Client | None" = None, progress: Progress | None = None
) -> pd.DataFrame:
    """The table of these items. If a GPU fails, all are described again on a safer route."""
    work = Work(found)

    def attempt(job: Job) -> list[pa.Table]:
        runner = start_runner(job, client)
        with closing(work.computed(runner, progress or (lambda *_: None), warn)) as computed:
            return list(table_parts(work.in_order(computed), job.columns))

    parts = with_fallback(job, attempt) if found.items else []
    frame = pa.concat_tables(parts or [table_schema(job.columns).empty_table()]).to_pandas()
    frame.attrs["gpufeat"] = found.described(job.description).to_dict()
    return frame
