"""What earlier runs left at an output, and which of it this run may keep or would discard."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpufeat.errors import GpufeatError, option
from gpufeat.extraction.checkpoint import Checkpoint
from gpufeat.extraction.file_stamps import restore_stamps, stored_numbers
from gpufeat.io.description import IDENTITY_COLUMNS, REQUIRED_COLUMNS, Description
from gpufeat.io.ids import canonical_id, file_id
from gpufeat.io.parallel import on_readers
from gpufeat.io.pseudonyms import key_id, keys_of, require_own_key
from gpufeat.io.sources import Source
from gpufeat.io.tables import column_names, is_csv, read_notes, read_parts, sidecar
from gpufeat.run.loading import as_row_of, hash_of, mask_digest_of
from gpufeat.run.rows import ROW, Block, Item, Row, Rows
from gpufeat.run.runner import Job
from gpufeat.run.work import Line
from gpufeat.settings import Settings

_GIVEN = "qc_given_mask"
_UNKNOWN = -1  # stands for a mask's digest, which a table loses when a user saves it again


def stored_settings(table: Path) -> Settings | None:
    """The settings of an output's checkpoint, or else of its table, if it has either."""
    checkpoint = Checkpoint(table)
    with suppress(GpufeatError, KeyError):  # `PreviousRuns` says what is wrong
        if checkpoint.path.exists() and checkpoint.holds_rows():
            return Description.from_dict(checkpoint.read_notes()["gpufeat"], table).settings
        if table.exists():
            return Description.from_dict(read_notes(table)["gpufeat"], table).settings
    return None


class Stored(NamedTuple):
    row: Row
    number: int  # the table's rows are counted first, and then the checkpoint's
    outdated: bool  # it has an older release's values, or fewer columns


class PreviousRuns:
    """The good rows of a table and of its checkpoint, without their values and fingerprints."""

    def __init__(self, table: Path, job: Job, masks: str | None, overwrite: bool) -> None:
        self.checkpoint = Checkpoint(table)
        self.copies: set[int] = set()
        self._table, self._job, self._masks, self._overwrite = table, job, masks, overwrite
        self._stored: list[Stored] = []  # good rows only: failed ones are always tried again
        self.table_rows = 0
        self._table_description: Mapping[str, Any] = {}
        self._unchanged: set[str] = set()  # the paths whose good rows must not become failed ones
        self._other_masks = False
        if table.exists() or (is_csv(table) and sidecar(table).exists()):
            self._unless_overwriting(self._read_table)
        if self.checkpoint.path.exists():
            self._unless_overwriting(self._read_checkpoint)
        self._stored = [self._with_own_key(s) if s.row.patient else s for s in self._stored]

    def match(self, items: list[Item]) -> list[Stored | None]:
        """Find each item's good row from an earlier run, if it has one, even if outdated."""
        if not self._stored:
            return [None] * len(items)
        untouched = {stored.row.stamp: stored for stored in self._stored}
        kept = [untouched.get(item.stamp) if _is_stamped(item) else None for item in items]
        for n, stored in enumerate(kept):
            if stored and stored.row.id != items[n].image.id:
                kept[n] = stored._replace(row=as_row_of(items[n], stored.row))
        if doubtful := [n for n, stored in enumerate(kept) if not stored]:
            for index, stored in zip(
                doubtful, self._by_bytes([items[n] for n in doubtful]), strict=True
            ):
                kept[index] = stored
        self._unchanged.update(_name(item) for item, s in zip(items, kept, strict=True) if s)
        if not self._overwrite:
            self._refuse_to_lose(items, kept)
        return kept

    def rows(self) -> list[Row]:
        return [stored.row for stored in self._stored]

    def guarded(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Pass blocks on, and then raise if an unchanged file's good row has now failed."""
        lost = []
        for block in blocks:
            lost += [row for row in block.failures if (row.path or row.id) in self._unchanged]
            yield block
        if lost and not self._overwrite:
            raise GpufeatError(
                f"{len(lost):,} of the images that have good rows in {self._table} now fail, such "
                f"as {lost[0].path or lost[0].id}: {lost[0].error}. The table is as it was. Remove "
                f"the cause and run again, or add {option('--overwrite')} to accept failed rows."
            )

    def is_finished(self, kept: list[Stored | None], description: Mapping[str, Any]) -> bool:
        """Whether the table already is, row for row, what this run would write."""
        stated = ("format", "settings", "shard", "shard_of")
        return (
            all(self._table_description.get(key) == description.get(key) for key in stated)
            and len(kept) == self.table_rows == len(self._stored)
            and kept == self._stored
        )

    def kept_lines(self, kept: list[Stored | None]) -> Iterator[tuple[int, Line]]:
        """Read the values and fingerprints again, and give each kept row with its item's index."""
        wanted = defaultdict(list)
        for index, stored in enumerate(kept):
            if stored:
                wanted[stored.number].append((index, stored.row))
        found: Iterable[tuple[int, tuple[Any, np.ndarray]]] = ()
        if wanted and min(wanted) < self.table_rows:
            found = enumerate(self._table_values())
        if wanted and max(wanted) >= self.table_rows:
            blocks = self.checkpoint.read_blocks()
            lines = (zip(block.rows.fingerprint, block.values, strict=True) for block in blocks)
            found = chain(found, enumerate(chain.from_iterable(lines), self.table_rows))
        for number, (fingerprint, values) in found:
            for index, row in wanted.get(number, ()):
                yield index, ((*row[:-1], fingerprint or None), values.tobytes())

    def _by_bytes(self, items: list[Item]) -> list[Stored | None]:
        """Find the rows of files that were moved, copied or touched, by reading those files."""
        # A checkpoint's rows are the newer, and come last.
        by_content = {_content(stored.row): stored for stored in self._stored}
        by_path = {stored.row.path: stored.row for stored in self._stored}
        ids = {key for key, *_ in by_content}

        def find(item: Item) -> Stored | None:
            if (key := canonical_id((item.file or item.image).stem)) not in ids:
                return None
            hashed, mask_digest = hash_of(item.image), mask_digest_of(item.mask)
            if same := by_content.get((key, hashed, mask_digest)):
                return same._replace(row=as_row_of(item, same.row))
            if row := by_path.get(_name(item)):  # a file that cannot be read may be unchanged
                same_mask = mask_digest in (None, row.mask_digest) or row.mask_digest == _UNKNOWN
                if same_mask and hashed in (None, row.hash):
                    self._unchanged.add(_name(item))
            return None

        return on_readers(find, items)

    def _table_values(self) -> Iterator[tuple[str | None, np.ndarray]]:
        for part in read_parts(self._table, [*self._job.columns, "fingerprint"]):
            values = np.asarray(part.select(self._job.columns).to_tensor(null_to_nan=True), float)
            yield from zip(part["fingerprint"].to_pylist(), values, strict=True)

    def _with_own_key(self, stored: Stored) -> Stored:
        """Mark a row as outdated if its patient was hashed with another private key."""
        for theirs in keys_of([stored.row.patient]):
            if theirs != key_id():
                self._unless_overwriting(partial(require_own_key, theirs, self._table))
                return stored._replace(outdated=True)
        return stored

    def _unless_overwriting(self, read: Callable[[], object]) -> None:
        """Call `read`, whose error stops the run unless earlier results may be discarded."""
        try:
            read()
        except GpufeatError as error:
            if not self._overwrite:
                raise GpufeatError(
                    f"{error} Write to another file, or add {option('--overwrite')} to discard "
                    "what is there."
                ) from error

    def _read_table(self) -> None:
        notes, has_rows = read_notes(self._table), self._table.exists()
        if "gpufeat" not in notes:
            path = self._table if has_rows else sidecar(self._table)
            raise GpufeatError(f"{path} exists, and is not from `gpufeat extract`.")
        if not has_rows:
            return
        names = column_names(self._table)
        outdated = self._is_outdated(notes, names, self._table)
        wanted = [name for name in (*Row._fields[:-1], _GIVEN) if name in names]
        cells: dict[str, list[Any]] = {name: [] for name in wanted}
        for part in read_parts(self._table, wanted):
            for name in wanted:
                cells[name] += part[name].to_pylist()
        given, rows = cells.pop(_GIVEN, 1), np.recarray(len(cells["id"]), ROW)
        for name, column in (cells | {"stamp": 0, "mask_digest": 0}).items():
            rows[name] = column
        if not restore_stamps(rows, notes) and notes["gpufeat"]["settings"].get("given_masks"):
            rows.mask_digest = np.where(given, _UNKNOWN, 0)
        self._add(rows, 0, outdated)
        self._table_description, self.table_rows = notes["gpufeat"], len(rows)
        self.copies = set(stored_numbers(notes, "copies").tolist())

    def _add(self, rows: Rows, first: int, outdated: bool) -> None:
        rows.fingerprint = None
        numbered = enumerate(map(Row._make, rows.tolist()), first)
        self._stored += (Stored(row, number, outdated) for number, row in numbered if not row.error)

    def _read_checkpoint(self) -> None:
        notes = self.checkpoint.read_notes()
        roles = Description.from_dict(notes["gpufeat"], self.checkpoint.path).roles
        if not self.checkpoint.holds_rows():
            return
        names = [*(roles["identity"] if roles else REQUIRED_COLUMNS), *notes["columns"]]
        outdated = self._is_outdated(notes, names, self.checkpoint.path)
        first = self.table_rows
        for block in self.checkpoint.read_blocks():
            self._add(block.rows, first, outdated)
            first += len(block.rows)
        if outdated:
            self.checkpoint.start_again()

    def _is_outdated(self, notes: Mapping[str, Any], names: list[str], path: Path) -> bool:
        """True if a file has older values or fewer columns. Raises if it cannot be updated."""
        theirs, ours = Description.from_dict(notes["gpufeat"], path), self._job.description
        grown = ours.settings.has_whole_recipe  # a recipe may have gained families since
        if changes := ours.settings.differences(theirs.settings, more_families=grown):
            raise GpufeatError(f"{path} was made with other settings: now {changes[0]}.")
        if theirs.values_version > ours.values_version:
            raise GpufeatError(f"{path} has the values of a newer release of gpufeat.")
        wanted = [*IDENTITY_COLUMNS, *self._job.columns]
        if not set(REQUIRED_COLUMNS) <= set(names) <= set(wanted):
            raise GpufeatError(f"{path} has other columns than this run would write.")
        self._other_masks |= notes.get("masks") != self._masks
        return theirs.values_version < ours.values_version or set(names) != set(wanted)

    def _refuse_to_lose(self, items: list[Item], kept: list[Stored | None]) -> None:
        """Raise if a good row would be lost, unless its file has only moved or changed."""
        if kept == self._stored:
            return
        moved = {_content(stored.row) for stored in kept if stored}
        by_path = {file.path: item for item in items if (file := item.file)}

        def gives_way(row: Row) -> bool:
            if _content(row) in moved:
                return True
            if not (item := by_path.get(row.path or "")) or _problem(item):
                return False
            # A given outline yields only to a new version of itself.
            return not row.mask_digest or (item.mask is not None and not self._other_masks)

        lost = [stored.row for stored in self._stored if not gives_way(stored.row)]
        if lost:
            item = by_path.get(lost[0].path or "")
            cause = f" ({problem})" if (problem := item and _problem(item)) else ""
            raise GpufeatError(
                f"This run has other images or masks, and would discard {len(lost):,} of the rows "
                f"of {self._table}, such as that of {lost[0].path or lost[0].id}{cause}. Name the "
                f"earlier inputs and masks too, write to another file, or add "
                f"{option('--overwrite')}."
            )


def _problem(item: Item) -> str | None:
    """What is known to be wrong with an item's image or mask before they are read."""
    files = item.file, item.mask
    return next((f.problem for f in files if isinstance(f, Source) and f.problem), None)


def _is_stamped(item: Item) -> bool:
    """True if the item consists of files, whose size and time would show a change."""
    return isinstance(item.image, Source) and isinstance(item.mask, Source | None)


def _name(item: Item) -> str:
    return file.path if (file := item.file) else item.image.id


def _content(row: Row) -> tuple[str, str | None, int | None]:
    return canonical_id(file_id(row.path) if row.path else row.id), row.hash, row.mask_digest
