"""Extraction into a file: resumable, incremental, and with only a few thousand rows in memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gpufeat.errors import GpufeatError, option
from gpufeat.extraction.file_stamps import FileStamps
from gpufeat.extraction.previous_runs import PreviousRuns, Stored, stored_settings
from gpufeat.features import column_roles, needs_lesions
from gpufeat.io.atomic import remove_partials, writing_to
from gpufeat.io.outputs import check_file
from gpufeat.io.paths import absolute, user_path
from gpufeat.io.saved_masks import saved_label
from gpufeat.io.tables import is_csv, read_parts, write_parts
from gpufeat.run.arguments import Images, Inputs
from gpufeat.run.arrow import table_parts, table_schema
from gpufeat.run.fallback import DeviceFault, with_fallback
from gpufeat.run.rows import Block, Item, Row
from gpufeat.run.runner import Job
from gpufeat.run.saved_folders import labels_at_targets, saving_job, targets_of, with_targets
from gpufeat.run.saving import label_of
from gpufeat.run.shards import Shard
from gpufeat.run.work import Progress, Work, start_runner
from gpufeat.settings import Settings

_COUNTED = ("qc_no_lesion", "qc_given_mask")
_FAILURES_KEPT = 5


@dataclass
class Summary:
    device: str
    features: int
    rows: int
    computed: int
    copies: int  # they took a computed file's values; all other rows are from earlier runs
    passed_over: Counter[str]
    on_device: int = 0  # of the computed files, those that a GPU decoded
    checked: int = 0  # of a GPU's rows, those that were compared with the CPU's
    failed: int = 0
    flagged: Counter[str] = field(default_factory=Counter)  # the rows with a 1, by `qc_*` column
    first_failures: list[Row] = field(default_factory=list)


def extract_to_file(
    inputs: Images | Inputs,
    output: str | PathLike[str],
    settings: Settings,
    *,
    backend: str = "auto",
    workers: int | None = None,
    masks: Images | None = None,
    save_masks: str | PathLike[str] | None = None,
    save_cleaned: str | PathLike[str] | None = None,
    overwrite: bool = False,
    keep_segmenter: bool = False,
    shard: Shard | None = None,
    client: Any = None,
    say: Callable[[str], None] = lambda message: None,
    warn: Callable[[str], None] | None = None,
    progress: Progress = lambda done, total: None,
) -> Summary:
    """What `gpufeat extract` does. `progress` counts only the images that need computing.

    `warn` gets the messages about a faulty device or worker, which otherwise go to `say`.
    `keep_segmenter` is for a user who named none: an existing table then keeps its own.
    """
    output, warn = Path(absolute(user_path(output))), warn or say
    is_csv(output)
    given = Inputs.of(inputs, masks)
    # Whether an earlier table may be replaced is for `PreviousRuns` to say.
    check_file(output, True, (Path(absolute(path)) for path in given.paths))
    if keep_segmenter:
        settings = _with_stored_segmenter(settings, output, say)
    if settings.given_masks and not needs_lesions(settings):
        say(
            "These features describe the whole image, not the lesion, even with "
            f"{option('--masks')}."
        )

    def attempt(job: Job) -> Summary:
        runner = start_runner(job, client)
        facts = runner.facts
        previous = PreviousRuns(output, job, given.masks, overwrite)
        found = with_targets(given.find(settings, shard, previous.copies), given, job)
        if found.notice:
            warn(found.notice)
        description = found.described(job.description).to_dict()
        notes = {"gpufeat": description, "columns": job.columns, "masks": given.masks}
        notes["mask_lists"] = given.mask_lists
        items = found.items
        kept = previous.match(items)
        if outdated := sum(bool(stored and stored.outdated) for stored in kept):
            say(f"Updating {outdated:,} rows: this release has newer values or more columns.")
            kept = [None if stored and stored.outdated else stored for stored in kept]
        if job.masks_folder or job.cleaned_folder:
            labels = labels_at_targets(items, overwrite, previous.rows())
            kept = _with_saved_files(kept, items, settings, labels)
        work = Work(found, kept)
        todo = work.to_compute

        features = len(column_roles(settings)["feature"])
        summary = Summary(
            facts.device, features, len(items), len(todo), len(work.copies), found.passed_over
        )
        if facts.notice:
            say(facts.notice)
        if previous.is_finished(kept, description):
            for name in set(_COUNTED) & set(job.columns):
                parts = read_parts(output, [name])
                summary.flagged[name] = sum(part[0].to_pylist().count(1) for part in parts)
        else:
            if todo:
                progress(0, len(todo))
            with (
                _withdrawing(previous, items, kept),
                closing(work.computed(runner, progress, warn)) as computed,
                closing(previous.checkpoint.appending(computed, notes)) as fresh,
            ):
                blocks = work.in_order(fresh, previous.kept_lines(kept), str(output.parent))
                _write(previous.guarded(blocks), output, notes, found.copies.receipts, summary)
            summary.device = runner.facts.device
            summary.on_device, summary.checked = work.on_device, work.checked
        previous.checkpoint.path.unlink(missing_ok=True)
        return summary

    job = saving_job(settings, backend, workers, save_masks, save_cleaned)
    with writing_to(output), _sole_writer(output):
        return with_fallback(job, attempt, warn)


def _with_stored_segmenter(
    settings: Settings, output: Path, say: Callable[[str], None]
) -> Settings:
    """Take the segmenter of the table at `output`, since models trained on it need that."""
    theirs = stored_settings(output)
    if not theirs or theirs.segmenter == settings.segmenter:
        return settings
    resumed = replace(settings, segmenter=theirs.segmenter)
    if resumed.differences(theirs, more_families=resumed.has_whole_recipe):
        return settings  # no row could be kept anyway
    if not settings.needs_masks:
        say(
            f"{output.name} keeps the {theirs.segmenter} segmenter that it was made with. To "
            f"change it, add {option('--segmenter', settings.segmenter)} and "
            f"{option('--overwrite')}."
        )
    return resumed


@contextmanager
def _withdrawing(
    previous: PreviousRuns, items: list[Item], kept: list[Stored | None]
) -> Iterator[None]:
    """On a `DeviceFault`, delete the checkpoint's rows and the saved files that a GPU made."""
    try:
        yield
    except DeviceFault:
        left = previous.table_rows + previous.checkpoint.withdraw_gpu_rows()
        for item, stored in zip(items, kept, strict=True):
            stays = stored and stored.number < left
            for path in filter(saved_label, () if stays else targets_of(item)):
                Path(path).unlink()
        raise


@contextmanager
def _sole_writer(output: Path) -> Iterator[None]:
    """Lock the output against other runs. The system frees the lock if this process dies."""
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
    finally:
        with suppress(OSError):  # Windows cannot remove an open file
            Path(lock.lock_file).unlink()
        lock.release()


def _with_saved_files(
    kept: list[Stored | None], items: list[Item], settings: Settings, labels: dict[str, str | None]
) -> list[Stored | None]:
    """Drop the kept rows whose saved mask or cleaned image is absent or out of date."""
    return [
        stored
        if stored and all(labels[p] == label_of(stored.row, settings) for p in targets_of(item))
        else None
        for stored, item in zip(kept, items, strict=True)
    ]


def _write(
    blocks: Iterable[Block],
    output: Path,
    notes: dict[str, Any],
    copies: list[int],
    summary: Summary,
) -> None:
    """Write the table while its rows arrive, and count them in the summary."""
    columns = notes["columns"]
    places = {name: columns.index(name) for name in _COUNTED if name in columns}
    stamps = FileStamps()
    table_notes = {key: notes[key] for key in ("masks", "mask_lists")}

    def counted() -> Iterator[Block]:
        for block in blocks:
            stamps.add(block.rows)
            failures = block.failures
            summary.failed += len(failures)
            summary.first_failures = [*summary.first_failures, *failures][:_FAILURES_KEPT]
            for name, place in places.items():
                summary.flagged[name] += int((block.values[:, place] == 1).sum())
            yield block
        table_notes.update(stamps.notes(copies))

    parts = table_parts(counted(), columns)
    write_parts(parts, table_schema(columns), output, notes["gpufeat"], table_notes)
