"""Benchmarks written for asv itself (`time_*`, `track_*`), as cases. asv's own runner finds and times them."""

import contextlib
import inspect
import itertools
import math
import re
import tempfile
import zlib
from collections.abc import Iterator
from numbers import Real
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from clsyncbench.catalogue.benchmark import Benchmark, label_of
from clsyncbench.catalogue.declaring import MAX_CASES
from clsyncbench.model.declaration import ALWAYS, SECONDS, Declaration
from clsyncbench.model.outcomes import CaseAborted, Outcome, SetupError, expect, require
from clsyncbench.model.protocol import Phase
from clsyncbench.opencl.context import Context
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.slices import time_slices

_NAME = re.compile(r"(time|track|mem|peakmem|timeraw)_.|(Time|Track|Mem|PeakMem|Timeraw)[A-Z_].")
ASV_TIMEOUT_S = 60.0
# asv sets up anew for every sample, which is slow where that makes a context.
BUDGET_FACTOR = 4
MAX_SAMPLES_A_SLICE = 10_000


def _functions(module: ModuleType) -> Iterator[tuple[str, type | None, Any]]:
    for name, member in vars(module).items():
        # What a file imports from clsyncbench or the standard library is no benchmark, whatever it is called.
        own = getattr(member, "__module__", None) or ""
        if name.startswith("_") or own.partition(".")[0] != module.__name__.partition(".")[0]:
            continue
        if inspect.isclass(member) and not inspect.isabstract(member):
            yield from ((key, member, method) for key, method in inspect.getmembers(member, inspect.isroutine))
        elif inspect.isfunction(member):
            yield name, None, member


def _one_slice(device: Context, plain: Any, overrides: SimpleNamespace, budget_s: float) -> Slice:
    device.enter(Phase.MEASUREMENT, plain.timeout or ASV_TIMEOUT_S)
    if plain.type != "time":
        value = plain.do_run()
        values = value["samples"] if isinstance(value, dict) else [value]
        expect(all(isinstance(one, Real) for one in values), f"it returned {value!r}, and not a number")
        require(not any(map(math.isnan, values)), "it returned NaN")
        expect(all(map(math.isfinite, values)), "it returned infinity")
        return Slice(np.array(values, float))
    vars(overrides).update(warmup_time=0, sample_time=budget_s / 4, repeat=(2, MAX_SAMPLES_A_SLICE, budget_s))
    plain._load_vars()
    samples_s = plain.do_run()["samples"]
    return Slice(np.array(samples_s[len(samples_s) > 1 :]))  # The first one warms up.


def _measure(device: Context, plain: Any, index: int) -> Samples:
    from asv_runner.benchmarks.mark import SkipNotImplemented

    require(plain.type != "peakmemory", "peak memory is that of a whole process, which many cases share here")
    overrides = SimpleNamespace()
    plain._attr_sources = [overrides, *(one for one in plain._attr_sources if not isinstance(one, SimpleNamespace))]
    plain._redo_setup_next = False
    # As in asv, a benchmark works in the folder that its setup_cache has filled.
    folder = device.remember(("asv folder", plain.setup_cache_key), tempfile.mkdtemp)
    try:
        with contextlib.chdir(folder):
            device.enter(Phase.SET_UP, plain.setup_cache_timeout or plain.timeout or ASV_TIMEOUT_S)
            plain.set_cache(device.remember(("asv cache", plain.setup_cache_key), plain.do_setup_cache))
            plain.set_param_idx(index)
            require(not plain.do_setup(), "its setup skips it")
            try:
                return time_slices(
                    device,
                    lambda _, budget_s: _one_slice(device, plain, overrides, budget_s),
                    budget_factor=BUDGET_FACTOR if plain.type == "time" else 0,
                )
            finally:
                plain.do_teardown()
    except SkipNotImplemented as skip:
        raise CaseAborted(Outcome.UNSUPPORTED, f"it skips itself: {skip}") from None


def _as_benchmark(plain: Any, file: Path) -> Benchmark:
    if math.prod(map(len, plain.params)) > MAX_CASES:
        raise SetupError(f"{plain.name} may have {MAX_CASES} cases at most")
    columns = []
    for values, asv_labels in zip(plain._params, plain.params, strict=True):
        labels = [label_of(value) for value in values]
        columns.append(labels if len(set(map(str, labels))) == len(labels) else asv_labels)
    axes = tuple(plain.param_names)
    points = [dict(zip(axes, labels, strict=True)) for labels in itertools.product(*columns)]
    # asv's default version is a hash of the code, which `source` covers.
    version = (
        1
        if len(plain.version) == 64
        else int(plain.version)
        if plain.version.isdecimal()
        else zlib.crc32(plain.version.encode())
    )
    return Benchmark(
        Declaration(plain.name, plain.name, inspect.getdoc(plain.func) or "", axes),
        lambda device, /, **params: _measure(device, plain, points.index(params)),
        [(point, False) for point in points],
        file,
        per="call",
        version=version,
        unit=SECONDS if plain.unit in ("s", SECONDS) else str(plain.unit),
        only_declared_values=True,
        disturbing=[ALWAYS],  # Nothing says what it leaves behind.
    )


def plain_benchmarks(module: ModuleType, declared: list[Benchmark]) -> Iterator[tuple[str, Benchmark]]:
    """Each with the name that its function or class has in the file."""
    ours = [benchmark.measure for benchmark in declared]
    for name, owner, function in _functions(module):
        if function not in ours and _NAME.match(getattr(function, "benchmark_name", name).rpartition(".")[2]):
            from asv_runner.discovery import _get_benchmark  # A 32-bit worker has none, and needs none without these.

            if plain := _get_benchmark(name, module, owner, function):
                yield owner.__name__ if owner else name, _as_benchmark(plain, Path(module.__file__ or ""))
