"""Inputs beside the features: columns of the labels, and tables that are keyed by image id."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.input_names import names_of
from gpufeat.cohort.keyed import as_numbers, read_keyed
from gpufeat.cohort.label_leaks import refuse_label_leaks
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.sheet import COLUMNS_LISTED
from gpufeat.cohort.labels.vocabulary import is_missing, normalized, normalized_value
from gpufeat.cohort.tables import Tables, as_list
from gpufeat.errors import GpufeatError, option
from gpufeat.io.paths import user_path
from gpufeat.wording import abridged, counted

# By name: a column's categories, or None for numbers. This is what a model remembers.
type Inputs = Mapping[str, list[str] | None]

MAX_CATEGORIES = 50
_TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".pq", ".json", ".jsonl")
_FEW_CODES = 8  # more different numbers are measurements, however they are written
_NUMERIC = re.compile(r"\W*\d[\d\s.,']*\W*")


def with_extra(
    cohort: Cohort, given: Tables, wanted: Inputs | None = None, check_leaks: bool = True
) -> Cohort:
    """With what `--with` names. A model's `wanted` inputs are found wherever they are."""
    named = [given] if isinstance(given, str | PathLike | pd.DataFrame) else list(given)
    if not named and not wanted:
        return cohort
    columns = [normalized(one) for one in named if isinstance(one, str) and not _is_file(one)]
    tables = as_list([one for one in named if not isinstance(one, str) or _is_file(one)])
    names = [str(one) if isinstance(one, Path) else f"table {n}" for n, one in enumerate(tables, 1)]
    keyed = [_keyed(table, cohort.images, cohort.details) for table in tables]
    at_hand = [cohort.details, _plainly(cohort.added)]
    if wanted is None:
        sources = dict(zip(names, keyed, strict=True))
        if columns:
            sources = {", ".join(columns): _pick(columns, at_hand)} | sources
        sources = {name: _as_values(source) for name, source in sources.items()}
    else:
        if odd := [name for name in columns if name not in wanted] + ([] if wanted else names):
            raise GpufeatError(
                f"The model was not trained with {abridged(odd)}. Leave out {option('--with')}."
            )
        sources = {abridged(wanted): _as_values(_pick(wanted, [*keyed, *at_hand]), wanted)}
    extra = pd.concat(sources.values(), axis=1)
    if twice := list(extra.columns[extra.columns.duplicated()]):
        raise GpufeatError(
            f"{option('--with')} gives {abridged(twice)} twice. Rename or leave out one of each."
        )
    if wanted is None and check_leaks:
        refuse_label_leaks(extra, cohort)
    notes = [
        f"The further inputs include {counted(source.shape[1], 'column')} ({name}), with a blank "
        f"for {counted(source.isna().any(axis=1).sum(), 'image')}."
        for name, source in sources.items()
    ]
    return replace(
        cohort,
        extra=extra,
        extra_sources={name: list(source) for name, source in sources.items()},
        notes=[*cohort.notes, *notes],
        inputs=replace(cohort.inputs, extra=[*columns, *names_of(tables, "EXTRA")]),
        files=[*cohort.files, *(one for one in tables if isinstance(one, Path))],
    )


def read_inputs(wanted: Inputs, table: pd.DataFrame, given: Tables) -> pd.DataFrame:
    """A model's further inputs for each row, from the table itself or from files keyed by id."""
    index, table = table.index, table.reset_index(drop=True)
    keyed = [_keyed(source, table) for source in as_list(given)]
    own = _plainly(table[[name for name in table if normalized(str(name)) in wanted]])
    return _as_values(_pick(wanted, [*keyed, own]), wanted).set_axis(index)


def require_learnable(extra: pd.DataFrame, train: np.ndarray) -> None:
    """A model learns the weight of each input from the rows of `train`, so they must state it."""
    if blank := list(extra.columns[extra.iloc[train].isna().all() & extra.notna().any()]):
        raise GpufeatError(
            f"{option('--with')} {abridged(blank)} is blank for every training image, so nothing "
            "can be learned from it. To evaluate another model's scores for the test images, give "
            f"their file to {option('--scores')}."
        )


def inputs_of(extra: pd.DataFrame) -> Inputs:
    return {
        str(name): None if column.dtype == float else sorted(column.dropna().unique())
        for name, column in extra.items()
    }


def encode(extra: pd.DataFrame, inputs: Inputs) -> pd.DataFrame:
    """Numbers: `with_age`, and a 0 or 1 in `with_sex=male`. A blank is of no category."""
    encoded = {}
    for name, categories in inputs.items():
        column, title = extra[name], f"with_{name.replace(' ', '_')}"
        if categories is None:
            encoded[title] = column
        else:
            encoded |= {f"{title}={category}": column == category for category in categories}
    return pd.DataFrame(encoded, extra.index, dtype=float)


def _is_file(name: str) -> bool:
    return name.lower().endswith(_TABLE_ENDINGS) or ("/" in name and user_path(name).exists())


def _plainly(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis([normalized(str(name)) for name in frame], axis=1)


def _keyed(
    source: Path | pd.DataFrame, images: pd.DataFrame, details: pd.DataFrame | None = None
) -> pd.DataFrame:
    if (values := read_keyed(source, images, details)).columns.empty:
        raise GpufeatError(
            f"A table of {option('--with')} holds nothing but ids. Add its columns of values."
        )
    return values


def _pick(names: Iterable[str], frames: list[pd.DataFrame]) -> pd.DataFrame:
    found = {name: [frame[name] for frame in frames if name in frame] for name in names}
    if lacking := [name.replace(" ", "_") for name in found if not found[name]]:
        known = abridged((n.replace(" ", "_") for frame in frames for n in frame), COLUMNS_LISTED)
        raise GpufeatError(
            "No column gives the input "
            f"{abridged(lacking)}{f'; there are {known}' if known else ''}. Give "
            f"{option('--with')} a file that has it, beside the images' ids."
        )
    return pd.DataFrame({name: _agreed(name, columns) for name, columns in found.items()})


def _agreed(name: str, columns: list[pd.Series]) -> pd.Series:
    if len(columns) == 1:
        return columns[0]
    texts = pd.concat(map(_categories, columns), axis=1)
    first = texts.ffill(axis=1).bfill(axis=1)
    if (first.ne(first.iloc[:, 0], axis=0) & texts.notna()).any(axis=None):
        raise GpufeatError(f"The input {name} is given twice, with other values. Keep only one.")
    return pd.concat(columns).dropna().groupby(level=0).first().reindex(texts.index)


def _as_values(frame: pd.DataFrame, wanted: Inputs | None = None) -> pd.DataFrame:
    """Floats, or plain text for categories. Blanks are NaN."""
    if wanted is not None:
        return pd.DataFrame({name: _as_learned(name, frame[name], wanted[name]) for name in wanted})
    columns = [_learnable(str(name), column) for name, column in frame.items()]
    return pd.DataFrame(dict(enumerate(columns))).set_axis(frame.columns, axis=1)


def _categories(column: pd.Series) -> pd.Series:
    stated = map_distinct(
        column.dropna().astype(str), lambda v: None if is_missing(v) else normalized_value(v)
    )
    return stated.astype(object).reindex(column.index)


def _learnable(name: str, column: pd.Series) -> pd.Series:
    if (numbers := as_numbers(column)) is not None:
        return numbers
    values = _categories(column)
    texts = list(map(str, column[values.notna()].unique()))
    if len(texts) > _FEW_CODES and np.mean([bool(_NUMERIC.fullmatch(t)) for t in texts]) > 0.8:
        odd = [text for text in texts if not re.fullmatch(r"-?[0-9]+([.,][0-9]+)?", text)]
        raise GpufeatError(
            f"{option('--with')} {name} holds numbers, but also {abridged(odd, 3)}. Write those "
            "as plain numbers, or leave them blank."
        )
    if values.nunique() > MAX_CATEGORIES:
        raise GpufeatError(
            f"{option('--with')} {name} has {values.nunique():,} different texts. Give numbers, "
            f"or at most {MAX_CATEGORIES} categories."
        )
    return values


def _as_learned(name: str, column: pd.Series, categories: list[str] | None) -> pd.Series:
    if categories is None:
        if (numbers := as_numbers(column)) is None:
            raise GpufeatError(f"The model takes {name} as a number, but here it holds text.")
        return numbers
    values = _categories(column)
    if strange := sorted(set(values.dropna()) - set(categories)):
        raise GpufeatError(
            f"The model never saw {abridged(strange)} as {name}. "
            f"Write one of {abridged(categories, MAX_CATEGORIES)}, or leave it blank."
        )
    return values
