"""What a model records of its making. Earlier releases wrote only the required keys."""

from typing import Any, NotRequired, TypedDict

from gpufeat.learn.figures import Figures


class CalibrationRecord(TypedDict):
    tables: list[str]
    where: str | None
    data_sha256: str
    counts: dict[str, Any]
    fingerprints: NotRequired[int]  # how many of the model's are of calibration images
    summary: list[str]
    before: Figures
    after: Figures


class About(TypedDict):
    method: dict[str, Any]  # see `Method.to_dict`
    tuned: dict[str, Any]  # the classifier's settings
    labels: list[str]  # sentences on how they were read
    counts: dict[str, Any]  # of images and groups, and by class
    folds: int
    figures: Figures  # cross-validated
    versions: dict[str, str]
    where: NotRequired[str | None]
    mixing: NotRequired[list[str]]  # sentences on how archives were weighted
    averaging: NotRequired[list[str]]  # sentences on why the folds' figures were averaged
    first_model: NotRequired[dict[str, Any]]  # that of `--with`: its method, counts and versions
    calibration: NotRequired[CalibrationRecord]
