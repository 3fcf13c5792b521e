"""A model on disk: a ZIP of `model.json` and NumPy arrays. Nothing in it is pickled."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np

from gpufeat.errors import GpufeatError
from gpufeat.io.atomic import replacing
from gpufeat.io.paths import user_path
from gpufeat.learn.decision_functions import DecisionFunction, OutcomePredictor, Predictor
from gpufeat.learn.population import Population
from gpufeat.learn.scaling import Scaling
from gpufeat.models.format1_trees import read_trees
from gpufeat.models.traces import Traces

FORMAT = 4
MAX_BYTES = 2**30  # unpacked

_KIND = "gpufeat model"
_SHARED_PARTS = Predictor, OutcomePredictor, Scaling, Population, Traces
_PARTS = {part.__name__: part for part in (*_SHARED_PARTS, *get_args(DecisionFunction))}


def write_model_file(fields: dict[str, Any], path: Path) -> None:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:

        def stored(part: Any) -> dict[str, Any]:
            if is_dataclass(part):
                return {"$part": type(part).__name__, **vars(part)}
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(name, "w") as member:
                np.save(member, part, allow_pickle=False)
            return {"$array": name}

        header = {"kind": _KIND, "format": FORMAT, **fields}
        text = json.dumps(header, default=stored, indent=1)
        with archive.open("model.json", "w") as member:
            member.write(text.encode())


def is_model_file(given: object) -> bool:
    """True also for a damaged or missing file with a model's ending, so that it is reported."""
    if not isinstance(given, str | PathLike):
        return False
    if not zipfile.is_zipfile(path := user_path(given)):
        return path.suffix.lower() in (".model", ".gpufeat")
    with zipfile.ZipFile(path) as archive:
        return "model.json" in archive.namelist()


@contextmanager
def reading_model_file(path: str | PathLike[str]) -> Iterator[dict[str, Any]]:
    """Give a file's fields. Any error, also in the caller's block, means a damaged file."""
    path = user_path(path)
    if not path.is_file():
        raise GpufeatError(f"There is no model at {path}. `gpufeat train` writes one.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield _read(archive, path)
    except GpufeatError:
        raise
    except Exception as error:  # of the ZIP, zlib, JSON or NumPy readers, or the trees' checks
        raise GpufeatError(
            f"{path} is damaged, or is no gpufeat model ({error}). "
            "Copy it again, or make one with `gpufeat train`."
        ) from error


def _read(archive: zipfile.ZipFile, path: str | PathLike[str]) -> dict[str, Any]:
    if sum(member.file_size for member in archive.filelist) > MAX_BYTES:
        raise ValueError("it unpacks to more than 1 GiB")
    text = archive.read("model.json")
    header = json.loads(text)
    if header["kind"] != _KIND:
        raise ValueError(f"it is a {header['kind']}")
    if header["format"] > FORMAT:
        raise GpufeatError(
            f"{path} has model format {header['format']}, and this release reads up to {FORMAT}. "
            "Upgrade gpufeat to open it."
        )

    def restored(part: dict[str, Any]) -> Any:
        if "$array" in part:
            # Reading the whole member checks its CRC before anything is parsed.
            return np.load(io.BytesIO(archive.read(part["$array"])), allow_pickle=False)
        if "treelite" in part:
            return read_trees(part["treelite"].tobytes())
        return _PARTS[part.pop("$part")](**part) if "$part" in part else part

    return {"values_version": 1} | json.loads(text, object_hook=restored)  # format 1 had none
