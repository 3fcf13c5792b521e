"""An evaluation's figures and tables as lines for a terminal."""

from itertools import zip_longest

from gpufeat.learn.figures import Figures, as_text, difference_as_text, titles
from gpufeat.study.findings import Findings, Table
from gpufeat.study.shortcuts import CLUE_TITLES


def as_lines(found: Findings) -> list[str]:
    lead, rows = found.scored.lead, figure_rows(found.figures)
    title = titles(found.figures)[lead]
    values = [row.figures[lead]["value"] for row in found.folds]
    if len(each := [value for value in values if value is not None]) > 1 and not found.splits.names:
        rows.append([f"{title} of each fold", f"{min(each):.3f} to {max(each):.3f}"])
    for name, auc in found.shortcuts.aucs.items():
        if auc is not None:
            rows.append(
                [f"AUC of {CLUE_TITLES[name].lower()} alone", f"{auc:.3f}{found.told_apart}"]
            )
    lines = [found.heading(), *aligned(rows), ""]
    for table in found.tables():
        if table.rows:
            lines += [table.title, *aligned(_cells(table, lead)), ""]
    return [*lines, *found.conclusions(), *found.cautions()]


def figure_rows(figures: Figures) -> list[list[str]]:
    return [[title, as_text(figures[name])] for name, title in titles(figures).items()]


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def _cells(table: Table, lead: str) -> list[list[str]]:
    names, first = table.printed or (lead,), table.rows[0]
    sizes = [size for size in ("images", "positive") if size in first.sizes]
    headings = (titles(first.figures)[name] for name in names)
    cells = [["", *map(str.capitalize, sizes), *headings, table.gap_title]]
    for row in table.rows:
        counts = (f"{row.sizes[size]:,}" for size in sizes)
        figures = (as_text(row.figures[name], brief=True) for name in names)
        gap = (row.gap or {}).get(lead)
        cells.append([row.name, *counts, *figures, difference_as_text(gap) if gap else ""])
    return cells
