"""Which classes are told apart, stated so that archives can be compared and models can store it."""

import re
from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from gpufeat.cohort.labels.vocabulary import (
    Meaning,
    meaning,
    mentions_melanoma,
    names_a_diagnosis,
    normalized,
    usual_name,
)


class Target(TypedDict):
    """Has one of `positive`, `classes` and `outcome`."""

    column: str | None  # None where the values are diagnoses, which mean the same under any header
    positive: NotRequired[list[str]]
    classes: NotRequired[list[str]]
    outcome: NotRequired[Literal["ordinal", "continuous"]]
    levels: NotRequired[dict[str, float]]  # an ordinal outcome's values, from low to high
    values: NotRequired[
        dict[str, dict[str, str]]
    ]  # by column, the class that `--classes` gave each


MELANOMA: Target = {"column": None, "positive": ["melanoma"]}

_OF_LABELS = re.compile(
    r"\b(targets?|dx|diagnos\w+|labels?|class(es)?|category|y|gt|(ground)?truth|outcome|result"
    r"|verdict|status|value|positive|(histo|patho)\w*log\w+|column \d+)\b"
)


def in_words(question: Target) -> str:
    """What the positive class is, or else the classes or the outcome."""
    if "outcome" in question:
        return str(question["column"])
    if "classes" in question:
        return f"one of {', '.join(question['classes'])}"
    values = " or ".join(question["positive"])
    return f"{question['column']} is {values}" if question["column"] else values


def from_words(text: str) -> Target:
    """The reverse of `in_words`, for two classes."""
    column, _, values = text.rpartition(" is ")
    return {"column": column or None, "positive": values.split(" or ")}


def is_default(question: Target) -> bool:
    """Whether it is melanoma against the rest, in any language."""
    return "positive" in question and all(map(is_melanoma_itself, question["positive"]))


def conflict(one: Target, other: Target) -> bool:
    """Whether they are known to differ. An archive's own codes may stand for any diagnosis."""
    if "outcome" in one or "outcome" in other:
        return ("outcome" in one) != ("outcome" in other)
    ours, theirs = _essence(one), _essence(other)
    if ours == theirs or "classes" in one or "classes" in other:
        return ours != theirs
    columns = [column for column, _ in (ours, theirs) if column]
    coded = all(heads_any_label(column) or mentions_melanoma(column) for column in columns)
    return ours[0] == theirs[0] or not coded


def _essence(question: Target) -> tuple[str, set[str]]:
    """Its column and values in plain form. Diagnoses mean the same under any header."""
    if is_default(question):
        return "", {"melanoma"}
    values = question.get("classes") or question["positive"]
    column = "" if all(map(names_a_diagnosis, values)) else normalized(question["column"] or "")
    return column, {part for value in values for part in usual_name(value).split(" or ")}


def is_melanoma_itself(value: str) -> bool:
    """In any language, as opposed to one of its kinds or their abbreviations."""
    return meaning(value) is Meaning.MELANOMA and value.isalpha() and len(value.encode()) > 4


def heads_any_label(name: str) -> bool:
    """Whether a column of this plain name leaves open what its values mean."""
    return bool(_OF_LABELS.search(name))


def classes_target(classes: list[str], columns: list[str], read: Target | None = None) -> Target:
    """Diagnoses are found under any header. Other classes belong to their column. The
    `values` of the question that was `read` are kept."""
    own = len(columns) == 1 and not heads_any_label(columns[0])
    own = own and not any(map(names_a_diagnosis, classes))
    found: Target = {"column": columns[0] if own else None, "classes": classes}
    return read | found if read else found


def common_target(questions: Sequence[Target]) -> Target:
    """Of several label files. One that names its diagnoses speaks for one that has codes."""
    telling = [question for question in questions if question["column"] is None] or questions
    values = {value for question in telling for value in question["positive"]}
    return {"column": telling[0]["column"], "positive": sorted(values)}
