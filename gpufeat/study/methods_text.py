"""A study's methods as a paragraph for a paper. The prose is in methods.txt and design.txt."""

from typing import Any, NamedTuple

import jinja2

from gpufeat.cohort.target import in_words
from gpufeat.features import needs_lesions
from gpufeat.learn import classifiers, fitting, svm
from gpufeat.settings import RECIPES
from gpufeat.study.details import given_outlines
from gpufeat.study.findings import Findings, aim_of
from gpufeat.study.scores_design import NOT_CHECKED

_PROSE = jinja2.Environment(
    loader=jinja2.PackageLoader("gpufeat.study", ""), undefined=jinja2.StrictUndefined
)
_PROSE.filters["count"] = "{:,}".format
_PROSE.globals["not_checked"] = NOT_CHECKED
_PROSE.globals |= {
    call.__name__: call for call in (aim_of, given_outlines, in_words, needs_lesions)
}
_PROSE.globals |= {"classifiers": classifiers, "fitting": fitting, "svm": svm, "recipes": RECIPES}


class Methods(NamedTuple):
    text: str
    references: list[str]  # which the text's numbers point to


def methods_paragraph(found: Findings) -> Methods:
    numbers: dict[str, int] = {}

    def cite(source: str) -> str:
        return f" [{numbers.setdefault(source, len(numbers) + 1)}]"

    return Methods(_paragraph("methods.txt", found=found, cite=cite), list(numbers))


def design_sentences(found: Findings) -> str:
    """What was trained on, and what was scored."""
    return _paragraph("design.txt", found=found)


def _paragraph(template: str, **values: Any) -> str:
    lines = _PROSE.get_template(template).render(values).splitlines()
    return " ".join(filter(None, map(str.strip, lines)))
