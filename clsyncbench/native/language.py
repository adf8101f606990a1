"""What a timed loop is written with. Every value in one is a 64-bit integer, addresses too.

Nothing here imports Numba: `compiler` gives the primitives their machine code. Do not use `:=` in a loop:
Numba cannot type it.
"""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., object])

LOOPS: list["Loop[...]"] = []
CALLBACKS: list[Callable[[int, int, int], None]] = []
INLINED: list[Callable[..., object]] = []
# Each C function's result type, then its parameters' types.
EXTERNALS: dict[Callable[..., int], tuple[Any, ...]] = {}
# Filled in when a worker links the object file.
ADDRESSES: dict[str, int] = {}

# An `access` is one of these orders, plus WIDE for a 64-bit word.
RELAXED, ACQ_REL, SEQ_CST = 0, 1, 2
WIDE = 3


class Loop(Generic[P]):
    """A function of integers and NamedTuples of integers. Calling it runs its machine code."""

    def __init__(self, body: Callable[P, int]) -> None:
        self.body = body
        LOOPS.append(self)

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> int:
        flat: list[Any] = [field for value in arguments for field in (value if isinstance(value, tuple) else [value])]
        block = (ctypes.c_int64 * len(flat))(*flat)
        entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(ADDRESSES[self.body.__name__])
        return int(entry(ctypes.addressof(block)))


def event_callback(function: Callable[[int, int, int], None]) -> Callable[[], int]:
    """Compile a function for clSetEventCallback. The result gives its address."""
    CALLBACKS.append(function)
    return lambda: ADDRESSES[function.__name__]


def inlined(function: F) -> F:
    INLINED.append(function)
    return function


def external(name: str, result: Any, *parameters: Any) -> Callable[..., int]:
    """Declare a C function by its ctypes types. A loop calls it directly, and Python through `Api.call`."""

    def function(*_arguments: int) -> int:
        return compiled_only()

    named = [
        inspect.Parameter(f"argument_{n}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in range(len(parameters))
    ]
    vars(function)["__signature__"] = inspect.Signature(named)
    function.__name__ = function.__qualname__ = name
    EXTERNALS[function] = (result, *parameters)
    return function


def compiled_only() -> int:
    raise TypeError("this function exists only inside a compiled loop")


def now_ns() -> int:
    return compiled_only()


def cpu_ticks(clock: int) -> int:
    """As the system's function of this name."""
    return compiled_only()


def get(array: int, index: int) -> int:
    """Read from an array of int64."""
    return compiled_only()


def put(array: int, index: int, value: int) -> int:
    return compiled_only()


def get_uint(array: int, index: int) -> int:
    """Read from an array of uint32."""
    return compiled_only()


def put_uint(array: int, index: int, value: int) -> int:
    return compiled_only()


def fill_counting(array: int, length: int, first: int) -> int:
    """Write `first`, `first + 1` and so on to an array of uint32, with the processor's widest vectors."""
    return compiled_only()


def differs_from_counting(array: int, length: int, first: int, flipped: int) -> int:
    """1 unless it holds what `fill_counting` wrote, but with the bits of `flipped` inverted."""
    return compiled_only()


def prefetch_to_write(address: int) -> int:
    """A hint, which never faults."""
    return compiled_only()


def fence() -> int:
    """Sequentially consistent."""
    return compiled_only()


def atomic_load(address: int, access: int) -> int:
    return compiled_only()


def atomic_store(address: int, value: int, access: int) -> int:
    return compiled_only()


def compare_and_swap(address: int, expected: int, desired: int, access: int) -> int:
    """1 if it swapped."""
    return compiled_only()
