"""Bring a record of an earlier format, or one that a tool has rewritten, to the form that the code expects."""

import dataclasses
import functools
from pathlib import Path

import msgspec
from msgspec.structs import replace

from clsyncbench.model.declaration import Declaration
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.schema import FORMAT, Result, Run


class _Format1(msgspec.Struct):
    """What format 1 left to the catalogue of its time, and the wording that it had for each capability."""

    capabilities: dict[str, str]
    known_faults: dict[str, str]  # By a word of the build log.
    benchmarks: tuple[Declaration, ...]


@functools.cache
def _format_1() -> _Format1:
    return msgspec.json.decode(Path(__file__).with_name("format1.json").read_bytes(), type=_Format1)


def _with_known_fault(result: Result) -> Result:
    if result.outcome is not Outcome.BUILD_FAILED:
        return result
    known = (fault for word, fault in _format_1().known_faults.items() if word in result.reason)
    return replace(result, known_fault=next(known, ""))


def _from_format_1(run: Run) -> Run:
    frozen, targets = _format_1(), []
    for target in run.targets:
        keys = tuple(sorted(frozen.capabilities.get(words, words) for words in target.device.capabilities))
        device, results = dataclasses.replace(target.device, capabilities=keys), map(_with_known_fault, target.results)
        targets.append(replace(target, device=device, results=tuple(results)))
    measured = {result.benchmark for target in targets for result in target.results}
    return replace(
        run,
        format=FORMAT,
        targets=tuple(targets),
        benchmarks=tuple(declaration for declaration in frozen.benchmarks if declaration.name in measured),
        # Only a run without -b had the doctor's findings.
        narrowed=bool(run.device_filter) or not any(target.findings for target in targets),
    )


def _restore_axis_order(run: Run) -> None:
    """`jq -S` and its like sort an object's keys, and a case's name has its axes in the declared order."""
    axes = {declaration.name: declaration.axes for declaration in run.benchmarks}
    for target in run.targets:
        for result in target.results:
            if len(params := result.params) > 1 and tuple(params) != (order := axes.get(result.benchmark, ())):
                for axis in [*(axis for axis in order if axis in params), *sorted(params.keys() - order)]:
                    params[axis] = params.pop(axis)


def migrated(run: Run) -> Run:
    if run.format == 1:
        run = _from_format_1(run)
    _restore_axis_order(run)
    return run
