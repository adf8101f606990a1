"""Run one case in this worker, and boil its samples down to what the supervisor keeps."""

import math
import traceback
from collections.abc import Callable
from pathlib import Path

import numpy as np

from clsyncbench.catalogue import essence
from clsyncbench.catalogue.benchmark import Case
from clsyncbench.host.folders import PACKAGE
from clsyncbench.model.declaration import SECONDS, Tag
from clsyncbench.model.outcomes import CaseAborted, NotSeen, Outcome, expect, require
from clsyncbench.model.protocol import MeasureCase, Measurement, SliceSummary
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.context import CaseScope
from clsyncbench.opencl.device import Device
from clsyncbench.sampling.groups import spread_threads
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.stats import histogram


def as_error(error: BaseException) -> CaseAborted:
    """With the traceback from where it leaves our own code, if it does."""
    told = traceback.TracebackException.from_exception(error)
    theirs = [index for index, frame in enumerate(told.stack) if Path(frame.filename).parents[1:2] != (PACKAGE,)]
    del told.stack[: theirs[0] if theirs else 0]
    return CaseAborted(Outcome.ERROR, "".join(told.format()).strip())


def take_samples(device: Device, case: Case, scope: CaseScope) -> Samples:
    benchmark = case.benchmark
    with device.running(scope):
        device.remember("spread", lambda: spread_threads(device))
        try:
            samples = benchmark.measure(device, **benchmark.arguments_for(case.params))
        except NotSeen as failure:
            if not case.excuses(failure, device.advertised):
                raise
            raise CaseAborted(
                Outcome.UNSUPPORTED, f"not promised by OpenCL, and does not work here: {failure}"
            ) from None
        except cl.LogicError as error:
            # These are the CL_INVALID_ codes. Our own cases make no invalid call, but a user's may.
            if benchmark.source:
                raise as_error(error) from None
            raise
    if not isinstance(samples, Samples):
        raise CaseAborted(
            Outcome.ERROR,
            f"{benchmark.name} must return Samples, such as time_launches gives, and not {type(samples).__name__}",
        )
    if case.has(Tag.LITMUS):
        is_counted = samples.details.get("instances", 0) > 0 and {"weak", "is_allowed"} <= samples.details.keys()
        expect(is_counted, "a case with Tag.LITMUS must note `instances`, `weak` and `is_allowed`")
    for name, value in samples.details.items():
        expect(math.isfinite(value), f"the figure {name!r} is {value}")
    return samples


def summary_of(part: Slice, keep_samples: bool = False) -> SliceSummary:
    singles, median = part.singles_s, float(np.median(part.seconds))
    return SliceSummary(
        median=median,
        cpu_s=part.cpu_s,
        max_s=None if singles is None else float(singles.max()),
        histogram=() if singles is None else histogram.count(singles),
        growth_bytes=part.growth_bytes,
        core_trip_s=part.core_trip_s,
        samples=tuple(part.seconds.tolist()) if keep_samples else (),
        single_share=float(np.median(singles)) / median if singles is not None and median > 0 else None,
    )


def need_measurable(case: Case, samples: Samples) -> None:
    require(case.benchmark.unit != SECONDS or samples.median_s > 0, "too short for the clock to tell from nothing")


def source_of(case: Case, scope: CaseScope) -> str:
    """Built-in cases have none: their versions are raised by hand, and a test sees to that."""
    if not case.benchmark.source:
        return ""
    kernels = sorted({f"{recipe.portable}\n{essence.of_c(recipe.text)}" for recipe in scope.recipes})
    return essence.digest([case.benchmark.source, *kernels])


def measure(device: Device, case: Case, request: MeasureCase, await_turn: Callable[[], None]) -> Measurement:
    device.need(*case.needs)
    follows = (
        device.kind == "cpu" and device.cores > 1 and case.benchmark.unit == SECONDS and not case.has(Tag.ANY_DISTANCE)
    )
    scope = CaseScope(request.budget_s, case.benchmark.file.parent, await_turn, follows)
    samples = take_samples(device, case, scope)
    need_measurable(case, samples)
    slices = tuple(summary_of(part, request.keep_samples) for part in samples.slices)
    blueprint = scope.blueprint if request.keep_samples else None
    return Measurement(slices, samples.details, source_of(case, scope), scope.note, blueprint)
