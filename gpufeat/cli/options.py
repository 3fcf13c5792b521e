"""Options that several commands share, and their way to the library."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gpufeat.learn import names
from gpufeat.settings import RECIPES, SEGMENTERS, BackendName, Settings

Backend = Annotated[
    BackendName, typer.Option(help="auto uses a GPU if one works. cuda never uses the CPU.")
]
Workers = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="The number of cores. Default: all.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Allow existing results to be discarded.")
]
Masks = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="A folder or container of lesion masks, named by image id."),
]
SegmentMissing = Annotated[
    bool, typer.Option("--segment-missing", help="Segment the images that have no mask in --masks.")
]
Segmenter = Annotated[
    str | None,
    typer.Option(
        metavar="|".join(SEGMENTERS),
        help="The method that outlines the lesion. Default: the recipe's.",
    ),
]
Recipe = Annotated[
    str, typer.Option(metavar="|".join(RECIPES), help="The cleaning, segmenter and families.")
]
Features = Annotated[
    str | None, typer.Option(metavar="ks,glcm,...", help="Compute only these feature families.")
]
NoClean = Annotated[
    bool, typer.Option("--no-clean", help="Leave frame, noise and hair as they are.")
]
Size = Annotated[
    int, typer.Option(metavar="N", help="Scale the long side to N pixels; 0 does not scale.")
]
FastDecode = Annotated[
    bool,
    typer.Option(
        "--fast-decode", help="Shrink JPEG files while decoding. This changes the values."
    ),
]
Tables = Annotated[
    list[Path], typer.Argument(metavar="TABLE", help="Tables from `gpufeat extract`.")
]
Labels = Annotated[
    list[Path],
    typer.Option(metavar="FILE", help="A label file, or a folder of class folders. May repeat."),
]
Select = Annotated[
    names.Selection | None,
    typer.Option(case_sensitive=False, help="The feature selector. Default: the recipe's."),
]
Classifier = Annotated[
    names.ClassifierName | None,
    typer.Option(case_sensitive=False, help="The classifier. Default: the recipe's."),
]
Sensitivity = Annotated[
    float | None,
    typer.Option(
        metavar="X",
        help="The threshold's target sensitivity. By default it maximises balanced accuracy.",
    ),
]
Seed = Annotated[
    int, typer.Option(min=0, metavar="N", help="The random seed for the folds and all sampling.")
]
Folds = Annotated[
    int, typer.Option(min=2, metavar="N", help="The number of cross-validation folds.")
]
With = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        metavar="COLUMN|TABLE|MODEL",
        help="A column of the labels, a table keyed by id, or a model to start from. May repeat.",
    ),
]
Outcome = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="Predict this ordinal or continuous column in place of a class."
    ),
]
Order = Annotated[
    list[str] | None,
    typer.Option(metavar="LOW,...,HIGH", help="The outcome's values in order. May repeat."),
]
Patients = Annotated[
    names.Patients | None,
    typer.Option(help="Whether equal ids mean the model's own patients, where that is unclear."),
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file that `gpufeat train` wrote.")
]
Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT", readable=False, help="Images, folders, ZIPs or lists; or a table."
    ),
]
FurtherInputs = Annotated[
    list[Path] | None,
    typer.Option(
        "--with", metavar="TABLE", help="The model's further inputs, by image id. May repeat."
    ),
]


def output(metavar: str, meaning: str) -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=meaning)


def keywords(context: typer.Context, *without: str) -> dict[str, Any]:
    """The command's arguments for the library, whose keywords have the same names."""
    given = {name: value for name, value in context.params.items() if value is not None}
    return {name: value for name, value in given.items() if name not in without}


def settings(context: typer.Context) -> Settings:
    """From the options of a command that describes its `inputs`."""
    from gpufeat.io.find import lists_masks

    given = context.params
    alike = "recipe", "features", "size", "fast_decode", "segmenter", "segment_missing"
    masked = given["masks"] or lists_masks(given["inputs"])
    choices = {name: given[name] for name in alike}
    return Settings.of(clean=not given["no_clean"], given_masks=masked, **choices)
