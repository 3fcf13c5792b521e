"""Subsets of the images by the columns of the labels and the tables: `--where` and `--by`."""

import ast
import re

import numpy as np
import pandas as pd

from gpufeat.cohort.labels.sheet import COLUMNS_LISTED
from gpufeat.cohort.labels.vocabulary import is_missing, normalized
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import abridged

MAX_SUBGROUPS = 50
_FEW_NUMBERS = 8


def find_column(details: pd.DataFrame, name: str, flag: str) -> str:
    """The plain name of the column that an option names."""
    if normalized(name) not in details:
        known = abridged((column.replace(" ", "_") for column in details), COLUMNS_LISTED)
        raise GpufeatError(f"There is no column {name!r} for {option(flag)}. There are: {known}.")
    return normalized(name)


def typed(column: pd.Series) -> pd.Series:
    """Numbers or truth values if every stated cell is one, else the text."""
    if column.dtype.kind == "f":
        return column
    stated = column.dropna().astype(str)
    stated = stated[~stated.isin([value for value in stated.unique() if is_missing(value)])]
    truths = stated.str.lower().map({"true": True, "false": False})
    if len(stated) and truths.notna().all():
        return truths.reindex(column.index).astype("boolean")
    numbers = pd.to_numeric(stated.str.replace(",", "."), errors="coerce")
    if numbers.isna().any():
        return column
    if numbers.dtype.kind == "f":  # pandas' quick parser can miss the last digit
        numbers = stated.str.replace(",", ".").astype(float)
    commas = stated[stated.str.contains(",")]
    if len(commas) and commas.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        raise GpufeatError(
            f"In the labels' column {column.name!r}, the comma of {commas.iloc[0]} may mark "
            "thousands or decimals. Write its numbers without commas."
        )
    return numbers.reindex(column.index)


def satisfying(details: pd.DataFrame, where: str) -> pd.Series:
    """Which rows a pandas expression holds for. Column names may be in any letter case."""
    names = {quoted or bare for quoted, bare in re.findall(r"`([^`]+)`|(\w+)", where)}
    columns = {
        name: typed(details[normalized(name)]) for name in names if normalized(name) in details
    }
    _check_spelling(where, columns)
    try:
        for node in ast.walk(ast.parse(re.sub(r"`[^`]*`", "0", where).strip(), mode="eval")):
            if isinstance(node, ast.Name) and not hasattr(np, node.id):
                find_column(details, node.id, "--where")
        holds = pd.DataFrame(columns, details.index).eval(
            where, engine="python", local_dict={}, global_dict={}
        )
    except GpufeatError:
        raise
    except Exception as error:  # the expression is the user's, and can fail in any way
        raise _malformed(where, str(error)) from error
    if not isinstance(holds, pd.Series) or not pd.api.types.is_bool_dtype(holds):
        raise _malformed(where, "it is not true or false for each row")
    return holds.fillna(False).astype(bool)


def _check_spelling(where: str, columns: dict[str, pd.Series]) -> None:
    """`site != 'Back'` would quietly keep every `back`."""
    values = {v for column in columns.values() for v in column.unique() if isinstance(v, str)}
    spellings = {value.casefold(): value for value in values}
    for _, text in re.findall(r"(['\"])(.*?)\1", where):
        if text not in values and text.casefold() in spellings and ".str." not in where:
            raise GpufeatError(
                f"{option('--where')} has {text!r}, which the labels spell "
                f"{spellings[text.casefold()]!r}. Write it as they do."
            )


def _malformed(where: str, cause: str) -> GpufeatError:
    return GpufeatError(
        f'Cannot use {option("--where")} {where!r}: {cause}. Write it like "age < 50 and sex == '
        "'female'\"."
    )


def _short_texts(numbers: np.ndarray) -> dict[float, str]:
    """With as few digits as keep them apart and their whole parts exact, and at least three."""
    for digits in range(3, 18):
        texts = {number: f"{number:.{digits}g}" for number in numbers}
        if len(set(texts.values())) == len(texts) and "e+" not in "".join(texts.values()):
            break
    return texts


def subgroups(details: pd.DataFrame, name: str) -> pd.Series:
    """Each row's subgroup, as an ordered category. Many different numbers go into quartiles."""
    values = typed(details[find_column(details, name, "--by")])
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > _FEW_NUMBERS:
        by_quartile = values.groupby(pd.qcut(values, 4, duplicates="drop"), observed=True)
        low, high = by_quartile.transform("min"), by_quartile.transform("max")
        shown = _short_texts(pd.concat([low, high]).dropna().unique())
        names = low.map(shown) + " to " + high.map(shown)
    elif pd.api.types.is_float_dtype(values):
        names = values.map("{:g}".format)
    else:
        names = values.astype(str)
    names = names.where(values.notna(), "not stated")
    if names.nunique() > MAX_SUBGROUPS:
        raise GpufeatError(
            f"{option('--by')} {name} would make {names.nunique():,} subgroups. Choose a column "
            f"with at most {MAX_SUBGROUPS} values."
        )
    return names.astype(pd.CategoricalDtype(names[values.sort_values().index].unique()))
