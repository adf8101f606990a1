"""Compile the timed loops with Numba into one object file.

Importing Numba and loading its own cache costs a process over a second; linking this file, some milliseconds.
"""

import ctypes
import functools
import inspect
import sys
import time
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, register_jitable, type_callable

from clsyncbench.host.current import system
from clsyncbench.native import language
from clsyncbench.native.library import SYMBOL_PREFIX, bind_externals, target_machine

I32, I64 = ir.IntType(32), ir.IntType(64)
VECTOR_WORDS = 16
WORD = ir.IntType(types.intp.bitwidth)
# LLVM's names for a load, a store and a read-modify-write in each order.
ORDERINGS = {
    language.RELAXED: ("monotonic", "monotonic", "monotonic"),
    language.ACQ_REL: ("acquire", "release", "acq_rel"),
    language.SEQ_CST: ("seq_cst", "seq_cst", "seq_cst"),
}
# No reference counting and no exceptions, so the code needs nothing from Numba's runtime.
OPTIONS = {"_nrt": False, "error_model": "numpy"}


def _lower(primitive: Callable[..., int], emit: Callable[..., Any]) -> None:
    signature = types.int64(*[types.int64] * len(inspect.signature(primitive).parameters))
    type_callable(primitive)(lambda _context: functools.wraps(primitive)(lambda *_: signature))
    lower_builtin(primitive, *signature.args)(lambda _context, builder, _types, values: emit(builder, *values))


def _call(name: str, c_types: tuple[Any, ...], builder: Any, *values: Any) -> Any:
    result, *parameters = (ir.IntType(8 * ctypes.sizeof(c_type)) for c_type in c_types)
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, parameters), name)
    returned = builder.call(function, [builder.trunc(*pair) for pair in zip(values, parameters, strict=True)])
    return (builder.zext if c_types[0] is ctypes.c_void_p else builder.sext)(returned, I64)


def _clock_gettime(builder: Any, clock: Any) -> Any:
    timespec = cgutils.alloca_once(builder, WORD, size=2)
    c_types = (ctypes.c_int, ctypes.c_int, ctypes.c_void_p)
    _call("clock_gettime", c_types, builder, clock, builder.ptrtoint(timespec, I64))
    seconds, nanoseconds = (builder.sext(builder.load(builder.gep(timespec, [I32(i)])), I64) for i in (0, 1))
    return builder.add(builder.mul(seconds, I64(10**9)), nanoseconds)


def _windows_count(name: str, builder: Any, *handle: Any) -> Any:
    """It stays 0 if the call fails."""
    count = cgutils.alloca_once_value(builder, I64(0))
    _call(name, (ctypes.c_int, *[ctypes.c_void_p] * (1 + len(handle))), builder, *handle, builder.ptrtoint(count, I64))
    return builder.load(count)


def _now_ns(builder: Any) -> Any:
    if sys.platform != "win32":
        return _clock_gettime(builder, I64(time.CLOCK_MONOTONIC))
    ticks, rate = (_windows_count(name, builder) for name in ("QueryPerformanceCounter", "QueryPerformanceFrequency"))
    whole, part = (builder.mul(divide(ticks, rate), I64(10**9)) for divide in (builder.udiv, builder.urem))
    return builder.add(whole, builder.udiv(part, rate))


def _cpu_ticks(builder: Any, clock: Any) -> Any:
    if sys.platform != "win32":
        return _clock_gettime(builder, clock)
    ticks = cgutils.alloca_once(builder, I64)
    with builder.if_else(builder.icmp_signed("==", clock, I64(system.PROCESS_CLOCK))) as branches:
        for branch, name in zip(branches, ("QueryProcessCycleTime", "QueryThreadCycleTime"), strict=True):
            with branch:
                builder.store(_windows_count(name, builder, clock), ticks)
    return builder.load(ticks)


def _element(builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(array, kind.as_pointer()), [index])


def _get(kind: Any, builder: Any, array: Any, index: Any) -> Any:
    return builder.zext(builder.load(_element(builder, kind, array, index)), I64)


def _put(kind: Any, builder: Any, array: Any, index: Any, value: Any) -> Any:
    builder.store(builder.trunc(value, kind), _element(builder, kind, array, index))
    return value


def _counting(builder: Any, array: Any, length: Any, first: Any, each: Callable[[Any, Any], None]) -> None:
    """Call `each(pointer, numbers)` for whole cache lines and then single words. LLVM splits a vector to fit."""
    whole = builder.and_(length, I64(-VECTOR_WORDS))
    for lanes, start, stop in ((VECTOR_WORDS, I64(0), whole), (1, whole, length)):
        kind = ir.VectorType(I32, lanes)
        numbers = builder.add(_spread(builder, kind, builder.add(first, start)), kind(list(range(lanes))))
        counter = cgutils.alloca_once_value(builder, numbers)
        with cgutils.for_range_slice(builder, start, stop, I64(lanes), I64) as (index, _):
            each(builder.bitcast(_element(builder, I32, array, index), kind.as_pointer()), builder.load(counter))
            builder.store(builder.add(builder.load(counter), kind([lanes] * lanes)), counter)


def _spread(builder: Any, kind: Any, value: Any) -> Any:
    one = builder.insert_element(kind(None), builder.trunc(value, I32), I32(0))
    return builder.shuffle_vector(one, one, kind(None))


def _fill_counting(builder: Any, array: Any, length: Any, first: Any) -> Any:
    _counting(builder, array, length, first, lambda pointer, numbers: builder.store(numbers, pointer, align=4))
    return I64(0)


def _differs_from_counting(builder: Any, array: Any, length: Any, first: Any, flipped: Any) -> Any:
    sums = {lanes: cgutils.alloca_once_value(builder, ir.VectorType(I32, lanes)(None)) for lanes in (VECTOR_WORDS, 1)}

    def compare(pointer: Any, numbers: Any) -> None:
        total, expected = sums[numbers.type.count], builder.xor(numbers, _spread(builder, numbers.type, flipped))
        builder.store(builder.or_(builder.load(total), builder.xor(builder.load(pointer, align=4), expected)), total)

    _counting(builder, array, length, first, compare)
    bits = (builder.bitcast(builder.load(total), ir.IntType(32 * lanes)) for lanes, total in sums.items())
    return builder.zext(builder.or_(*(builder.icmp_unsigned("!=", one, one.type(0)) for one in bits)), I64)


def _prefetch_to_write(builder: Any, address: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
    to_write, into_every_cache, as_data = I32(1), I32(3), I32(1)
    function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
    builder.call(function, [builder.inttoptr(address, cgutils.voidptr_t), to_write, into_every_cache, as_data])
    return I64(0)


def _fence(builder: Any) -> Any:
    builder.fence("seq_cst")
    return I64(0)


def _atomic(emit: Callable[..., Any], builder: Any, address: Any, *operands: Any) -> Any:
    """LLVM needs a constant order and width, so branch on `access`; the processor predicts it."""
    *values, access = operands
    result = cgutils.alloca_once(builder, I64)
    end = builder.append_basic_block()
    switch = builder.switch(access, end)
    for order, orderings in ORDERINGS.items():
        for width, kind in ((0, I32), (language.WIDE, I64)):
            block = builder.append_basic_block()
            switch.add_case(I64(order + width), block)
            builder.position_at_end(block)
            narrowed = [builder.trunc(value, kind) for value in values]
            outcome = emit(builder, builder.inttoptr(address, kind.as_pointer()), orderings, kind, *narrowed)
            builder.store(builder.zext(outcome, I64), result)
            builder.branch(end)
    builder.position_at_end(end)
    return builder.load(result)


def _load(builder: Any, pointer: Any, orderings: tuple[str, ...], kind: Any) -> Any:
    return builder.load_atomic(pointer, orderings[0], kind.width // 8)


def _store(builder: Any, pointer: Any, orderings: tuple[str, ...], kind: Any, value: Any) -> Any:
    builder.store_atomic(value, pointer, orderings[1], kind.width // 8)
    return value


def _swap(builder: Any, pointer: Any, orderings: tuple[str, ...], _kind: Any, old: Any, new: Any) -> Any:
    return builder.extract_value(builder.cmpxchg(pointer, old, new, orderings[2], orderings[0]), 1)


def _define_language() -> None:
    _lower(language.now_ns, _now_ns)
    _lower(language.cpu_ticks, _cpu_ticks)
    _lower(language.get, functools.partial(_get, I64))
    _lower(language.put, functools.partial(_put, I64))
    _lower(language.get_uint, functools.partial(_get, I32))
    _lower(language.put_uint, functools.partial(_put, I32))
    _lower(language.fill_counting, _fill_counting)
    _lower(language.differs_from_counting, _differs_from_counting)
    _lower(language.prefetch_to_write, _prefetch_to_write)
    _lower(language.fence, _fence)
    _lower(language.atomic_load, functools.partial(_atomic, _load))
    _lower(language.atomic_store, functools.partial(_atomic, _store))
    _lower(language.compare_and_swap, functools.partial(_atomic, _swap))
    for function, c_types in language.EXTERNALS.items():
        _lower(function, functools.partial(_call, SYMBOL_PREFIX + function.__name__, c_types))
    for helper in language.INLINED:
        register_jitable(forceinline=True, **OPTIONS)(helper)


def _entry_point(body: Callable[..., int]) -> Any:
    """A C function that finds the loop's arguments, flattened, at one address."""
    kinds = [parameter.annotation for parameter in inspect.signature(body).parameters.values()]
    arguments = types.Tuple(
        [types.int64 if kind is int else types.NamedUniTuple(types.int64, len(kind._fields), kind) for kind in kinds]
    )

    def read(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], context.get_value_type(arguments).as_pointer()), align=8)

    unpack = intrinsic(lambda _context, address: (arguments(types.int64), read))
    compiled = numba.njit(forceinline=True, **OPTIONS)(body)
    return numba.cfunc("int64(int64)", **OPTIONS)(lambda address: compiled(*unpack(address)))


def compile_loops() -> bytes:
    _define_language()
    bind_externals(lambda _name: 0)  # Numba links what it compiles, though this copy never runs.
    entries = {loop.body.__name__: _entry_point(loop.body) for loop in language.LOOPS}
    for callback in language.CALLBACKS:
        entries[callback.__name__] = numba.cfunc("void(intp, int32, intp)", **OPTIONS)(callback)
    linked = llvm.parse_assembly("")
    for name, entry in entries.items():
        module = llvm.parse_assembly(entry.inspect_llvm())
        module.get_function(entry.native_name).name = SYMBOL_PREFIX + name
        linked.link_in(module)
    return bytes(target_machine().emit_object(linked))
