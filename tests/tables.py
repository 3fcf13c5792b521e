"""Made-up feature tables and their labels."""

import numpy as np
import pandas as pd

from gpufeat.io.description import Description
from gpufeat.settings import Settings


def table_of(values, ids=None, prefix="img", **settings):
    ids = [f"{prefix}{n:05}" for n in range(len(values))] if ids is None else ids
    identities = {
        "id": ids,
        "path": [f"/images/{name}.jpg" for name in ids],
        "hash": [f"{prefix}-bytes-{n}" for n in range(len(ids))],
        "status": "ok",
        "error": None,
        "width": 600,
        "height": 450,
        "qc_no_lesion": 0.0,
    }
    features = pd.DataFrame(values).add_prefix("glcm_")
    table = pd.concat([pd.DataFrame(identities), features], axis=1)
    roles = {"quality": ["qc_no_lesion"], "feature": list(features)}
    table.attrs["gpufeat"] = Description.of(Settings.of(**settings), roles).to_dict()
    return table


def table_with_ids(ids):
    return table_of(np.arange(len(ids), dtype=float)[:, None], list(ids))


def study(lesions=90, copies=1, columns=8, signal=1.2, seed=0, prefix="img", **settings):
    """A third are melanomas, whose first three columns lie `signal` higher. Some values are NaN."""
    draw = np.random.default_rng(seed)
    positive = draw.permutation(np.arange(lesions) % 3 == 0)
    values = draw.normal(size=(lesions, columns))
    values[:, :3] += signal * positive[:, None]
    lesion = np.repeat(np.arange(lesions), copies)
    values = values[lesion] + 0.05 * draw.normal(size=(len(lesion), columns))
    values[::7, -1] = np.nan
    table = table_of(values, prefix=prefix, **settings)
    labels = {
        "image_id": table["id"].to_numpy(),
        "dx": np.where(positive[lesion], "mel", "nv"),
        "lesion_id": [f"{prefix}-lesion{n}" for n in lesion],
    }
    return table, pd.DataFrame(labels)
