"""Evaluating a method, which is fitted anew for each fold, site or fixed split."""

from collections.abc import Iterator
from typing import Any

from gpufeat.cohort.cohort import Cohort
from gpufeat.cohort.extra import require_learnable
from gpufeat.cohort.labels.cells import map_distinct
from gpufeat.cohort.labels.vocabulary import split_part
from gpufeat.cohort.splits import Splits
from gpufeat.learn.figures import difference_as_text
from gpufeat.learn.method import Method
from gpufeat.study.crossvalidation import CrossValidation, Progress, cross_validate
from gpufeat.study.estimates import Groups, ranking_figures
from gpufeat.study.examples import Examples, Study
from gpufeat.study.findings import Findings, Row, Table
from gpufeat.study.importances import mean_importances
from gpufeat.study.metrics import LEAD_IN_WORDS, Scored
from gpufeat.study.subgroups import clinical_inputs
from gpufeat.wording import listed

_FAR_BETTER = 0.05  # in AUC


def evaluate_method(
    study: Study,
    examples: Examples,
    splits: Splits,
    methods: list[Method],
    arguments: dict[str, Any],
    workers: int | None,
    progress: Progress | None,
) -> Findings:
    """Cross-validate the first of `methods`. Any others are compared with it on the same folds."""
    cohort = study.cohort
    for fit in splits.fits:
        require_learnable(cohort.extra, splits.train(*fit))
    (method, *rivals), methods = methods, list(dict.fromkeys(methods))
    fitted = cross_validate(cohort, examples, methods, splits, workers, progress, method)
    own, results, crossed = fitted[0], dict(zip(methods, fitted, strict=True)), len(splits.fits) > 1
    names = {name: listed(name.split(", ")) for name in examples.sources}
    names["features"] = "the image features"
    if study.base:
        names[examples.sources[-1]] = f"the model {examples.sources[-1]}"
    models = [f"{word} {title}" for word in ("Only", "Without") for title in names.values()]
    others = dict(zip(models, own.alone, strict=False))  # two sources need no "Without"
    others |= {_method_title(rival): results[rival].scored for rival in rivals}
    inputs = _inputs(names, own.scored, others, crossed) if own.alone else []
    compared = _rivals({rival: results[rival] for rival in rivals}, crossed) if rivals else []
    relied_on = mean_importances(own.importances, examples.columns, cohort.classes)
    chosen = {name: getattr(method, name) for name in ("select", "classifier", "sensitivity")}
    return Findings(
        cohort=cohort,
        splits=splits,
        scored=own.scored,
        arguments=arguments | chosen | {"backend": "cuda" if method.library == "cuML" else "cpu"},
        method=method,
        selected=dict(zip(examples.columns, own.selected.round(6).tolist(), strict=True)),
        importances=relied_on,
        base=study.base,
        others=others,
        particulars={
            "tuned": own.tuned,
            "comparison": [row.to_dict() for row in compared],
            "inputs": [row.to_dict() for row in inputs],
            "importances": relied_on,
            "archives": int(examples.archives.max()) + 1,  # that were weighted in training
        },
        own_tables=[
            Table("inputs", "What each input adds", inputs, "Gain when added"),
            Table("comparison", "Methods compared", compared, "Against the best"),
        ],
        own_conclusions=list(_gains(inputs[1:-1], own.scored.lead)),
        own_cautions=list(_memorised(cohort, splits, arguments["split"] or arguments["leave-out"])),
    )


def _gains(further: list[Row], lead: str) -> Iterator[str]:
    """A sentence on what each further input adds."""
    base = "the image features and the other inputs" if further[1:] else "the image features"
    for row in further:
        if not (gain := (row.gap or {}).get(lead)):
            continue
        verdict = "That is within what chance can explain."
        if gain["p"] is None:
            verdict = "There are too few cases to tell that from chance."
        elif gain["p"] < 0.05:
            verdict = f"That is a {'gain' if gain['difference'] > 0 else 'loss'} beyond chance."
        yield (
            f"Adding {row.name.removeprefix('Only ')} to {base} changes the "
            f"{LEAD_IN_WORDS[lead]} by {difference_as_text(gain)}. {verdict}"
        )


def _rivals(results: dict[Method, CrossValidation], crossed: bool) -> list[Row]:
    lead = next(iter(results.values())).scored.lead
    best = max(results.values(), key=lambda result: result.scored.figures()[lead]["value"] or 0)
    rows = []
    for method, result in results.items():
        gap = None if result is best else result.scored.less(best.scored, crossed)
        features = float(result.selected.sum())
        stored = {**method.to_dict(), "features": features, "against_best": gap}
        note = f"{features:,.0f} features, on {method.library}"
        rows.append(Row(_method_title(method), result.scored.figures(), {}, gap, note, stored))
    return rows


def _inputs(
    names: dict[str, str], whole: Scored, others: dict[str, Scored], crossed: bool
) -> list[Row]:
    """In metrics.json, `gain` is what all others add to a row, and `adds` what it adds to them."""
    rows, alone = [], [others[f"Only {title}"] for title in names.values()]
    for (name, title), own, last in zip(names.items(), alone, alone[::-1], strict=True):
        adds = whole.less(others.get(f"Without {title}", last), crossed)
        stored = {"name": name, "gain": whole.less(own, crossed), "adds": adds}
        rows.append(Row(f"Only {title}", own.figures(), gap=adds, stored=stored))
    together = {"name": "together", "gain": None, "adds": None}
    return [*rows, Row("All together", whole.figures(), stored=together)]


def _method_title(method: Method) -> str:
    return f"{method.select} + {method.classifier}"


def _memorised(cohort: Cohort, splits: Splits, design_column: str | None) -> Iterator[str]:
    """Sentences on numeric inputs that fit the training images far better than the test images."""
    sides = [(splits.train(*fit), splits.test(*fit)) for fit in splits.fits if design_column]
    if "split" in cohort.details:  # it shows what another model saw, whatever our design is
        parts = map_distinct(cohort.details["split"].fillna(""), split_part).to_numpy()
        sides.insert(0, (parts == "train", parts == "test"))
    for name, column in clinical_inputs(cohort).select_dtypes(float).items() if sides else ():
        known, values = column.notna().to_numpy(), column.to_numpy()
        scored_class = column.rank().fillna(known.sum() / 2).groupby(cohort.labels).mean().idxmax()
        positive, groups = cohort.labels == scored_class, Groups.of(cohort.groups)
        for pair in sides:
            rows = (side & known for side in pair)
            each = (ranking_figures(positive[r], values[None, r], groups[r]) for r in rows)
            train, test = (figures.get("auc") for figures in each)
            if train and test and train.low > test.high and train.value > test.value + _FAR_BETTER:
                yield (
                    f"The input {name} alone has an AUC of {train.value:.3f} on training images, "
                    f"but {test.value:.3f} on test images. If it is the score of a model that was "
                    "trained on those images, it gets too much weight, and figures on them are too "
                    "high. Give out-of-fold scores for the training images."
                )
                break
