"""Random forests."""

from sklearn import ensemble

from gpufeat.learn.decision_functions import DecisionFunction, margin_classes
from gpufeat.learn.libraries import check_export
from gpufeat.learn.training_set import Choice, TrainingSet
from gpufeat.learn.trees import Trees

_ROWS_FOR_A_TREE = 4000


def fit_forests(data: TrainingSet, choices: list[Choice]) -> list[DecisionFunction]:
    fixed: Choice = {"max_features": "sqrt", "random_state": data.seed}
    if len(data.scaled) > _ROWS_FOR_A_TREE:
        fixed["max_samples"] = _ROWS_FOR_A_TREE / len(data.scaled)
    return [_forest(data, fixed | choice) for choice in choices]


def _forest(data: TrainingSet, settings: Choice) -> Trees:
    kind = "RandomForestRegressor" if data.graded else "RandomForestClassifier"
    if data.library == "scikit-learn":
        forest = getattr(ensemble, kind)(**settings)
        return Trees.from_scikit_learn(forest.fit(data.scaled, data.targets, data.weights))
    import cuml

    forest = getattr(cuml.ensemble, kind)(**settings)
    forest.fit(data.scaled, data.targets, sample_weight=data.weights)
    trees = Trees.from_treelite(forest.as_treelite())
    if data.graded:
        check_export(trees, forest.predict, data.scaled)
    else:
        scored = margin_classes(data.targets)
        check_export(trees, lambda rows: forest.predict_proba(rows)[:, scored], data.scaled)
    return trees
