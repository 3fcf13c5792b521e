"""Runs the real CuPy and cuCIM without a card. NVRTC compiles each kernel, and g++'s build runs.

pytest --mock-gpu tests/backends/cuda/test_real_libraries.py
python -m tests.emulator.mock_runtime doctor                    or any other gpufeat command
"""

import ctypes
import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from gpufeat.backends import choice
from gpufeat.backends.cuda.sources import all_kernels
from tests.emulator import build

_DEVICE_HEADERS = re.compile(r'#include\s*[<"]cupy/(complex|atomics|math_c|cuda_w|float16).*')
_ENTRIES = """
    extern "C" {{ _Pragma("GCC visibility push(default)")
    void* copy_arguments(void** values) {{ return copied({name}, values); }}
    void entry() {{ call({name}, (void*)arguments[0]); }}
    void alone(void* copy) {{ blockDim = gridDim = {{1, 1, 1}}; call({name}, copy); }} }}
"""
_AS_NUMBER = """if (!found) return {};
    const long number = PyLong_AsLong(found); Py_DecRef(found); return number;"""


def _our_kernel(source, name):
    kernel = all_kernels()[name]
    loaded = build.library(kernel.file, source, False)
    kinds = [np.dtype(np.int64) if each.is_array else each.dtype for each in kernel.parameters]

    def bind(grid, threads, arguments):
        places = (ctypes.c_void_p * len(kinds)).from_address(arguments)
        values = [
            np.frombuffer(ctypes.string_at(place, kind.itemsize), kind)[0]
            for place, kind in zip(places, kinds, strict=True)
        ]
        return lambda: build.launch(loaded, f"run_{name}", grid, threads, values)

    return bind


def _their_kernel(source, name):
    text = (build.HERE / "cupy_kernels.h").read_text() + _DEVICE_HEADERS.sub("", source)
    headers = Path(find_spec("cupy").origin).with_name("_core") / "include"
    loaded = build.linked(text + _ENTRIES.format(name=name), "-O1", "-w", f"-I{headers}")
    loaded.copy_arguments.restype = ctypes.c_void_p

    def bind(grid, threads, arguments):
        copy = loaded.copy_arguments(ctypes.c_void_p(arguments))
        if "__syncthreads" not in source:  # it loops over all elements, so one thread is enough
            return lambda: loaded.alone(ctypes.c_void_p(copy))
        return lambda: build.launch(loaded, "entry", grid, threads, [np.int64(copy)])

    return bind


def _redirect(module, card):
    """Point a Cython module's functions at the card's methods, for Python and for other modules.

    Those call through C pointers. A C function stands between, since the callbacks of ctypes
    cannot raise, and CuPy relies on errors such as running out of memory.
    """
    api = ctypes.pythonapi
    api.PyCapsule_GetName.restype = ctypes.c_char_p
    capsules = {name: each for name, each in module.__pyx_capi__.items() if hasattr(card, name)}
    text = """extern "C" { void* PyObject_CallFunction(void*, const char*, ...);
        long PyLong_AsLong(void*); void Py_DecRef(void*); void* methods[100];
        int Py_IsInitialized(); extern char _Py_NoneStruct;"""
    for number, capsule in enumerate(capsules.values()):
        result, listed = api.PyCapsule_GetName(ctypes.py_object(capsule)).decode()[:-1].split("(")
        kinds = [kind for kind in listed.split(", ") if kind != "void" and "__pyx_" not in kind]
        codes = "".join(
            "O" if "PyObject" in k else "i" if k.endswith("int") else "l" for k in kinds
        )
        parameters = ", ".join(f"long a{k}" for k in range(len(kinds)))
        values = "".join(f", a{k}" for k in range(len(kinds)))
        failure = -1 if result.strip() == "int" else 0
        ending = "return (long)found;" if "PyObject" in result else _AS_NUMBER.format(failure)
        nothing = "(long)&_Py_NoneStruct" if "PyObject" in result else 0
        text += f"""long call{number}({parameters}) {{
            if (!Py_IsInitialized()) return {nothing};  // at exit, CuPy outlives the card
            void* found = PyObject_CallFunction(methods[{number}], "({codes})"{values});
            {ending} }}"""
    stubs = ctypes.PyDLL(build.compiled(text + "}", ".so", "-shared", "-fPIC", "-xc++", "-"))
    methods = (ctypes.py_object * 100).in_dll(stubs, "methods")
    for number, (name, capsule) in enumerate(capsules.items()):
        methods[number] = method = getattr(card, name)
        setattr(module, name, method)
        api.PyCapsule_SetPointer(ctypes.py_object(capsule), stubs[f"call{number}"])


@cache
def install():
    """Returns the `MockCard` that this process now has. Call it before CuPy is imported."""
    os.environ["CUPY_ACCELERATORS"] = ""  # CUB comes compiled, so g++ cannot build it
    os.environ["CUPY_CACHE_DIR"] = str(build.FOLDER / "cupy")
    from cupy_backends.cuda.api import driver, runtime

    from tests.emulator.mock_card import MockCard

    card = MockCard(
        lambda source, name: (_our_kernel if name in all_kernels() else _their_kernel)(source, name)
    )
    for module in (runtime, driver):
        _redirect(module, card)
    from cupy.cuda import compiler

    def noting_the_source(source, *arguments, **options):
        card.compiling.source = source
        return compile_module(source, *arguments, **options)

    compile_module = compiler._compile_module_with_cache
    compiler._compile_module_with_cache = noting_the_source
    choice.driver_version = lambda: 13
    return card


if __name__ == "__main__":
    from gpufeat.cli import main

    install()
    main()
