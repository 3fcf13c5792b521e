"""The commands that act on an audit. They run from any folder, one after another."""

import shlex

from gpufeat.study.audit import Audit

SAVED_LIST = "images-to-drop.csv"


def next_steps(found: Audit) -> dict[str, str]:
    """By the sentences that introduce them, in which backticks mark code."""
    own = found.arguments
    conflicts = found.counts.get("conflicting_labels") and "conflicting_labels" not in own
    given = [*own, *(["--drop", "conflicting_labels"] if conflicts else [])]
    stop = " It leaves out the images with conflicting labels." if conflicts else ""

    def command(name: str, *words: str) -> str:
        return shlex.join(["gpufeat", name, *given, *words])

    steps = {
        "This command splits the archive for your own model, so that no lesion or patient is on "
        f"two sides.{stop}": command("split", "-o", "splits.csv"),
        "This command also keeps only the best image of each lesion, and leaves out a list that "
        f"you saved from this page. Put `{SAVED_LIST}` in the folder where you run it.": command(
            "split", "--drop", "duplicates", "--drop", SAVED_LIST, "-o", "clean-splits.csv"
        ),
    }
    if "--labels" in own:
        steps["This command cross-validates a classifier on the features."] = command(
            "evaluate", "-o", "report"
        )
        if found.leaks and found.leaks["test"] > found.leaks["group"]:
            steps[
                "This command evaluates on the archive's own split. It leaves out the test images "
                "that share a lesion or patient with a training image."
            ] = command("evaluate", "--split", "split", "-o", "split-report")
    return steps
