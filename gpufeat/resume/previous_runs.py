"""What earlier runs left at an output, and which of it this run may keep or would discard."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from gpufeat.errors import GpufeatError, option
from gpufeat.io import fingerprints
from gpufeat.io.description import IDENTITY_COLUMNS, REQUIRED_COLUMNS, Description
from gpufeat.io.limits import ImageError
from gpufeat.io.sources import Source
from gpufeat.io.tables import column_names, is_csv, read_notes, read_parts, sidecar
from gpufeat.resume.checkpoint import VALUE, Checkpoint
from gpufeat.resume.file_stamps import known_copies, restore_stamps
from gpufeat.run.items import FoundItems, hash_of, on_readers
from gpufeat.run.loading import digest_of_mask
from gpufeat.run.rows import Block, Item, Row
from gpufeat.run.runner import Job


def _next_step() -> str:
    return f"Write to another file, or add {option('--overwrite')} to discard what is there."


class Stored(NamedTuple):
    row: Row
    in_table: bool  # or else in the checkpoint
    offset: int  # of its values, in bytes
    outdated: bool  # it has an older release's values, or fewer columns


class PreviousRuns:
    """Holds no values in memory, nor a table's fingerprints."""

    def __init__(self, table: Path, job: Job, masks: Path | None, overwrite: bool) -> None:
        self.checkpoint = Checkpoint(table)
        self.copies: set[int] = set()
        self._table, self._job, self._masks, self._overwrite = table, job, masks, overwrite
        self._stored: list[Stored] = []  # good rows only: failed ones are always tried again
        self._spilled = np.dtype(
            [("values", VALUE, len(job.columns)), ("fingerprint", f"S{fingerprints.LENGTH}")]
        )
        self._table_rows = -1
        self._other_masks = False
        if table.exists():
            self._take(self._read_table)
        elif is_csv(table) and sidecar(table).exists():
            self._take(self._read_description)
        if self.checkpoint.path.exists():
            self._take(self._read_checkpoint)

    def match(self, found: FoundItems) -> list[Stored | None]:
        """For each item, its good row if there is one, be it outdated."""
        items = found.items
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
        same = on_readers(lambda n: _same_bytes(items[n], spare[items[n].image.id]), doubtful)
        for index, match in zip(doubtful, same, strict=True):
            kept[index] = match
        if not self._overwrite:
            self._refuse_to_lose([s.row for some in spare.values() for s in some], kept, found)
        return kept

    def is_finished(self, kept: list[Stored | None]) -> bool:
        """Whether the table already is, row for row, what this run would write."""
        return len(kept) == self._table_rows == len(self._stored) and kept == self._stored

    @contextmanager
    def values(self, kept: list[Stored | None]) -> Iterator[Callable[[list[Stored]], Block[Row]]]:
        """Yield a function that fetches rows with their values from disk, in any order."""
        columns = self._job.columns
        places = {stored.in_table for stored in kept if stored}
        files: dict[bool, Any] = {}
        with ExitStack() as stack:
            if False in places:
                files[False] = stack.enter_context(self.checkpoint.path.open("rb"))
            if True in places:
                files[True] = stack.enter_context(tempfile.TemporaryFile(dir=self._table.parent))
                for part in read_parts(self._table, [*columns, "fingerprint"]):
                    spilled = np.empty(len(part), self._spilled)
                    spilled["values"] = np.asarray(part.select(columns).to_tensor(null_to_nan=True))
                    texts = part["fingerprint"].to_pylist()
                    spilled["fingerprint"] = [(t or "").encode("ascii", "replace") for t in texts]
                    files[True].write(spilled.data)

            def fetch(some: list[Stored]) -> Block[Row]:
                values = np.empty((len(some), len(columns)), VALUE)
                rows = []
                for (row, in_table, offset, _), line in zip(some, values, strict=True):
                    files[in_table].seek(offset)
                    files[in_table].readinto(line)
                    if in_table:
                        text = files[True].read(fingerprints.LENGTH).rstrip(b"\0")
                        row = row._replace(fingerprint=text.decode() or None)
                    rows.append(row)
                return Block(rows, values)

            yield fetch

    def _take(self, read: Callable[[], object]) -> None:
        try:
            read()
        except GpufeatError as error:
            if not self._overwrite:
                raise GpufeatError(f"{error} {_next_step()}") from error

    def _read_description(self) -> dict[str, Any]:
        notes = read_notes(self._table)
        if "gpufeat" not in notes:
            path = self._table if self._table.exists() else sidecar(self._table)
            raise GpufeatError(f"{path} exists, and is not from `gpufeat extract`.")
        return notes

    def _read_table(self) -> None:
        notes, names = self._read_description(), column_names(self._table)
        outdated = self._is_outdated(notes, names, self._table)
        wanted = [name for name in Row._fields if name in names and name != "fingerprint"]
        parts = read_parts(self._table, wanted)
        rows = [Row(**cells) for part in parts for cells in part.to_pylist()]
        restore_stamps(rows, notes)
        size = self._spilled.itemsize
        good = ((n, row) for n, row in enumerate(rows) if not row.error)
        self._stored += (Stored(row, True, n * size, outdated) for n, row in good)
        self._table_rows, self.copies = len(rows), known_copies(notes)

    def _read_checkpoint(self) -> None:
        notes = self.checkpoint.read_notes()
        roles = Description.from_dict(notes["gpufeat"], self.checkpoint.path).roles
        if not self.checkpoint.holds_rows():
            return
        names = [*(roles["identity"] if roles else REQUIRED_COLUMNS), *notes["columns"]]
        outdated = self._is_outdated(notes, names, self.checkpoint.path)
        good = ((row, offset) for row, offset in self.checkpoint.read_rows() if not row.error)
        self._stored += (Stored(row, False, offset, outdated) for row, offset in good)
        if outdated:
            self.checkpoint.start_again()

    def _is_outdated(self, notes: Mapping[str, Any], names: list[str], path: Path) -> bool:
        """Raises unless computing its rows again would lose nothing."""
        theirs, ours = Description.from_dict(notes["gpufeat"], path), self._job.description
        grown = ours.settings.has_whole_recipe  # a recipe may have gained families since
        if changes := ours.settings.differences(theirs.settings, more_families=grown):
            raise GpufeatError(f"{path} was made with other settings: now {changes[0]}.")
        if theirs.values_version > ours.values_version:
            raise GpufeatError(f"{path} has the values of a newer release of gpufeat.")
        wanted = [*IDENTITY_COLUMNS, *self._job.columns]
        if not set(REQUIRED_COLUMNS) <= set(names) <= set(wanted):
            raise GpufeatError(f"{path} has other columns than this run would write.")
        self._other_masks |= notes.get("masks") != (self._masks and str(self._masks))
        return theirs.values_version < ours.values_version or set(names) != set(wanted)

    def _refuse_to_lose(
        self, spare: list[Row], kept: list[Stored | None], found: FoundItems
    ) -> None:
        """A row may give way only to the same file elsewhere, or to its own file's new bytes."""
        if not spare:
            return
        moved = {(stored.row.id, stored.row.hash) for stored in kept if stored}
        replaced = set(found.copies.values())
        if not self._other_masks:
            replaced |= {
                cast(Source, item.image).path
                for item in found.items
                if not any(isinstance(file, Source) and file.problem for file in item[:2])
            }
        lost = [
            row for row in spare if (row.id, row.hash) not in moved and row.path not in replaced
        ]
        if lost:
            raise GpufeatError(
                f"This run has other images or masks, and would discard {len(lost):,} of the rows "
                f"of {self._table}, such as that of {lost[0].path}. Name the earlier inputs too, "
                f"write to another file, or add {option('--overwrite')}."
            )


def _same_bytes(item: Item, candidates: list[Stored]) -> Stored | None:
    """The row of a file that was moved, copied or touched, but not changed."""
    image = cast(Source, item.image)
    try:
        mask_digest = digest_of_mask(item.mask.read()) if isinstance(item.mask, Source) else 0
    except ImageError:
        return None
    wanted = (hash_of(image), mask_digest)
    for stored in reversed(candidates):  # a checkpoint's are the newer
        if (stored.row.hash, stored.row.mask_digest) == wanted:
            return stored._replace(row=stored.row._replace(path=image.path, stamp=item.stamp))
    return None
