"""Compiles a kernel file with g++, and launches what it holds."""

import ctypes
import getpass
import hashlib
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from gpufeat.backends.cuda.sources import all_kernels
from gpufeat.backends.expressions import C_TYPES

HERE = Path(__file__).parent
FOLDER = Path(tempfile.gettempdir()) / f"gpufeat-emulator-{getpass.getuser()}"
COMMON = ["-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE"]
CHECKED = [
    "-O1",
    "-fsanitize=thread",
    "--param=tsan-distinguish-volatile=1",
    "--param=tsan-instrument-func-entry-exit=0",
]


class KernelFault(AssertionError):
    """A race, a bad access or a deadlock."""


def compiled(text, suffix, *options):
    """The output of g++, kept under the hash of all that went in."""
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    target = FOLDER / (hashlib.sha256(f"{text}{options}".encode()).hexdigest()[:24] + suffix)
    if not target.exists():
        partial = target.with_suffix(f".{os.getpid()}")
        subprocess.run(["g++", *options, "-o", partial], input=text, text=True, check=True)
        partial.replace(target)
    return target


def _object(text, *options):
    return compiled(text, ".o", *COMMON, *options, "-c", "-x", "c++", "-")


@cache
def library(file, source, checked):
    entries = """
        extern long long arguments[32];
        template <typename T> UNCHECKED T argument(int k) { return (T)arguments[k]; }
        template <typename... T, int... K> void call(void (*kernel)(T...), Indices<K...>) {
            kernel(argument<T>(K)...);
        }
    """
    for kernel in all_kernels().values():
        if kernel.file == file:
            indices = ",".join(map(str, range(len(kernel.parameters))))
            entries += f"""extern "C" __attribute__((visibility("default")))
                void run_{kernel.name}() {{ call({kernel.name}, Indices<{indices}>()); }}\n"""
    source += "template <int...> struct Indices {};" + entries
    return linked(source, *(CHECKED if checked else ["-O2"]))


def linked(source, *options):
    """CUDA C++ as a loaded library, with the scheduler of its threads."""
    kernels = _object((HERE / "cuda.h").read_text().replace("#pragma once", "") + source, *options)
    runtime = _object((HERE / "runtime.cpp").read_text(), "-O2")
    loaded = ctypes.CDLL(compiled("", ".so", "-shared", "-Wl,-z,defs", kernels, runtime))
    loaded.launch.restype = ctypes.c_char_p
    return loaded


def launch(loaded, entry, grid, threads, arguments, seed=0):
    """`arguments` are NumPy arrays and scalars."""
    values = [value.ctypes.data if value.ndim else int(value) for value in arguments]
    bounds = [at for a in arguments if a.ndim for at in (a.ctypes.data, a.ctypes.data + a.nbytes)]
    error = loaded.launch(
        loaded[entry],
        *((ctypes.c_longlong * len(values))(*values), len(values)),
        *((ctypes.c_longlong * len(bounds))(*bounds), len(bounds) // 2),
        *(*grid, threads, seed),
    )
    if error:
        raise KernelFault(f"{entry}: {error.decode()}")


@cache
def _loop(body):
    text = f"""extern "C" void loop(long size, void** arrays) {{
        for (long k = 0; k < size; ++k) {{ {body} }} }}"""
    return ctypes.CDLL(
        compiled(text, ".so", "-w", "-fPIC", "-shared", "-nostdlib", "-xc++", "-")
    ).loop


def run_elementwise(code, inputs, outputs):
    """What CuPy's `ElementwiseKernel` does, for contiguous outputs."""
    arrays = {f"in{k}": np.broadcast_to(a, outputs[0].shape).copy() for k, a in enumerate(inputs)}
    arrays |= {f"out{k}": array for k, array in enumerate(outputs)}
    elements = "".join(
        f"auto& {name} = (({C_TYPES[array.dtype.char]}*)arrays[{place}])[k];"
        for place, (name, array) in enumerate(arrays.items())
    )
    addresses = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays.values()))
    _loop(elements + code)(ctypes.c_long(outputs[0].size), addresses)
