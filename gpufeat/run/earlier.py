"""What earlier runs left at an output, and which of it this run may keep or would discard."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np

from gpufeat.errors import GpufeatError
from gpufeat.io.limits import ImageError
from gpufeat.io.sources import Source
from gpufeat.io.tables import column_names, is_csv, read_notes, read_parts, sidecar
from gpufeat.run.checkpoint import VALUE, Checkpoint
from gpufeat.run.items import Gathered, hash_of, on_readers
from gpufeat.run.loading import digest_of_mask
from gpufeat.run.receipts import known_copies, restore_receipts
from gpufeat.run.rows import Item, Row, table_schema

_ROW_COLUMNS = list(Row._fields[:6])
_NEXT_STEP = "Write to another file, or add --overwrite to discard what is there."


class Stored(NamedTuple):
    row: Row
    in_table: bool  # or else in the checkpoint
    offset: int  # of its values, in bytes


class Earlier:
    """Holds no values in memory. `notes` are those that this run's checkpoint would have."""

    def __init__(self, table: Path, notes: Mapping[str, Any], overwrite: bool) -> None:
        self.checkpoint = Checkpoint(table)
        self.copies: set[int] = set()
        self._table, self._notes, self._overwrite = table, notes, overwrite
        self._stored: list[Stored] = []  # good rows only: failed ones are always tried again
        self._table_rows = -1
        self._other_masks = False
        if table.exists():
            self._take(self._read_table)
        elif is_csv(table) and sidecar(table).exists():
            self._take(self._read_description)
        if self.checkpoint.path.exists():
            self._take(self._read_checkpoint)

    def match(self, gathered: Gathered) -> list[Stored | None]:
        """For each item, its good row if there is one."""
        items = gathered.items
        if not self._stored:
            return [None] * len(items)
        untouched = {stored.row.stamp: stored for stored in self._stored}
        kept = [untouched.get(item.stamp) for item in items]
        used = {stored.row.stamp for stored in kept if stored}
        spare = defaultdict(list)
        for stored in self._stored:
            if stored.row.stamp not in used:
                spare[stored.row.id].append(stored)
        doubtful = [n for n, item in enumerate(items) if not kept[n] and item.image.id in spare]
        found = on_readers(lambda n: _same_bytes(items[n], spare[items[n].image.id]), doubtful)
        for index, match in zip(doubtful, found, strict=True):
            kept[index] = match
        if not self._overwrite:
            self._refuse_to_lose([s.row for some in spare.values() for s in some], kept, gathered)
        return kept

    def is_finished(self, kept: list[Stored | None]) -> bool:
        """Whether the table already is, row for row, what this run would write."""
        return len(kept) == self._table_rows == len(self._stored) and kept == self._stored

    @contextmanager
    def values(self, kept: list[Stored | None]) -> Iterator[Callable[[Stored], np.ndarray]]:
        """Yield a function that fetches a row's values from disk, in any order."""
        columns = self._notes["columns"]
        places = {stored.in_table for stored in kept if stored}
        files: dict[bool, IO[bytes]] = {}
        with ExitStack() as stack:
            if False in places:
                files[False] = stack.enter_context(self.checkpoint.path.open("rb"))
            if True in places:
                files[True] = stack.enter_context(tempfile.TemporaryFile(dir=self._table.parent))
                for part in read_parts(self._table, columns):
                    matrix = np.asarray(part.to_tensor(null_to_nan=True))
                    files[True].write(np.ascontiguousarray(matrix, VALUE).data)

            def fetch(stored: Stored) -> np.ndarray:
                file = files[stored.in_table]
                file.seek(stored.offset)
                return np.frombuffer(file.read(len(columns) * VALUE.itemsize), VALUE)

            yield fetch

    def _take(self, read: Callable[[], object]) -> None:
        try:
            read()
        except GpufeatError as error:
            if not self._overwrite:
                raise GpufeatError(f"{error} {_NEXT_STEP}") from error

    def _read_description(self) -> dict[str, Any]:
        notes = read_notes(self._table)
        if "gpufeat" not in notes:
            path = self._table if self._table.exists() else sidecar(self._table)
            raise GpufeatError(f"{path} exists, and is not from `gpufeat extract`.")
        return notes

    def _read_table(self) -> None:
        notes, columns = self._read_description(), self._notes["columns"]
        self._check_settings(notes, self._table)
        if column_names(self._table) != table_schema(columns).names:
            raise GpufeatError(f"{self._table} has other columns than this run would write.")
        rows = [
            Row(*cells, 0, 0)  # type: ignore[call-arg]
            for part in read_parts(self._table, _ROW_COLUMNS)
            for cells in zip(*(column.to_pylist() for column in part.columns), strict=True)
        ]
        restore_receipts(rows, notes)
        size = len(columns) * VALUE.itemsize
        self._stored += (Stored(row, True, n * size) for n, row in enumerate(rows) if not row.error)
        self._table_rows, self.copies = len(rows), known_copies(notes)

    def _read_checkpoint(self) -> None:
        notes = self.checkpoint.read_notes()
        if not self.checkpoint.holds_rows():
            return
        self._check_settings(notes, self.checkpoint.path)
        if notes["columns"] != self._notes["columns"]:
            raise GpufeatError(f"{self.checkpoint.path} has other columns than this run's.")
        rows = self.checkpoint.read_rows()
        self._stored += (Stored(row, False, offset) for row, offset in rows if not row.error)

    def _check_settings(self, notes: Mapping[str, Any], path: Path) -> None:
        theirs, ours = notes["gpufeat"].get("settings", {}), self._notes["gpufeat"]["settings"]
        if changes := [name for name in ours if theirs.get(name) != ours[name]]:
            name = changes[0]
            raise GpufeatError(
                f"{path} was made with other settings ({name}: {theirs.get(name)} there, "
                f"{ours[name]} now)."
            )
        self._other_masks |= notes.get("masks") != self._notes["masks"]

    def _refuse_to_lose(
        self, spare: list[Row], kept: list[Stored | None], gathered: Gathered
    ) -> None:
        """A row may give way only to the same file elsewhere, or to its own file's new bytes."""
        if not spare:
            return
        moved = {(stored.row.id, stored.row.hash) for stored in kept if stored}
        replaced = set(gathered.copies.values())
        if not self._other_masks:
            replaced |= {
                cast(Source, item.image).path
                for item in gathered.items
                if not any(isinstance(file, Source) and file.problem for file in item[:2])
            }
        lost = [
            row for row in spare if (row.id, row.hash) not in moved and row.path not in replaced
        ]
        if lost:
            raise GpufeatError(
                f"This run has other images or masks, and would discard {len(lost):,} of the rows "
                f"of {self._table}, such as that of {lost[0].path}. Name the earlier inputs too, "
                "write to another file, or add --overwrite."
            )


def _same_bytes(item: Item, candidates: list[Stored]) -> Stored | None:
    """The row of a file that was moved, copied or touched, but not changed."""
    image = cast(Source, item.image)
    try:
        mask_digest = digest_of_mask(item.mask.read()) if isinstance(item.mask, Source) else 0
    except ImageError:
        return None
    wanted = (hash_of(image), mask_digest)
    for stored in candidates:
        if (stored.row.hash, stored.row.mask_digest) == wanted:
            return stored._replace(row=stored.row._replace(path=image.path, stamp=item.stamp))
    return None
