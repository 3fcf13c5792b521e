"""gpufeat calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli import learning
from gpufeat.cli.options import Overwrite
from gpufeat.cli.output import check_output, print_lines
from gpufeat.cli.predict import FurtherInputs, ModelFile


def calibrate(
    model: ModelFile,
    tables: learning.Tables,
    labels: learning.Labels,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", help="The new model file.")
    ],
    sensitivity: Annotated[
        float | None,
        typer.Option(metavar="X", help="Aim the threshold at this. Default: the model's own aim."),
    ] = None,
    extra: FurtherInputs = None,
    id_column: learning.IdColumn = None,
    label_column: learning.LabelColumn = None,
    positive: learning.Positive = None,
    group: learning.Group = None,
    not_group: learning.NotGroup = None,
    where: learning.Where = None,
    overwrite: Overwrite = False,
) -> None:
    """Set a model's calibration and threshold anew, from another clinic's labelled images."""
    from gpufeat.learn.figures import as_text, titles
    from gpufeat.models.model import NOTICE, load_model
    from gpufeat.study import recalibration

    check_output(output, overwrite, [model, *tables, *labels, *(extra or ())])
    frozen = load_model(model)
    dataset = learning.read_and_explain(
        tables,
        labels,
        [str(file) for file in extra or ()],
        frozen,
        id_column=id_column,
        label_column=label_column,
        positive=positive,
        group=group,
        not_group=not_group,
        where=where,
    )
    check_output(output, overwrite, dataset.files)  # some were found beside the labels
    calibrated = recalibration.calibrate(frozen, dataset, sensitivity=sensitivity)
    calibrated.save(output)

    record, said = calibrated.about["calibration"], dataset.summary()
    before, after = record["before"], record["after"]
    print_lines(
        [
            *(line for line in record["summary"] if line not in said),
            "",
            f"  {'On these images':32}{'Before':24}After, which flatters",
            *(
                f"  {title:32}{as_text(before[name]):23} {as_text(after[name])}"
                for name, title in titles(before).items()
            ),
            f"Model: {output}. {calibrated.describe()} {NOTICE}",
        ]
    )
