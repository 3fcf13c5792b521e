"""The names of the figures of merit, which reports and models hold, and how they are shown."""

from collections.abc import Iterable
from html import escape
from typing import Any

Figure = dict[str, Any]  # value, low and high, None where undefined; `why` if a bound is missing
Figures = dict[str, Figure]

TITLES = {
    "auc": "AUC",
    "pr_auc": "PR-AUC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "balanced_accuracy": "Balanced accuracy",
    "specificity_at_95_sensitivity": "Specificity at 95% sensitivity",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}
MULTICLASS_TITLES = {
    "balanced_accuracy": "Balanced accuracy",
    "auc": "Macro AUC",
    "accuracy": "Accuracy",
}
OUTCOME_TITLES = {
    "spearman": "Spearman correlation",
    "mae": "Mean absolute error",
    "r2": "R²",
    "kappa": "Quadratic kappa",
}


def titles(figures: Figures) -> dict[str, str]:
    """The titles of the figures that are there, with the leading one first."""
    known = TITLES if "sensitivity" in figures or "pr_auc" in figures else MULTICLASS_TITLES
    return {name: title for name, title in (known | OUTCOME_TITLES).items() if name in figures}


def interval_as_text(figure: Figure) -> str:
    """A dash beside a minus sign would be misread."""
    return f"{figure['low']:.3f}{' to ' if figure['low'] < 0 else '–'}{figure['high']:.3f}"


def as_text(figure: Figure, brief: bool = False) -> str:
    if figure["value"] is None:
        return "undefined"
    if figure["low"] is None:
        return f"{figure['value']:.3f} ({'too few cases' if brief else figure['why']})"
    why = f"; {figure['why']}" if "why" in figure else ""
    return f"{figure['value']:.3f} ({interval_as_text(figure)}{why})"


def difference_as_text(found: Figure) -> str:
    if found["p"] is None:
        return f"{found['difference']:+.3f} (too few cases for an interval)"
    interval = f"{found['low']:+.3f} to {found['high']:+.3f}"
    return f"{found['difference']:+.3f} ({interval}), {p_as_text(found['p'])}"


def p_as_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def as_html(heading: str, figures: Figures, lines: Iterable[str]) -> str:
    """For a notebook."""
    rows = "".join(
        f"<tr><th>{title}</th><td>{escape(as_text(figures[name]))}</td></tr>"
        for name, title in titles(figures).items()
    )
    notes = "<br>".join(map(escape, lines))
    return f"<div><b>{escape(heading)}</b><table>{rows}</table><p>{notes}</p></div>"
