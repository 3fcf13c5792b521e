"""Writes reference/python.md from the docstrings: python -m docs.python_reference"""

import inspect
import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import gpufeat
from gpufeat.cohort.labels.options import DECLARED

PAGE = Path(__file__).parent / "reference" / "python.md"

_HEAD = """# Python

`python -m docs.python_reference` makes this page from the docstrings. The examples run in the
folder of `gpufeat demo`, after `import gpufeat`. A parameter that a function does not describe is
among the shared ones. While it extracts, gpufeat turns OpenCV's own threads off.
"""
_LABEL_OPTIONS = [option.name for option in DECLARED]


class Field(NamedTuple):
    name: str
    kind: str
    meaning: str

    def __str__(self) -> str:
        title = f"`{self.name}` ({self.kind})" if self.name else self.kind
        return f"- {title}: {self.meaning}"


def public() -> dict[str, Any]:
    names = {name: getattr(gpufeat, name) for name in gpufeat.__all__}
    methods = {n: m for n, m in vars(names["Model"]).items() if callable(m) and n[0] != "_"}
    return names | {f"Model.{n}": m for n, m in methods.items() if "---" in (m.__doc__ or "")}


def page() -> str:
    things = public()
    shared = _shared_parameters(things.values())
    entries = [_entry(name, thing, shared.values()) for name, thing in things.items()]
    labels = [shared.pop(name) for name in _LABEL_OPTIONS]
    common = _section("Shared parameters", shared.values()) + _section("Label options", labels)
    return "\n".join([_HEAD, *common, *entries])


def _sections(thing: Any) -> tuple[str, dict[str, str]]:
    summary, *parts = re.split(r"\n(\w+)\n-{3,}\n", inspect.getdoc(thing) or "")
    return summary.strip(), dict(zip(parts[::2], parts[1::2], strict=True))


def _fields(text: str) -> list[Field]:
    found = re.findall(r"^(?:(\w+) : )?(\S.*)((?:\n {4}.*)+)", text, re.M)
    # The signature shows what is optional.
    return [
        Field(name, kind.removesuffix(", optional"), " ".join(meaning.split()))
        for name, kind, meaning in found
    ]


def _shared_parameters(things: Iterable[Any]) -> dict[str, Field]:
    """The descriptions that are repeated, and are the usual one for their name."""
    texts = (_sections(thing)[1].get("Parameters", "") for thing in things)
    fields = Counter(field for text in texts for field in _fields(text))
    uses = Counter(field.name for field in fields.elements())
    return {one.name: one for one, n in sorted(fields.items()) if n > max(1, uses[one.name] / 3)}


def _section(title: str, fields: Iterable[Field]) -> list[str]:
    return [f"## {title}", "", *map(str, fields), ""]


def _entry(name: str, thing: Any, shared: Collection[Field]) -> str:
    summary, sections = _sections(thing)
    lines = [f"## {name}", ""]
    if "Parameters" in sections:
        lines += [f"`{name}({_parameters(thing)})`", ""]
    lines += [summary, ""]
    for title, text in sections.items():
        if title == "Examples":
            lines += ["```pycon", text.strip().removeprefix(">>> import gpufeat\n"), "```", ""]
        elif own := [str(field) for field in _fields(text) if field not in shared]:
            lines += [*[f"{title}:", ""] * (title != "Parameters"), *own, ""]
    return "\n".join(lines)


def _parameters(thing: Any) -> str:
    every = inspect.signature(thing).parameters
    folded = _LABEL_OPTIONS if every.keys() >= set(_LABEL_OPTIONS) else []
    own = [p.replace(annotation=p.empty) for p in every.values() if p.name not in ["self", *folded]]
    return str(inspect.Signature(own))[1:-1] + ", **label_options" * bool(folded)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
