"""gpufeat extract"""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpufeat.cli import options
from gpufeat.cli.output import echo, print_lines, progress_bar, say
from gpufeat.wording import counted

if TYPE_CHECKING:
    from gpufeat.extraction.table_file import Summary


def extract(
    context: typer.Context,
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT",
            help="Images, folders, containers (ZIP, tar, HDF5, Parquet), URLs or lists of paths.",
        ),
    ],
    output: Annotated[Path, options.output("TABLE", "A .parquet or .csv file.")],
    recipe: options.Recipe = "full",
    features: options.Features = None,
    no_clean: options.NoClean = False,
    size: options.Size = 600,
    fast_decode: options.FastDecode = False,
    segmenter: options.Segmenter = None,
    masks: options.Masks = None,
    segment_missing: options.SegmentMissing = False,
    save_masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each <id>_segmentation.png here.")
    ] = None,
    save_cleaned: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each cleaned image here, as <id>.png.")
    ] = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="K/N", help="Describe only part K of N, counted from 0."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    backend: options.Backend = "auto",
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compute a table of features. The same command resumes a run or updates a table."""
    from gpufeat.io.outputs import check_writable
    from gpufeat.jit import compiling_seconds
    from gpufeat.run.shards import checked_shard

    part, settings = checked_shard(shard), options.settings(context)
    for folder in filter(None, [save_masks, save_cleaned]):
        check_writable(folder)
    started, compiled_before = time.perf_counter(), compiling_seconds()
    try:
        with ExitStack() as stack:
            from gpufeat.extraction.table_file import extract_to_file

            client = None
            if scheduler:
                from gpufeat.run.cluster import connected

                client = stack.enter_context(connected(scheduler))
                if not client.nthreads():
                    say(f"Waiting for a worker to join {scheduler}.")
            summary = extract_to_file(
                inputs,
                output,
                settings,
                backend=backend,
                workers=workers,
                masks=masks,
                save_masks=save_masks,
                save_cleaned=save_cleaned,
                overwrite=overwrite,
                keep_segmenter=segmenter is None,
                shard=part,
                client=client,
                say=say,
                progress=stack.enter_context(progress_bar("Extracting")),
            )
    except KeyboardInterrupt:
        say("Interrupted. Run the same command again to resume.")
        raise typer.Exit(130) from None
    print_summary(
        summary, output, time.perf_counter() - started, compiling_seconds() - compiled_before
    )
    raise typer.Exit(1 if summary.failed else 0)


def print_summary(summary: "Summary", output: Path, seconds: float, compiling: float = 0) -> None:
    from gpufeat.io.find import list_reasons

    seconds -= compiling
    rate = f" ({summary.computed / seconds:,.1f} images/s)" if summary.computed else ""
    kept = summary.rows - summary.computed - summary.copies
    no_lesion, given = (summary.flagged[name] for name in ("qc_no_lesion", "qc_given_mask"))
    decoders = {"GPU": summary.on_device, "host": summary.computed - summary.on_device}
    lines = {
        "Table": f"{output}, {summary.features} features",
        "Backend": summary.device,
        "Images": f"{summary.rows - summary.failed:,} ok, {summary.failed:,} failed",
        "Computed": f"{summary.computed:,} in {seconds:,.1f} s{rate}",
        "Compiled": compiling and f"for {compiling:,.1f} s more, which later runs do not need",
        "Decoded": ", ".join(
            f"{count:,} on the {where}" for where, count in decoders.items() if count
        ),
        "Copies": summary.copies and f"{summary.copies:,} took the values of an identical file",
        "Checked": summary.checked
        and f"{counted(summary.checked, 'row')} against the CPU, equal in every bit",
        "Kept": kept and f"{kept:,} from earlier runs",
        "Outlines": given and f"{given:,} given",
        "No lesion": no_lesion and f"{no_lesion:,} (their lesion columns are NaN)",
        "Passed over": list_reasons(summary.passed_over),
    }
    for name, text in lines.items():
        if text:
            echo(f"{name + ':':13}{typer.format_filename(str(text))}")
    print_lines(f"{'Failed:':13}{row.path}: {row.error}" for row in summary.first_failures)
    if more := summary.failed - len(summary.first_failures):
        echo(f"{'':13}and {more:,} more: see the table's `error` column")
