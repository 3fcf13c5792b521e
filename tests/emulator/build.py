"""Compiles a kernel file with g++, and launches what it holds."""

import ctypes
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
COMMON = ["-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE"]
CHECKED = [
    "-O1",
    "-fsanitize=thread",
    "--param=tsan-distinguish-volatile=1",
    "--param=tsan-instrument-func-entry-exit=0",
]


class KernelFault(AssertionError):
    """A race, a bad access or a deadlock."""


def _made(text, suffix, *options):
    """The output of g++, kept under the hash of all that went in."""
    folder = Path(tempfile.gettempdir()) / f"gpufeat-emulator-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    target = folder / (hashlib.sha256(f"{text}{options}".encode()).hexdigest()[:24] + suffix)
    if not target.exists():
        partial = target.with_suffix(f".{os.getpid()}")
        subprocess.run(["g++", *options, "-o", partial], input=text, text=True, check=True)
        partial.replace(target)
    return target


def _object(text, *options):
    return _made(text, ".o", *COMMON, *options, "-c", "-x", "c++", "-")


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
    text = (HERE / "cuda.h").read_text().replace("#pragma once", "") + source
    text += "template <int...> struct Indices {};" + entries
    kernels = _object(text, *(CHECKED if checked else ["-O2"]))
    runtime = _object((HERE / "runtime.cpp").read_text(), "-O2")
    loaded = ctypes.CDLL(_made("", ".so", "-shared", "-Wl,-z,defs", kernels, runtime))
    loaded.launch.restype = ctypes.c_char_p
    return loaded


def launch(loaded, kernel, grid, arguments, seed):
    """`arguments` are NumPy arrays and scalars."""
    values = [value.ctypes.data if value.ndim else int(value) for value in arguments]
    bounds = [at for a in arguments if a.ndim for at in (a.ctypes.data, a.ctypes.data + a.nbytes)]
    error = loaded.launch(
        getattr(loaded, f"run_{kernel.name}"),
        *((ctypes.c_longlong * len(values))(*values), len(values)),
        *((ctypes.c_longlong * len(bounds))(*bounds), len(bounds) // 2),
        *(*grid, kernel.threads, seed),
    )
    if error:
        raise KernelFault(f"{kernel.name}: {error.decode()}")


@cache
def _loop(body):
    text = f"""extern "C" void loop(long size, void** arrays) {{
        for (long k = 0; k < size; ++k) {{ {body} }} }}"""
    return ctypes.CDLL(_made(text, ".so", "-w", "-fPIC", "-shared", "-nostdlib", "-xc++", "-")).loop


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
