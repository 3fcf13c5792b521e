"""The host's share of a GPU run from files to Parquet, for each image. It needs no card.

    python -m bench.gpu host FILES --emulate [--recipe NAME] [--container zip|hdf5]

FILES is a folder of JPEG or DICOM files, or a ZIP or HDF5 file. A few of its images go through the
emulator. They are then repeated to full batches, which a device replays at no cost. The run's own
check stays on, so the rows are known to be right. CuPy's own time for each call is not included.
"""

import argparse
import ctypes
import os
import pkgutil
import subprocess
import sys
import threading
import zipfile
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import wraps
from inspect import getmembers, isfunction
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import h5py
import numpy as np

from bench.gpu.setup import in_place_of_the_gpu, repeated
from gpufeat.backends.cuda import backend as cuda
from gpufeat.extraction.table_file import extract_to_file
from gpufeat.run.malloc import reuse_freed_memory
from gpufeat.settings import RECIPES, Settings

RECORDED = 8  # images
BUSY_WORKERS = 16
PLANNERS = [name for name, _ in getmembers(cuda.CudaBackend, isfunction) if name[0] != "_"]
# A stage's time leaves out that of the stages which it calls. The self-check keeps all of its own.
STAGES = {
    "Finding files": ["run.arguments:Inputs.find"],
    "Reading, hashing and headers": ["run.feeding:Feeder.load", "run.feeding:Feeder.tasks"],
    "Rows": ["run.engine:Engine._block"],
    "Planning launches": [f"backends.cuda.backend:CudaBackend.{n}" for n in PLANNERS],
    "Decisions": ["run.engine:prepare"],
    "Formulas": ["run.engine:describe"],
    "Fingerprints": ["run.engine:fingerprints", "features.fingerprint:_texts"],
    "Self-check": ["run.cross_check:CrossCheck.compare"],
}


class Clocks:
    """Microseconds of CPU time, and of time with the GIL, as `gil.c` counts them."""

    def __init__(self):
        self._read, self._thread = ctypes.PyDLL(None).read_clocks, threading.local()
        self.stages = defaultdict(lambda: np.zeros(2))

    def now(self, whole_process=True):
        self._read(whole_process, found := (ctypes.c_longlong * 2)())
        return np.array(found) / 1000

    def timed(self, stage, function):
        @wraps(function)
        def call(*arguments, **options):
            running = self._thread.__dict__.setdefault("running", [None])
            if running[-1] in (stage, "Self-check"):
                return function(*arguments, **options)
            running.append(stage)
            started = self.now(whole_process=False)
            try:
                return function(*arguments, **options)
            finally:
                spent = self.now(whole_process=False) - started
                self.stages[running.pop()] += spent
                self.stages[running[-1]] -= spent

        return call

    @contextmanager
    def timing_stages(self):
        with ExitStack() as stack:
            for stage, name in ((title, each) for title in STAGES for each in STAGES[title]):
                try:
                    timed = self.timed(stage, pkgutil.resolve_name(f"gpufeat.{name}"))
                except (AttributeError, ImportError):
                    print(f"{name} is gone. Update STAGES in {__file__}.")
                else:
                    stack.enter_context(patch(f"gpufeat.{name.replace(':', '.')}", timed))
            yield


def some_images(source, folder):
    """Images from all over a folder or container, as plain files."""

    def spread(names):
        return sorted(names)[:: max(len(names) // RECORDED, 1)][:RECORDED]

    if source.is_dir():
        return spread([path for path in source.rglob("*") if path.suffix in (".jpg", ".dcm")])
    if source.suffix == ".zip":
        with zipfile.ZipFile(source) as archive:
            names = [name for name in archive.namelist() if name.endswith((".jpg", ".dcm"))]
            return [Path(archive.extract(name, folder)) for name in spread(names)]
    with h5py.File(source) as archive:
        for name in spread(archive):
            (folder / f"{name}.jpg").write_bytes(bytes(archive[name][()]))
    return sorted(folder.glob("*.jpg"))


def packed(folder, container):
    paths, target = sorted(folder.iterdir()), folder.with_suffix(f".{container}")
    if container == "zip":
        with zipfile.ZipFile(target, "w") as archive:
            for path in paths:
                archive.write(path, path.name)
    elif container == "hdf5":
        with h5py.File(target, "w") as archive:
            for path in paths:
                archive[path.stem] = np.void(path.read_bytes())
    return target if container else folder


def extract(source, settings, device, batch, workers):
    class Batched(cuda.CudaBackend):
        def __init__(self, device):
            super().__init__(device)
            self.batch_images = self.least_images = batch
            self.batch_pixels = 2**40

    with in_place_of_the_gpu(device), patch.object(cuda, "CudaBackend", Batched):
        how = {"backend": "cuda", "workers": workers, "warn": sys.exit}
        summary = extract_to_file([source], source.with_suffix(".parquet"), settings, **how)
    source.with_suffix(".parquet").unlink()  # or the next run would keep its rows
    assert summary.on_device == summary.computed > 0 and not summary.failed, summary


def measure(originals, settings, container, rounds, scratch):
    from tests.emulator import replay

    recorder, clocks, few = replay.RecordingDevice(), Clocks(), len(originals)
    extract(repeated(originals, few, scratch / "few"), settings, recorder, few, 1)
    device = replay.ReplayedDevice(max(recorder.batches, key=len))
    planned = cuda.CudaBackend(device)
    weight = sum(max(600 * 450, path.stat().st_size // 2) for path in originals)
    batch = few * (planned.batch_pixels // weight)
    count = rounds * planned.lanes * batch
    source = packed(repeated(originals, count, scratch / "many"), container)
    print(f"{count:,} images in batches of {batch}, on {planned.lanes} lanes\n")

    # Each lane waits for all the others, so that they need most of their memory at once.
    device.on_wait = threading.Barrier(planned.lanes, timeout=120).wait
    extract(source, settings, device, batch, BUSY_WORKERS)
    counts, device.on_wait = replay.counts.copy(), lambda: None
    pinned = device.budget.held >> 20, device.file_budget.held >> 20
    started = clocks.now()
    with clocks.timing_stages():
        extract(source, settings, device, batch, 2)
    between = clocks.now()
    extract(source, settings, device, batch, 2)
    host, gil = (clocks.now() - between) / count

    rows = {stage: clocks.stages[stage] for stage in STAGES}
    rows["All else, such as the table"] = between - started - sum(rows.values())
    print(f"{'us an image, with timers':30}{'CPU':>6}{'GIL':>6}")
    for stage, spent in rows.items():
        print(f"{stage:30}{spent[0] / count:6.0f}{spent[1] / count:6.0f}")
    calls = {name: counts[name] * batch / count for name in ("launches", "elementwise_calls")}
    print("\nA batch: {launches:.0f} launches, {elementwise_calls:.0f} elementwise".format(**calls))
    print(f"Elements in elementwise calls: {counts['elements'] / count / 1e6:.2f} million an image")
    print(f"Bytes downloaded: {counts['bytes_downloaded'] / count / 1e3:.0f} KB an image")
    print("Pageable copies with all lanes busy: {pageable_copies} of {copies}".format(**counts))
    print("Pinned memory: {} MiB for the lanes, {} for files".format(*pinned))
    print(
        f"Files copied once more, to pinned memory: {counts['staged_bytes'] / count / 1e3:.0f} KB"
    )
    print(f"host {host:.0f} us, GIL {gil:.0f} us")


def main(arguments):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", type=Path)
    parser.add_argument("--emulate", action="store_true", help="implied: no card is ever used")
    parser.add_argument("--recipe", choices=RECIPES, default="full")
    parser.add_argument("--container", choices=["zip", "hdf5"], help="default: as FILES are")
    parser.add_argument("--rounds", type=int, default=2, help="batches for each lane")
    options = parser.parse_args(arguments)
    with TemporaryDirectory() as scratch:
        if not hasattr(ctypes.PyDLL(None), "read_clocks"):
            shim, code = Path(scratch, "gil.so"), Path(__file__).with_name("gil.c")
            subprocess.run(["gcc", "-O2", "-shared", "-fPIC", code, "-o", shim], check=True)
            preloading = os.environ | {"LD_PRELOAD": str(shim), "OPENBLAS_NUM_THREADS": "1"}
            command = [sys.executable, "-m", "bench.gpu", "host", *arguments]
            return subprocess.call(command, env=preloading)
        python = ctypes.PyDLL(None)
        if not python.watch_gil(python.PyEval_SaveThread, python.PyEval_RestoreThread):
            parser.error("The GIL of this Python cannot be watched.")
        if not (originals := some_images(options.files, Path(scratch))):
            parser.error(f"{options.files} holds no .jpg or .dcm file.")
        own = {".zip": "zip", ".h5": "hdf5", ".hdf5": "hdf5"}.get(options.files.suffix)
        reuse_freed_memory()
        # That check decodes one image again, which is not in the recording.
        with patch("gpufeat.run.cross_check.CrossCheck._has_wrong_pixels", lambda *_: False):
            settings, container = Settings.of(options.recipe), options.container or own
            measure(originals, settings, container, options.rounds, Path(scratch))
    return 0
