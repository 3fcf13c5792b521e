"""From a user's images to PNG files of their inspections."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from gpufeat.errors import GpufeatError
from gpufeat.inspection.findings import inspect_sample
from gpufeat.inspection.sheet import draw_sheet
from gpufeat.io.atomic import check_replaceable, replacing
from gpufeat.io.outputs import check_file
from gpufeat.io.sources import Source
from gpufeat.run.engine import Engine
from gpufeat.run.items import find_items
from gpufeat.run.loading import load_item
from gpufeat.run.rows import Item, Row

MAX_SHEETS = 16  # in one PNG: browsers stop showing pictures that are much taller
_HEADING_LENGTH = 80


def write_inspections(
    inputs: Sequence[Path],
    output: Path,
    engine: Engine,
    masks: Path | None,
    overwrite: bool,
    progress: Callable[[int, int], None],
    say: Callable[[str], None],
) -> tuple[list[Path], list[Row]]:
    """All images in one PNG, one below another, or a PNG each if `output` is a folder. Gives the
    files that were written, and the rows of the images that could not be read."""
    found = find_items(inputs, masks, engine.settings)
    items = found.items
    targets = _targets(items, output)
    read = [Path(file.file) for item in items for file in item if isinstance(file, Source)]
    check_replaceable(targets, read)
    for target in targets:
        check_file(target, overwrite)
    if found.notice:
        say(found.notice)
    files, failures, done = [], [], 0
    for target, group in targets.items():
        sheets = []
        for item in group:
            row, sample = load_item(item, engine.settings)
            if sample is None:
                failures.append(row)
            else:
                engine.check([sample])
                headings = _headings(row, engine, sample.mask is not None)
                sheets.append(draw_sheet(inspect_sample(engine, sample), *headings))
            done += 1
            progress(done, len(items))
        if sheets:
            with replacing(target) as partial:
                Image.fromarray(np.vstack(sheets)).save(partial, "PNG", compress_level=3)
            files.append(target)
    return files, failures


def _targets(items: list[Item], output: Path) -> dict[Path, list[Item]]:
    if output.suffix.lower() == ".png" and not output.is_dir():
        if len(items) > MAX_SHEETS:
            raise GpufeatError(
                f"{len(items):,} images are too many for one PNG, which holds {MAX_SHEETS}. "
                "Name fewer, or give -o a folder to get a PNG for each."
            )
        return {output: items}
    if not output.is_dir() and (output.suffix or output.exists()):
        raise GpufeatError(f"{output} is neither a .png nor a folder. Give -o one of those.")
    targets, taken = {}, set()
    for item in items:
        name, namesakes = item.image.id, 1
        while name.casefold() in taken:
            namesakes += 1
            name = f"{item.image.id}_{namesakes}"
        taken.add(name.casefold())
        targets[output / f"{name}_inspection.png"] = [item]
    return targets


def _headings(row: Row, engine: Engine, has_mask: bool) -> tuple[str, str]:
    name = row.id if len(row.id) <= _HEADING_LENGTH else f"{row.id[:_HEADING_LENGTH]}…"
    details = f"{row.width} × {row.height} pixels · recipe {engine.settings.recipe}"
    return " ".join(name.split()), f"{details} · given mask" if has_mask else details
