"""Which classes are told apart, stated so that archives can be compared and models can store it."""

import re
from collections.abc import Sequence
from typing import NotRequired, TypedDict

from gpufeat.cohort.labels.vocabulary import Meaning, meaning, names_a_diagnosis


class Target(TypedDict):
    """Has either `positive` or `classes`."""

    column: str | None  # None where the values are diagnoses, which mean the same under any header
    positive: NotRequired[list[str]]
    classes: NotRequired[list[str]]


MELANOMA: Target = {"column": None, "positive": ["melanoma"]}

_OF_LABELS = re.compile(
    r"\b(targets?|dx|diagnos\w+|labels?|class(es)?|category|y|gt|(ground)?truth|outcome|result"
    r"|verdict|status|value|positive|(histo|patho)\w*log\w+|column \d+)\b"
)


def in_words(question: Target) -> str:
    if "classes" in question:
        return f"one of {', '.join(question['classes'])}"
    values = " or ".join(question["positive"])
    return f"{question['column']} is {values}" if question["column"] else values


def from_words(text: str) -> Target:
    """The reverse of `in_words`, for two classes."""
    column, _, values = text.rpartition(" is ")
    return {"column": column or None, "positive": values.split(" or ")}


def conflict(one: Target, other: Target) -> bool:
    """Whether they are known to differ. An archive's own codes may stand for any diagnosis."""
    one, other = _in_any_column(one), _in_any_column(other)
    if one == other or "classes" in one or "classes" in other:
        return one != other
    columns = [question["column"] for question in (one, other)]
    coded = all(column is None or heads_any_label(column) for column in columns)
    return columns[0] == columns[1] or not coded


def _in_any_column(question: Target) -> Target:
    """A stored question may be older than our knowledge of its words."""
    values = question.get("classes") or question["positive"]
    if "positive" in question and all(map(is_melanoma_itself, values)):
        return MELANOMA
    return {**question, "column": None} if all(map(names_a_diagnosis, values)) else question


def is_melanoma_itself(value: str) -> bool:
    """In any language, as opposed to one of its kinds or their abbreviations."""
    return meaning(value) is Meaning.MELANOMA and value.isalpha() and len(value.encode()) > 4


def heads_any_label(name: str) -> bool:
    """Whether a column of this plain name leaves open what its values mean."""
    return bool(_OF_LABELS.search(name))


def classes_target(classes: list[str], columns: list[str]) -> Target:
    """Diagnoses are found under any header. Other classes belong to their column."""
    own = len(columns) == 1 and not heads_any_label(columns[0])
    own = own and not any(map(names_a_diagnosis, classes))
    return {"column": columns[0] if own else None, "classes": classes}


def common_target(questions: Sequence[Target]) -> Target:
    """Of several label files. One that names its diagnoses speaks for one that has codes."""
    telling = [question for question in questions if question["column"] is None] or questions
    values = {value for question in telling for value in question["positive"]}
    return {"column": telling[0]["column"], "positive": sorted(values)}
