"""Writes python.md from the docstrings: python -m docs.python_reference"""

import inspect
import re
from pathlib import Path
from typing import Any

import gpufeat

PAGE = Path(__file__).with_name("python.md")

_HEAD = """# Python

Made from the docstrings by `python -m docs.python_reference`. The examples run in the folder of
`gpufeat demo`.
"""


def public() -> dict[str, Any]:
    names = {name: getattr(gpufeat, name) for name in gpufeat.__all__}
    methods = {n: m for n, m in vars(names["Model"]).items() if callable(m) and n[0] != "_"}
    return names | {f"Model.{n}": m for n, m in methods.items() if "---" in (m.__doc__ or "")}


def page() -> str:
    return "\n".join([_HEAD, *(_entry(name, thing) for name, thing in public().items())])


def _entry(name: str, thing: Any) -> str:
    summary, *parts = re.split(r"\n(\w+)\n-{3,}\n", inspect.getdoc(thing) or "")
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    lines = [f"## {name}", ""]
    if "Parameters" in sections:
        lines += [f"`{name}{_signature(thing)}`", ""]
    lines += [summary.strip(), ""]
    for title, text in sections.items():
        if title == "Examples":
            lines += ["```pycon", text.strip(), "```", ""]
            continue
        lines += [f"| {title} | Type | |", "|---|---|---|"]
        for called, kind, meaning in re.findall(r"^(?:(\w+) : )?(\S.*)((?:\n {4}.*)+)", text, re.M):
            lines.append(f"| {called and f'`{called}`'} | {kind} | {' '.join(meaning.split())} |")
        lines.append("")
    return "\n".join(lines)


def _signature(thing: Any) -> inspect.Signature:
    parameters = inspect.signature(thing).parameters.values()
    return inspect.Signature(
        [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
