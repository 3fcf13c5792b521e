"""gpufeat predict"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gpufeat.cli import options
from gpufeat.cli.output import print_lines, progress_bar
from gpufeat.models import NOTICE
from gpufeat.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from gpufeat.models.model import Model


def predict(
    model: options.ModelFile,
    inputs: options.Inputs,
    output: Annotated[Path, options.output("TABLE", "A .csv or .parquet file.")],
    masks: options.Masks = None,
    extra: options.FurtherInputs = None,
    backend: options.Backend = "auto",
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score images, or a table of features, with a model. For research, not for diagnosis."""
    from gpufeat.io.outputs import check_file
    from gpufeat.io.tables import is_csv, write_table
    from gpufeat.models.inputs import described
    from gpufeat.models.model import load_model

    is_csv(output)  # a wrong name is said before the work
    check_file(output, overwrite, [model, *inputs, *(extra or ())])
    loaded = load_model(model)
    with progress_bar("Extracting") as progress:
        needs = loaded.settings, loaded.extra
        given = described(*needs, inputs, masks, extra or (), backend, workers, progress=progress)
    answers = loaded.answers(given)
    write_table(answers.rows, output)
    finish(loaded, answers.rows, answers.advice, f"The scores are in {output}.")


def finish(model: "Model", rows: "pd.DataFrame", advice: str | None, written: str) -> None:
    """Print the summary, and exit with 1 if any image has no score."""
    scored, refused = rows[rows["status"] == "ok"], rows["no_lesion"] | rows["outlier"]
    if model.outcome:
        calls = f"The median of their predicted values is {scored['score'].median():.3g}."
    elif model.classes:
        named = (f"{(rows['predicted'] == name).sum():,} {name}" for name in model.classes)
        calls = f"It named {', '.join(named)}."
    else:
        calls = f"Of these, {rows['predicted'].sum():,} reached the threshold."
    total = f"The model scored {len(scored):,} of {counted(len(rows), 'image')}."
    lines = [model.describe(), f"{total} {calls}" if len(scored) else total]
    if failed := len(rows) - len(scored) - refused.sum():
        lines.append(
            f"{counted(failed, 'image')} could not be read or described. The output says why."
        )
    for why, count in rows["error"][refused].value_counts().items():
        lines.append(f"{counted(count, 'image')} got no score, with this reason: {why}.")
    if unusual := scored["unusual_size"].sum():
        sizes = "{:.0f} to {:.0f} pixels".format(*model.long_sides)
        lines.append(
            f"{counted(unusual, 'image')} had a size far outside that of the training images, "
            f"whose long sides were {sizes}. The output marks them."
        )
    if blank := sum(scored.get("blank_input", ())):
        lines.append(f"{counted(blank, 'image')} got a score despite a blank further input.")
    print_lines([*lines, *filter(None, [advice]), f"{written} {NOTICE}"])
    raise typer.Exit(1 if len(scored) < len(rows) else 0)
