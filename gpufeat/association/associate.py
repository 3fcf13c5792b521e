"""`gpufeat.associate`, and its files: associations.csv, associations.html and the charts."""

from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from gpufeat import __version__
from gpufeat.association.charts import effects_chart, feature_chart
from gpufeat.association.effects import Associations, find_associations
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions, Names, as_names
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.outcomes import read_outcome
from gpufeat.cohort.tables import Tables
from gpufeat.features import FAMILIES, MEANINGS
from gpufeat.io import atomic
from gpufeat.io.outputs import check_folder
from gpufeat.io.paths import user_path
from gpufeat.io.tables import write_table
from gpufeat.models.model import NOTICE
from gpufeat.report.pages import render
from gpufeat.report.thumbnails import thumbnail

PAGE, TABLE = "associations.html", "associations.csv"
FILES = (PAGE, TABLE, "figures/association_*.svg")
_LEADING, _EXAMPLES, _LISTED = 6, 6, 20


def associate(
    tables: Tables,
    labels: Tables,
    outcome: str,
    *,
    adjust: Names | None = None,
    order: Names | None = None,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    **label_options: Unpack[LabelKeywords],
) -> pd.DataFrame:
    """Test each feature against a binary, ordinal or continuous outcome.

    Parameters
    ----------
    tables : path, DataFrame or list of them
        Tables from `gpufeat.extract`, all with the same settings.
    labels : path, DataFrame or list of them
        Label files, which need hold no diagnosis. Their lesion and patient ids form the groups.
    outcome : str
        A column of the labels: numbers, grades, two values, or diagnoses.
    adjust : str or list of str, optional
        Columns of the labels or the tables to adjust for, such as "age" or "qc_hair".
    order : str or list of str, optional
        The outcome's values from low to high, as a list or with commas between them.
    output : path, optional
        A folder for associations.csv, associations.html and the charts.
    overwrite : bool
        Whether earlier results there may be replaced.
    **label_options
        The options that say how labels are read. See `LabelKeywords`.

    Returns
    -------
    pandas.DataFrame
        A row for each `feature`, the smallest p first, with its `effect` in standard deviations,
        the `low` and `high` ends of its 95% interval, `p`, and the false discovery rate `q`. These
        are NaN for a feature that cannot be tested. `attrs["summary"]` says what was understood
        and found.

    Examples
    --------
    >>> import gpufeat
    >>> rows = gpufeat.associate("features.parquet", "labels.csv", "diagnosis")
    >>> list(rows)
    ['feature', 'effect', 'low', 'high', 'p', 'q']
    """
    options, levels = LabelOptions(**label_options), as_names(order)
    levels = tuple(levels[0].split(",")) if len(levels) == 1 else levels
    folder = None if output is None else user_path(output)
    if folder:
        check_folder(folder, FILES, overwrite)
    column = OutcomeColumn(str(outcome), levels)
    result = find_associations(*read_outcome(tables, labels, column, as_names(adjust), options))
    rows = result.table.reset_index()
    if folder:
        with atomic.replacing_folder(folder, FILES, result.cohort.files) as draft:
            write_table(rows, draft / TABLE)
            _write_page(result, draft)
    rows.attrs["summary"] = [*result.understood(), *result.finding(), result.unit()]
    return rows


def _write_page(result: Associations, folder: Path) -> None:
    features, tested = result.cohort.features, result.table.dropna()
    family_of = {name: family for family, one in FAMILIES.items() for name in one.columns}
    rows = tested.assign(
        name=tested.index,
        family=[family_of.get(name, "other") for name in tested.index],
        meaning=[MEANINGS.get(name, "") for name in tested.index],
        found=tested.index.isin(result.found.index),
        images=features.count(),
    )
    leading = rows[rows["found"]].drop_duplicates("family").head(_LEADING)
    charts = {name: feature_chart(features[name], result.outcome) for name in leading.index}
    charts["effects"] = effects_chart(rows)
    page = render(
        PAGE,
        {},
        result=result,
        counts=result.cohort.counts(),
        notice=NOTICE,
        version=__version__,
        charts=charts,
        leading=leading.to_dict("records"),
        examples={name: _examples(result, name) for name in leading.index},
        listed=rows.head(_LISTED).to_dict("records"),
    )
    (folder / PAGE).write_text(page, encoding="utf-8", errors="backslashreplace")
    (folder / "figures").mkdir()
    for name, chart in charts.items():
        (folder / "figures" / f"association_{name}.svg").write_bytes(chart)


def _examples(result: Associations, name: str) -> list[dict[str, Any]]:
    """At even steps through the feature's distinct values. The outcome has no say in the choice."""
    images, values = result.cohort.images, result.cohort.features[name]
    values = values[images["rank"].sort_values().index]
    values = values[np.isfinite(values)].drop_duplicates().sort_values()
    places = np.unique(np.round(np.linspace(0.05, 0.95, _EXAMPLES) * (len(values) - 1)).astype(int))
    return [
        {
            "id": images.at[row, "id"],
            "value": values[row],
            "outcome": images.at[row, "diagnosis"],  # the cell as it is written
            "picture": thumbnail(images.at[row, "path"], images.at[row, "hash"]),
        }
        for row in values.index[places]
    ]
