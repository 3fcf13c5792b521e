"""The commands that act on an audit. They run from any folder, one after another."""

from pathlib import Path

import pandas as pd

from gpufeat.auditing.findings import Audit
from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.input_names import names_of
from gpufeat.io.paths import absolute, user_path
from gpufeat.report.commands import command

SAVED_DECISIONS = "decisions.csv"


def next_steps(found: Audit, cohort: Cohort, keep: Path | pd.DataFrame | None) -> dict[str, str]:
    """The commands, by the sentences that introduce them, in which backticks mark code."""

    def placed(name: str | None) -> str | None:
        """A file gets its absolute path. A flag, or a DataFrame's placeholder, stays as it is."""
        return absolute(name) if name and user_path(name).exists() else name

    own = cohort.options
    drops = [absolute(name) if user_path(name).is_file() else name for name in own.drop]
    conflicts = found.counts.get("conflicting_labels") and "conflicting_labels" not in drops
    drops += ["conflicting_labels"] if conflicts else []
    options = {"labels": list(map(placed, cohort.inputs.labels)), **own.as_flags(), "drop": drops}
    options |= {"classes": placed(own.classes), "decisions": placed(own.decisions)}
    old = None if keep is None else placed(names_of([keep], "OLD_SPLITS")[0])

    def step(name: str, output: str, **further: object) -> str:
        tables = map(placed, cohort.inputs.tables)
        return command(name, *tables, "-o", output, options=options | further)

    purpose = "This command splits the archive, so that no lesion or patient is on two sides."
    if conflicts:
        purpose += " It leaves out the images with conflicting labels."
    steps = {
        purpose: step("split", "new-splits.csv" if old else "splits.csv", keep=old),
        "This command also keeps only the best image of each lesion, and follows the decisions "
        f"that you saved from this page. Put `{SAVED_DECISIONS}` in the folder where you run it.": (
            step(
                "split",
                "clean-splits.csv",
                keep=old,
                drop=[*drops, "duplicates"],
                decisions=SAVED_DECISIONS,
            )
        ),
    }
    if cohort.question:
        steps["This command cross-validates a classifier on the features."] = step(
            "evaluate", "report"
        )
        if not old and found.leaks and found.leaks["test"] > found.leaks["group"]:
            steps[
                "This command evaluates on the archive's own split. It leaves out the test images "
                "that share a lesion or patient with a training image."
            ] = step("evaluate", "split-report", split="split")
    return steps
