"""What the HTML pages share: their templates' set-up."""

import base64
import textwrap
from collections.abc import Mapping
from typing import Any

import jinja2

from gpufeat.models import NOTICE
from gpufeat.wording import counted, listed

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gpufeat.report", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["base64"] = lambda data: base64.b64encode(data).decode()
_TEMPLATES.filters["count"] = lambda number: f"{number:,.1f}".removesuffix(".0")
_TEMPLATES.filters |= {"counted": counted, "listed": listed, "wrapped": textwrap.wrap}
_TEMPLATES.globals["notice"] = NOTICE
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render(template: str, values: Mapping[str, Any], /, **further: Any) -> str:
    """Fill in a template of this folder. Every value is escaped."""
    return _TEMPLATES.get_template(template).render(values, **further)
