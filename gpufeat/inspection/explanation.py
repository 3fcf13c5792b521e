"""Why each image got its score: explain.html and contributions.csv."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gpufeat.cohort.tables import Table, Tables, as_list
from gpufeat.inspection.explanation_page import explanation_page
from gpufeat.io import atomic
from gpufeat.io.outputs import check_folder
from gpufeat.io.paths import user_path
from gpufeat.io.sources import Source
from gpufeat.io.tables import write_table
from gpufeat.learn.contributions import Explainer
from gpufeat.models.inputs import described
from gpufeat.models.model import Answers, Model, ModelOrPath, as_model
from gpufeat.run.arguments import Images
from gpufeat.run.engine import worker_count
from gpufeat.run.work import Progress
from gpufeat.settings import BackendName

FILES = ("explain.html", "contributions.csv")

_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Explanation:
    """What `gpufeat.explain` gives.

    Attributes
    ----------
    scores : pandas.DataFrame
        What `Model.predict` gives.
    contributions : pandas.DataFrame
        As in contributions.csv. An image's rows add up to the log odds of its score.
    advice : str or None
        Says when the images as a whole are unlike the training images.
    """

    scores: pd.DataFrame
    contributions: pd.DataFrame
    advice: str | None


def explain(
    model: ModelOrPath,
    inputs: Table | Images,
    output: str | PathLike[str] | None = None,
    *,
    masks: Images | None = None,
    extra: Tables = (),
    backend: BackendName = "auto",
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Explanation:
    """Score images, and share out each score's log odds among the families of features.

    Parameters
    ----------
    model : Model or path
        From `gpufeat.train`.
    inputs : path, array, list of them, or DataFrame
        Images as `gpufeat.extract` takes them, or one table.
    output : path, optional
        A folder for explain.html and contributions.csv. By default nothing is written.
    masks : path, array or list of them, optional
        Lesion masks, if the model was trained with given ones.
    extra : path, DataFrame or list of them, optional
        Files with the model's further inputs by image id, unless the table has them.
    backend : {"auto", "cuda", "cpu"}
        Where images are described.
    workers : int, optional
        The cores to use; by default all.
    overwrite : bool
        Whether an earlier explanation in `output` may be replaced.
    progress : callable, optional
        Called with the number of images done and the total: as they are described, and again as
        they are explained.

    Returns
    -------
    Explanation
        With `scores` and `contributions`. For research, not for diagnosis.

    Examples
    --------
    >>> import gpufeat
    >>> why = gpufeat.explain("model.gpufeat", "images/synthetic_003.jpg", "why")
    >>> list(why.contributions["family"][:3])
    ['base', 'ks', 'subregion']
    """
    folder = None if output is None else user_path(output)
    read = [user_path(one) for one in (model, *as_list(extra)) if isinstance(one, str | PathLike)]
    if folder:
        check_folder(folder, FILES, overwrite, read)
    model = as_model(model)
    model.require_classes("explain")
    needs = model.settings, model.extra
    given = described(*needs, inputs, masks, extra, backend, workers, progress=progress)
    answers = model.answers(given)
    shares = _shares(model, answers, workers, progress)
    contributions = _long_format(shares, answers.rows, bool(model.classes))
    if folder:
        page = explanation_page(model, given, answers, shares)
        read += [given.source] if isinstance(given.source, Path) else []
        read += [Path(one.file) for one in chain(*given.items) if isinstance(one, Source)]
        with atomic.replacing_folder(folder, FILES, read) as draft:
            (draft / FILES[0]).write_text(page, encoding="utf-8", errors="backslashreplace")
            write_table(contributions, draft / FILES[1])
    return Explanation(answers.rows, contributions, answers.advice)


def _shares(
    model: Model, answers: Answers, workers: int | None, progress: Progress | None
) -> pd.DataFrame:
    """The log odds of `base` and of each family, for each row that has a score."""
    explainer = Explainer(model.predictor, model.columns, model.training)
    rows = np.flatnonzero(answers.rows["status"] == "ok")
    shares = np.empty((len(rows), 1 + len(explainer.families)))
    asked = model.classes_asked(answers.rows.iloc[rows])
    shares[:, 0] = explainer.base[asked]
    with ThreadPoolExecutor(worker_count(workers)) as pool, threadpool_limits(1):
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            scaled = model.predictor.scaled(answers.values[rows[start : start + _ROWS_AT_ONCE]])
            for n, found in enumerate(pool.map(explainer.of_families, scaled), start):
                shares[n, 1:] = found[:, asked[n]]
                if progress:
                    progress(n + 1, len(rows))
    return pd.DataFrame(shares, rows, ["base", *explainer.families])


def _long_format(shares: pd.DataFrame, scores: pd.DataFrame, multiclass: bool) -> pd.DataFrame:
    each = scores.iloc[shares.index.repeat(shares.shape[1])].reset_index(drop=True)
    rows = each[["id"]].assign(
        family=np.tile(shares.columns, len(shares)), log_odds=shares.to_numpy().ravel()
    )
    if multiclass:
        rows["class"] = each["predicted"]
    if scores["id"].duplicated().any():
        rows["path"] = each["path"]
    return rows
