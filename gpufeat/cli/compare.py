"""gpufeat compare"""

from pathlib import Path
from typing import Annotated

import typer

from gpufeat.cli import options
from gpufeat.cli.output import print_lines


def compare(
    first: Annotated[
        Path, typer.Argument(metavar="REPORT_DIR", help="A report from `gpufeat evaluate`.")
    ],
    second: Annotated[
        Path, typer.Argument(metavar="REPORT_DIR", help="A second report on the same images.")
    ],
    output: Annotated[
        Path | None, options.output("CSV", "Also write the differences to this file.")
    ] = None,
    same_images: Annotated[
        bool,
        typer.Option("--same-images", help="Pair names such as 17.jpg although the files differ."),
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Subtract the first report's figures from the second's, on their common images."""
    from gpufeat.io.outputs import check_file
    from gpufeat.io.tables import is_csv, write_table
    from gpufeat.learn.figures import difference_as_text, titles
    from gpufeat.study import comparison

    if output:
        is_csv(output)  # a wrong name is said before the work
        check_file(output, overwrite, [first / "predictions.csv", second / "predictions.csv"])
    found = comparison.compare(first, second, same_images=same_images)
    if output:
        write_table(found, output)
    rows = found.astype(object).where(found.notna(), None).set_index("figure").to_dict("index")
    images, groups, others = (found.attrs[name] for name in ("images", "groups", "others"))
    lines = [
        f"Each line is the figure of {second} minus that of {first}, on their {images:,} common "
        f"images in {groups:,} groups."
    ]
    if any(others):
        lines.append(f"The first has {others[0]:,} further images, and the second {others[1]:,}.")
    for name, title in titles(rows).items():
        better = " (lower is better)" if name in ("brier", "mae") else ""
        lines.append(f"  {title:32}{difference_as_text(rows[name])}{better}")
    print_lines([*lines, *found.attrs.get("notes", ())])
