"""Every kernel compiles with NVRTC for old and new cards, and fits a small one."""

import os
import re

import pytest

from gpufeat.backends.cuda.sources import all_kernels, source_of

if os.environ.get("CI"):
    from cuda.bindings import nvrtc
else:
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc")

# CUDA 13 begins at sm_75, so older cards, such as the P100 and the V100, need CUDA 12.
ARCHITECTURES = [60, 70] if nvrtc.nvrtcVersion()[1] == 12 else [75, 80, 90, 120]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("file", sorted({kernel.file for kernel in all_kernels().values()}))
def test_compiles_and_fits(file, architecture):
    # CuPy writes the source in the locale's encoding, which some NVRTCs switch to ASCII.
    _, program = nvrtc.nvrtcCreateProgram(source_of(file).encode("ascii"), file.encode(), 0, [], [])
    options = [b"--std=c++17", b"-arch=sm_%d" % architecture, b"--ptxas-options=-v", b"--no-cache"]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    text = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, text)
    log = text.decode()
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log

    compiled = set(re.findall(r"Compiling entry function '(\w+)'", log))
    assert compiled == {kernel.name for kernel in all_kernels().values() if kernel.file == file}
    spilled = max(map(int, re.findall(r"(\d+) bytes spill", log)))
    assert spilled <= (0 if architecture >= 75 else 256), log  # old cards need only to work
    assert all(int(size) <= 48 * 1024 for size in re.findall(r"(\d+) bytes smem", log))
