"""Break each kernel file in turn, run an ordinary extraction, and see whether the run notices.

    python -m bench.gpu faults [--emulate] [--only FILE ...]

Each edit first runs with the check off, to prove that it changes the table. It counts as noticed
if the ordinary run then says so, and ends with the CPU's table in every bit.
"""

import argparse
import warnings
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pandas as pd
from typer.testing import CliRunner

import gpufeat
from bench.gpu.fault_list import EDITS, FAILURES, Edit
from bench.gpu.setup import in_place_of_the_gpu
from gpufeat.backends import choice
from gpufeat.backends.cuda.backend import CudaBackend
from gpufeat.backends.cuda.sources import KERNELS, all_kernels, source_of
from gpufeat.cli import app
from gpufeat.diagnostics.sample_files import SIZE, sample_image, write_sample_files
from gpufeat.run.cross_check import CrossCheck

BATCH, FILES = 12, 14  # two batches
NOTICE = "results were discarded"


def edited_sources(edit):
    """The text of each file that is or includes the edited one."""
    text = (KERNELS / edit.file).read_text("utf-8")
    assert text.count(edit.old) == 1, f"{edit.file} must hold {edit.old!r} once"
    (line,) = (line for line in text.splitlines() if edit.old in line)
    files = {kernel.file for kernel in all_kernels().values()}
    files = {edit.file} if edit.file in files else {f for f in files if line in source_of(f)}
    return {file: source_of(file).replace(line, line.replace(edit.old, edit.new)) for file in files}


def files_without_a_fault():
    return {path.name for path in KERNELS.glob("*.cu*")} - {edit.file for edit in EDITS}


class Emulated:
    def __init__(self):
        from tests.emulator.device import EmulatedDevice

        self.device = EmulatedDevice()

    def launch_from(self, source, *launch):
        with patch.dict(self.device.sources, {launch[0].file: source}):
            type(self.device).run(self.device, *launch)

    def lose(self):
        self.device.lost = True


class Real:
    def __init__(self):
        self.device, self._modules = choice.choose_backend("cuda")[0].device, {}

    def launch_from(self, source, kernel, grid, arguments):
        if source not in self._modules:
            self._modules[source] = self.device.xp.RawModule(code=source, options=("--std=c++17",))
        self._modules[source].get_function(kernel.name)(grid, (kernel.threads,), tuple(arguments))

    def lose(self):
        code = 'extern "C" __global__ void stray() { *(volatile int*)16 = 1; }'
        self.device.xp.RawKernel(code, "stray")((1,), (1,), ())


@contextmanager
def broken(fault, card):
    """Within this, the GPU that a run finds has the fault."""
    device, launches = card.device, count()
    sound, sources = device.run, edited_sources(fault) if isinstance(fault, Edit) else {}

    def run(kernel, *launch):
        is_hit = kernel.file in sources if sources else kernel.name == fault.kernel
        if not is_hit or next(launches) < fault.from_launch:
            sound(kernel, *launch)
        elif sources:
            card.launch_from(sources[kernel.file], kernel, *launch)
        elif fault.sticky:
            card.lose()
        else:
            raise RuntimeError("cudaErrorLaunchOutOfResources")

    with (
        in_place_of_the_gpu(device),
        patch.object(device, "run", run),
        patch.object(CudaBackend, "batch_images", BATCH),
    ):
        yield device


def _extract(folder, arrays):
    """The table, with floats as their bits, and all that the run said."""
    if arrays is None:
        with TemporaryDirectory() as scratch:
            output = Path(scratch, "table.parquet")
            words = ["extract", folder, "-o", output, "--size", SIZE, "--workers", 1]
            said = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output
            table = pd.read_parquet(output)
    else:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = gpufeat.extract(arrays, size=SIZE, workers=1)
        said = "\n".join(str(warning.message) for warning in caught)
    floats = table.select_dtypes(float).columns
    return table.assign(**{name: table[name].to_numpy().view("i8") for name in floats}), said


def try_faults(faults, folder, new_card):
    """For each fault, whether it was noticed, and a line on what happened."""
    write_sample_files(folder, FILES)
    images = [sample_image(number) for number in range(3)]
    with patch.object(choice, "find_gpu", lambda: (None, None)):
        expected = {False: _extract(folder, None)[0], True: _extract(folder, images)[0]}

    def run(fault, on_arrays):
        with broken(fault, new_card()) as device:
            return _extract(folder, list(map(device.xp.asarray, images)) if on_arrays else None)

    for fault in faults:
        on_arrays, harm = getattr(fault, "on_arrays", False), "stops the GPU"
        if isinstance(fault, Edit):
            with patch.object(CrossCheck, "compare", lambda *_: 0):
                changed = run(fault, on_arrays)[0].ne(expected[on_arrays])
            changed &= expected[on_arrays].notna()
            if not changed.any(axis=None):
                yield False, "CHANGES NOTHING, so it tests nothing"
                continue
            harm = f"moves {changed.any().sum()} columns in {changed.any(axis=1).sum()} rows"
        table, said = run(fault, on_arrays)
        if NOTICE not in said:
            yield False, f"{harm}; NOT NOTICED"
        elif not table.equals(expected[on_arrays]):
            yield False, f"{harm}; noticed, but THE TABLE IS WRONG"
        else:
            end = "on the CPU" if "again on the CPU" in said else "with host decoding"
            yield True, f"{harm}; noticed, and finished {end}"


def main(arguments):
    parser = argparse.ArgumentParser(
        "python -m bench.gpu faults",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--emulate", action="store_true", help="needs no GPU")
    parser.add_argument("--only", nargs="+", metavar="FILE", help="of the kernel files")
    options = parser.parse_args(arguments)
    if missing := files_without_a_fault():
        parser.error(f"Add a fault to bench/gpu/fault_list.py for {', '.join(sorted(missing))}.")
    faults = [e for e in EDITS if e.file in options.only] if options.only else [*EDITS, *FAILURES]
    noticed = 0
    with TemporaryDirectory() as scratch:
        outcomes = try_faults(faults, Path(scratch), Emulated if options.emulate else Real)
        for fault, (was_noticed, line) in zip(faults, outcomes, strict=True):
            noticed += was_noticed
            print(f"{getattr(fault, 'file', 'driver'):16}{fault.name}: {line}", flush=True)
    print(f"faults {len(faults)}, noticed {noticed}")
    return int(not 0 < noticed == len(faults))
