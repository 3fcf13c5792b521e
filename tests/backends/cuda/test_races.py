"""The kernels under the emulator's race, bounds and alignment checks, and those checks' teeth."""

import re

import pytest

from gpufeat.backends.cpu.backend import CpuBackend
from gpufeat.backends.cuda.sources import KERNELS, all_kernels, source_of
from tests.backends.cuda.operations import GROUPS, assert_same, results, small_batch
from tests.emulator.build import KernelFault
from tests.emulator.device import emulated_backend
from tests.patterns import clouds

USER_OF = {"common.cuh": "statistics.cu", "union_find.cuh": "subregion.cu"}
GUARD = re.compile(r"__syncthreads\(\)|__syncwarp\(\)|atomic[A-Z]\w+(?=\()")


def batch():
    return [*small_batch(), clouds(300, 70, 5)]  # tall enough for several blocks


def guards():
    for path in sorted(KERNELS.glob("*.cu*")):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            for match in GUARD.finditer(line):
                broken = f"broken_{match[0]}" if "atomic" in match[0] else "(void)0"
                mutant = line[: match.start()] + broken + line[match.end() :]
                yield pytest.param(path.name, number, mutant, id=f"{path.name}:{number}:{match[0]}")


def run_with(file, old, new):
    text = source_of(file)
    assert text.count(old) == 1
    backend = emulated_backend(checked={file}, sources={file: text.replace(old, new)})
    assert_same(results(backend, file, batch()), results(CpuBackend(), file, batch()))


@pytest.mark.parametrize("file", GROUPS)
def test_no_race_or_bad_access(file):
    backend = emulated_backend(checked={file})
    assert_same(results(backend, file, batch()), results(CpuBackend(), file, batch()))
    assert backend.device.launched >= {k.name for k in all_kernels().values() if k.file == file}


def test_every_file_has_a_group():
    assert set(GROUPS) == {kernel.file for kernel in all_kernels().values()}


@pytest.mark.parametrize(("name", "number", "mutant"), list(guards()))
def test_each_barrier_and_atomic_is_needed(name, number, mutant):
    lines = (KERNELS / name).read_text().splitlines()
    before = "\n".join(lines[max(number - 3, 0) : number - 1]) + "\n"
    with pytest.raises(KernelFault, match="race"):
        run_with(USER_OF.get(name, name), before + lines[number - 1], before + mutant)


def test_a_swap_without_retry_is_caught():
    with pytest.raises(AssertionError, match="not equal"):
        run_with("subregion.cu", "== -1) return true;", "== -1) return true; else return false;")


def test_a_read_past_the_end_is_caught():
    with pytest.raises(KernelFault, match="outside"):
        run_with("transfers.cu", "quad >= quads", "quad > quads")
