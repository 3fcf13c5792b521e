"""Extraction into a file: resumable, incremental, and with only a few thousand rows in memory."""

import errno
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from gpufeat.errors import GpufeatError
from gpufeat.io.atomic import remove_partials
from gpufeat.io.find import absolute
from gpufeat.io.saved_masks import saved_label
from gpufeat.io.tables import describe, is_csv, read_parts, write_parts
from gpufeat.run.checkpoint import append
from gpufeat.run.cluster import start_runner
from gpufeat.run.earlier import Earlier, Stored
from gpufeat.run.items import gather, on_readers
from gpufeat.run.receipts import Receipts
from gpufeat.run.rows import Block, Item, Row, table_parts, table_schema
from gpufeat.run.runner import Job, Runner, mask_label
from gpufeat.settings import Settings

_NO_LESION = "qc_no_lesion"
_FAILURES_KEPT = 5


@dataclass
class Summary:
    device: str
    features: int
    rows: int
    computed: int  # the other rows were kept from earlier runs
    passed_over: Counter[str]
    failed: int = 0
    no_lesion: int = 0
    first_failures: list[Row] = field(default_factory=list)


def extract_to_file(
    inputs: Sequence[str | PathLike[str]],
    output: Path,
    settings: Settings,
    *,
    backend: str = "auto",
    workers: int | None = None,
    masks: Path | None = None,
    save_masks: Path | None = None,
    overwrite: bool = False,
    client: Any = None,
    say: Callable[[str], None] = lambda message: None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Summary:
    """What `gpufeat extract` does. `progress` counts only the images that need computing."""
    is_csv(output)
    output = Path(absolute(output))
    if output.is_dir():
        raise GpufeatError(f"{output} is a folder. Name a file for the table.")
    masks, save_masks = (place and Path(absolute(place)) for place in (masks, save_masks))
    with _sole_writer(output):
        runner = start_runner(Job(settings, backend, workers, save_masks is not None), client)
        facts = runner.facts
        if save_masks and not facts.finds_lesions:
            raise GpufeatError(
                "These features need no lesion, so there is no mask to save. "
                "Drop --save-masks, or add a lesion family, as in --features shape."
            )
        if masks and not facts.finds_lesions:
            say("These features describe the whole image, not the lesion, even with --masks.")
        notes = {
            "gpufeat": describe(settings),
            "columns": facts.columns,
            "masks": masks and str(masks),
        }
        earlier = Earlier(output, notes, overwrite)
        items, passed_over, copies = gathered = gather(inputs, masks, save_masks, earlier.copies)
        kept = earlier.match(gathered)
        if save_masks:
            kept = _with_saved_masks(kept, items, settings, overwrite)
        todo = [item for item, stored in zip(items, kept, strict=True) if stored is None]

        features = sum(not name.startswith("qc_") for name in facts.columns)
        summary = Summary(facts.device, features, len(items), len(todo), passed_over)
        if facts.notice:
            say(facts.notice)
        if earlier.is_finished(kept):
            if _NO_LESION in facts.columns:
                parts = read_parts(output, [_NO_LESION])
                summary.no_lesion = sum(part.column(0).to_pylist().count(1) for part in parts)
        else:
            with (
                closing(_checkpointed(runner, todo, earlier, notes, progress)) as fresh,
                earlier.values(kept) as fetch,
            ):
                _write(_in_order(kept, fetch, fresh), output, notes, copies, summary)
        earlier.checkpoint.path.unlink(missing_ok=True)
    return summary


@contextmanager
def _sole_writer(output: Path) -> Iterator[None]:
    """The system frees the lock when its holder dies, however that happens."""
    real = output.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(real.with_name(f".{real.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise GpufeatError(
            f"Another run is writing {output}. Wait for it to end, or write to another file."
        ) from error
    try:
        remove_partials(output)
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise GpufeatError(
            f"The disk is full ({error.strerror}). Free some space and give the same command: "
            "it goes on from where it was."
        ) from error
    finally:
        with suppress(OSError):  # Windows cannot remove an open file
            Path(lock.lock_file).unlink()
        lock.release()


def _with_saved_masks(
    kept: list[Stored | None], items: list[Item], settings: Settings, overwrite: bool
) -> list[Stored | None]:
    """A row whose saved mask is absent or out of date is computed again."""
    targets = [str(item.save_mask_to) for item in items]
    labels = on_readers(saved_label, targets)
    if "" in labels and not overwrite:
        raise GpufeatError(
            f"--save-masks would replace {labels.count(''):,} masks that were drawn or edited "
            f"elsewhere, such as {targets[labels.index('')]}. Name another folder, "
            "or add --overwrite."
        )
    return [
        stored
        if stored and label == mask_label(stored.row.hash, stored.row.mask_digest, settings)
        else None
        for stored, label in zip(kept, labels, strict=True)
    ]


def _checkpointed(
    runner: Runner,
    todo: list[Item],
    earlier: Earlier,
    notes: dict[str, Any],
    progress: Callable[[int, int], None],
) -> Generator[Block, None, None]:
    if not todo:
        return
    done = 0
    progress(done, len(todo))
    with earlier.checkpoint.open_to_append(notes) as file, closing(runner.blocks(todo)) as blocks:
        for block in blocks:
            append(file, block)
            done += len(block.rows)
            progress(done, len(todo))
            yield block


def _in_order(
    kept: list[Stored | None], fetch: Callable[[Stored], np.ndarray], fresh: Iterable[Block]
) -> Iterator[tuple[Row, np.ndarray]]:
    computed = (pair for block in fresh for pair in zip(*block, strict=True))
    for stored in kept:
        yield (stored.row, fetch(stored)) if stored else next(computed)


def _write(
    rows: Iterable[tuple[Row, np.ndarray]],
    output: Path,
    notes: dict[str, Any],
    copies: Iterable[int],
    summary: Summary,
) -> None:
    """The table is written while the rows come, so little is left to do after the last."""
    columns = notes["columns"]
    flag = columns.index(_NO_LESION) if _NO_LESION in columns else None
    receipts = Receipts()
    table_notes = {"masks": notes["masks"]}

    def counted() -> Iterator[tuple[Row, np.ndarray]]:
        for row, values in rows:
            receipts.add(row)
            if row.error:
                summary.failed += 1
                if summary.failed <= _FAILURES_KEPT:
                    summary.first_failures.append(row)
            elif flag is not None and values[flag] == 1:
                summary.no_lesion += 1
            yield row, values
        table_notes.update(receipts.notes(copies))

    parts = table_parts(counted(), columns)
    write_parts(parts, table_schema(columns), output, notes["gpufeat"], table_notes)
