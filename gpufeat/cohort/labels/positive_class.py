"""What the label 1 stands for, in the words that a report shows and a model stores."""

from gpufeat.cohort.labels import vocabulary as terms
from gpufeat.cohort.labels.label_column import diagnosis_columns
from gpufeat.cohort.labels.options import LabelOptions
from gpufeat.cohort.labels.sheet import SPLITS_TARGET, Sheet
from gpufeat.cohort.labels.values import Reading
from gpufeat.cohort.labels.vocabulary import Meaning, meaning, names_a_diagnosis, usual_name
from gpufeat.cohort.questions import ask
from gpufeat.cohort.target import (
    MELANOMA,
    Target,
    conflict,
    from_words,
    heads_any_label,
    in_words,
    is_melanoma_itself,
)
from gpufeat.errors import GpufeatError, option
from gpufeat.wording import tallied


def target_of(sheet: Sheet, one: Reading, options: LabelOptions, model: Target | None) -> Target:
    """`model` is the positive class of a model that looks for something else than melanoma. The
    labels' own codes are taken to stand for it, but their diagnoses speak for themselves."""
    name, values = one.columns[0], one.values.unique()
    stated = options.positive or (model["positive"] if model else ())
    asked = list(map(terms.spelled_in_full, stated))
    wanted, diagnoses = from_words(" or ".join(asked)), all(map(names_a_diagnosis, asked))
    if sheet.is_splits and name == "label":  # it records what its 1 means, unless that is melanoma
        found = from_words(max(sheet.rows.get(SPLITS_TARGET, [""])) or "melanoma")
        if options.positive and diagnoses and conflict(found, wanted):
            raise GpufeatError(
                f"In {sheet.name}, the label 1 means “{in_words(found)}”, and not "
                f"“{in_words(wanted)}”. Drop {option('--positive')}, or split again with it."
            )
        return found
    # One file's code for melanoma must not turn another file's melanomas negative.
    spared = one.meanings(0) & {Meaning.MELANOMA, Meaning.MALIGNANT, Meaning.YES}
    if spared and not one.meanings(1) and (Meaning.YES in spared or not diagnoses):
        raise GpufeatError(
            f"In {sheet.name}, no value of {one.title} is “{in_words(wanted)}”. Its values are "
            f"{tallied(one.values)}. Add the positive ones with {option('--positive')}, or name "
            f"another column with {option('--label-column')}."
        )
    kinds = any(map(names_a_diagnosis, asked)) and not any(map(is_melanoma_itself, asked))
    if answers := terms.is_yes_or_no(value for value in values if value != "-1"):
        found = _of_answers(sheet, one, options, model)
    elif not kinds and Meaning.MELANOMA not in spared and all(map(terms.mentions_melanoma, asked)):
        found = MELANOMA
    else:
        diagnoses |= Meaning.MELANOMA in map(meaning, values)
        found = {"column": None if diagnoses else sheet.titles[name], "positive": sorted({*asked})}
    if model and found["column"]:  # in the model's own column, other codes are another question
        recoded = answers and not terms.is_yes_or_no(model["positive"])
        return model if recoded or terms.normalized(model["column"] or "") != name else found
    bare = not asked and Meaning.MELANOMA not in {*one.meanings(1), meaning(name)}
    return _checked(sheet, one) if found == MELANOMA and bare else found


def _of_answers(sheet: Sheet, one: Reading, options: LabelOptions, model: Target | None) -> Target:
    """A yes is known to be the positive class only under some headers, or once it is chosen."""
    title = sheet.titles[one.columns[0]]
    header = terms.bare_header(title).replace("benign malignant", "malignant")
    kind, usual = meaning(header), terms.is_listed("label header", title) or "column" in header
    if model:  # beside a diagnosis, a column such as `target` repeats that diagnosis
        own = usual_name(header) in map(usual_name, [model["column"] or "", *model["positive"]])
        usual = own or (usual and len(diagnosis_columns(sheet)) < 2)
    benign, cancer = kind is Meaning.BENIGN, kind in (Meaning.MELANOMA, Meaning.MALIGNANT)
    told = usual or cancer or (options.label_column and not benign)
    if not (told or options.positive or options.classes):
        ask(
            f"In {sheet.name}, does a yes in {one.title} mean “{in_words(model or MELANOMA)}”? If "
            f"so, give {option('--positive', 1)}. If a no does, give {option('--positive', 0)}.",
            ("--positive", "0" if benign else "1"),
        )
    if Meaning.NO in one.meanings(1):
        return MELANOMA if benign else {"column": title, "positive": ["no"]}
    other = terms.mentions_a_diagnosis(header) and not terms.mentions_melanoma(header)
    if cancer or (heads_any_label(header) and not model and not other):
        return MELANOMA
    return from_words(usual_name(header) if names_a_diagnosis(header) else f"{title} is yes")


def _checked(sheet: Sheet, one: Reading) -> Target:
    """What a bare yes or "malignant" means, by the diagnoses in the same rows."""
    others = sheet.rows[diagnosis_columns(sheet)]
    yes, no = ({meaning(v) for v in {*others[one.labels == n].values.ravel()}} for n in (1, 0))
    if Meaning.MELANOMA in no - yes and Meaning.BENIGN in yes:  # classes numbered by the alphabet
        ask(f"In {sheet.name}, {one.title} has a no for every melanoma.", ("--positive", "0"))
    return from_words("malignant") if Meaning.OTHER_CANCER in yes else MELANOMA
