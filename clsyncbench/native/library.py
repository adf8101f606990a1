"""Find the compiled loops, and link them to the OpenCL loader that pyopencl loaded."""

import ctypes
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from clsyncbench.host.current import system
from clsyncbench.native import language, launches, litmus, load, mailbox, pingpong  # noqa: F401 (importing declares the loops)

SYMBOL_PREFIX = "clsyncbench_"
_engines: list[Any] = []  # An engine frees its code when it is collected.


@functools.cache
def _processor() -> tuple[str, str]:
    """The name and features that Numba optimizes for. Code made for any other may not even compile, as with SVE."""
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""
    name = os.environ.get("NUMBA_CPU_NAME", llvm.get_host_cpu_name())
    return name, os.environ.get("NUMBA_CPU_FEATURES", "" if name == "generic" else features)


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(*_processor(), opt=3, jit=True)


@functools.cache
def object_name() -> str:
    """Machines with different processors may share a cache."""
    digest = hashlib.sha256(f"{llvmlite.__version__} {llvm.get_process_triple()} {_processor()}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return f"loops-{digest.hexdigest()[:16]}.o"


def bind_externals(find_entry_point: Callable[[str], int]) -> None:
    # A case that needs a missing entry point is `unsupported` before it could call it.
    trap = ctypes.cast(system.C_LIBRARY.abort, ctypes.c_void_p).value
    for function in language.EXTERNALS:
        llvm.add_symbol(SYMBOL_PREFIX + function.__name__, find_entry_point(function.__name__) or trap)


def link(code: bytes, find_entry_point: Callable[[str], int]) -> None:
    bind_externals(find_entry_point)
    if ctypes.sizeof(ctypes.c_void_p) == 4:
        # There Numba divides 64-bit integers in a runtime of its own, which is not loaded.
        for name, routine in (("numba_sdiv", "__divdi3"), ("numba_srem", "__moddi3")):
            llvm.add_symbol(name, ctypes.cast(ctypes.CDLL("libgcc_s.so.1")[routine], ctypes.c_void_p).value)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    for function_name in [f.__name__ for f in (*language.CALLBACKS, *(loop.body for loop in language.LOOPS))]:
        language.ADDRESSES[function_name] = engine.get_function_address(SYMBOL_PREFIX + function_name)
