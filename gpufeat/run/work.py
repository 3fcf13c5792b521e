"""Which items a run has to compute, and how every item then gets its row."""

import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from gpufeat.io.pseudonyms import pseudonym
from gpufeat.io.tables import PART_ROWS
from gpufeat.run.arrow import table_parts, table_schema
from gpufeat.run.cluster import ClusterRunner
from gpufeat.run.fallback import warn, with_fallback
from gpufeat.run.items import FoundItems
from gpufeat.run.loading import as_row_of
from gpufeat.run.processes import ProcessRunner
from gpufeat.run.rows import Block, Row, as_rows
from gpufeat.run.runner import Job, Runner

if TYPE_CHECKING:
    import pandas as pd

type Progress = Callable[[int, int], None]
type Line = tuple[tuple[Any, ...], bytes]  # a row, and its values

_HELD_BYTES = 2**25  # of the rows that wait for their turn; more go to disk


def start_runner(job: Job, client: Any = None) -> Runner:
    return ProcessRunner(job) if client is None else ClusterRunner(job, client)


class Work:
    """An item is computed unless it has a `kept` row, or is a copy of an item that is computed."""

    def __init__(self, found: FoundItems, kept: Sequence[object] = ()) -> None:
        self._items, originals = found.items, found.copies.originals
        wanted = [n for n, row in enumerate(kept) if not row] if kept else range(len(self._items))
        shared, firsts = {*originals, *originals.values()}, {}  # type: ignore[var-annotated]
        self.copies: dict[int, int] = {}  # the computed item that gives each its values
        for n in filter(shared.__contains__, wanted):
            if (first := firsts.setdefault((originals.get(n, n), self._items[n].mask), n)) != n:
                self.copies[n] = first
        self.on_device = self.checked = 0  # as `Block` counts them
        self.to_compute = [self._items[n] for n in wanted if n not in self.copies]

    def computed(
        self, runner: Runner, progress: Progress, warn: Callable[[str], None] = warn
    ) -> Generator[Block, None, None]:
        """The rows of `to_compute`. Patients are keyed here, so that no worker needs the key."""
        done, known_notice = 0, runner.facts.notice
        if self.to_compute:
            with closing(runner.blocks(self.to_compute)) as blocks:
                for block in blocks:
                    patients = block.rows.patient
                    patients[:] = list(map(cache(pseudonym), patients))
                    self.on_device += block.on_device
                    self.checked += block.checked
                    yield block
                    progress(done := done + len(patients), len(self.to_compute))
        if runner.facts.notice and runner.facts.notice != known_notice:  # a worker has failed
            warn(runner.facts.notice)

    def in_order(
        self,
        computed: Iterable[Block],
        kept: Iterable[tuple[int, Line]] = (),
        folder: str | None = None,
    ) -> Iterator[Block]:
        """A row for every item. Kept rows and the originals of copies wait in `folder`."""
        if len(self.to_compute) == len(self._items):
            yield from computed
            return
        awaited, offsets = set(self.copies.values()), {}
        fresh = (line for block in computed for line in lines_of(block))
        with SpooledTemporaryFile(_HELD_BYTES, dir=folder) as held:

            def hold(index: int, line: Line) -> None:
                offsets[index] = held.seek(0, SEEK_END)
                pickle.dump(line, held)

            def line_of(index: int) -> Line:
                if (source := self.copies.get(index, index)) not in offsets:
                    line = next(fresh)
                    if index in awaited:
                        hold(index, line)
                    return line
                held.seek(offsets[source])
                row, values = pickle.load(held)
                return row if source == index else as_row_of(self._items[index], Row(*row)), values

            for index, line in kept:
                hold(index, line)
            for start in range(0, len(self._items), PART_ROWS):
                part = range(start, min(start + PART_ROWS, len(self._items)))
                rows, values = zip(*map(line_of, part), strict=True)
                yield Block(
                    as_rows(list(rows)), np.frombuffer(b"".join(values)).reshape(len(part), -1)
                )
            next(fresh, None)  # lets the runner finish


def lines_of(block: Block) -> Iterator[Line]:
    return zip(block.rows.tolist(), map(np.ndarray.tobytes, block.values), strict=True)


def describe_found(
    found: FoundItems, job: Job, client: Any = None, progress: Progress | None = None
) -> "pd.DataFrame":
    """The table of these items, in memory. If a GPU fails, all are described again."""
    work = Work(found)

    def attempt(job: Job) -> list[pa.Table]:
        runner = start_runner(job, client)
        with closing(work.computed(runner, progress or (lambda *_: None))) as computed:
            return list(table_parts(work.in_order(computed), job.columns))

    parts = with_fallback(job, attempt) if found.items else []
    frame = pa.concat_tables(parts or [table_schema(job.columns).empty_table()]).to_pandas()
    frame.attrs["gpufeat"] = found.described(job.description).to_dict()
    return frame
