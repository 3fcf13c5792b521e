"""`gpufeat.associate`, and its files: associations.csv, associations.html and the charts."""

from os import PathLike
from typing import Unpack

import pandas as pd

from gpufeat.association.effects import find_associations
from gpufeat.cohort.extra import with_extra
from gpufeat.cohort.labels.options import LabelKeywords, LabelOptions, Names, as_names
from gpufeat.cohort.labels.outcome_column import OutcomeColumn
from gpufeat.cohort.outcomes import read_outcome
from gpufeat.cohort.tables import Tables
from gpufeat.io import atomic
from gpufeat.io.outputs import check_folder
from gpufeat.io.paths import user_path
from gpufeat.io.tables import write_table

PAGE, TABLE = "associations.html", "associations.csv"
FILES = (PAGE, TABLE, "figures/association_*.svg")


def associate(
    tables: Tables,
    labels: Tables,
    outcome: str,
    *,
    extra: Tables = (),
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
    extra : str, path, DataFrame or list of them, optional
        Your own columns, which are tested beside the features as `with_<name>`: columns of the
        labels or the tables, or files that are keyed by image id.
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
    cohort, values, covariates = read_outcome(tables, labels, column, as_names(adjust), options)
    result = find_associations(with_extra(cohort, extra, check_leaks=False), values, covariates)
    rows = result.table.reset_index()
    if folder:
        from gpufeat.association.page import write_page  # which loads the engine

        with atomic.replacing_folder(folder, FILES, result.cohort.files) as draft:
            write_table(rows, draft / TABLE)
            write_page(result, draft / PAGE)
    rows.attrs["summary"] = [*result.understood(), *result.finding(), result.unit()]
    return rows
