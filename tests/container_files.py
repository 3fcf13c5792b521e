"""Containers of given files, each written by its format's own library."""

import io
import json
import tarfile
import zipfile

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.image_files import encoded, picture


def jpegs(count):
    return {f"ISIC_{n:07}.jpg": encoded(picture(n), "JPEG") for n in range(count)}


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def write_tar(path, files):
    compression = path.suffix[1:].removeprefix("tar")
    with tarfile.open(path, f"w:{compression}") as archive:
        for name, data in files.items():
            (entry := tarfile.TarInfo(name)).size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def write_hdf5(path, files):
    """As ISIC 2024 has it: a scalar string of fixed length for each id."""
    with h5py.File(path, "w") as file:
        for name, data in files.items():
            file[name.removesuffix(".jpg")] = np.array(data)


def write_parquet(path, files, columns=None, classes=None, **options):
    """As Hugging Face's `datasets` has it."""
    images = [{"bytes": data, "path": name} for name, data in files.items()]
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": classes}}
    notes = {"huggingface": json.dumps({"info": {"features": features}})}
    table = pa.table({"image": images, **(columns or {})}, metadata=notes)
    pq.write_table(table, path, **({"row_group_size": 100} | options))


WRITERS = {
    "zip": write_zip,
    "tar": write_tar,
    "tar.gz": write_tar,
    "hdf5": write_hdf5,
    "parquet": write_parquet,
}


def pack(path, files, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS.get(path.name.partition(".")[2], write_tar)(path, files, **options)
    return path
