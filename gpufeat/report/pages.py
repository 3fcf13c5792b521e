"""What the HTML pages share: their templates' set-up, and the check on their folder."""

import base64
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2

from gpufeat.errors import GpufeatError, option
from gpufeat.io import atomic

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gpufeat.report", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["base64"] = lambda data: base64.b64encode(data).decode()
_TEMPLATES.filters["count"] = lambda number: f"{number:,.1f}".removesuffix(".0")
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render(template: str, values: Mapping[str, Any], /, **further: Any) -> str:
    """Of a file in this folder, which may include `style.css`. Every value is escaped."""
    return _TEMPLATES.get_template(template).render(values, **further)


def check_replaceable(
    folder: Path, owned: Collection[str], overwrite: bool, inputs: Iterable[Path]
) -> None:
    """Before the work. `owned` are the globs of the files that will be written."""
    atomic.check_folder(folder, owned, inputs)
    if not overwrite and (there := [name for name in owned if any(folder.glob(name))]):
        raise GpufeatError(
            f"{folder} already holds {', '.join(there)}. Name another folder, or use "
            f"{option('--overwrite')}."
        )
