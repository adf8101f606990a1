"""How a case is declared. asv's benchmarks, `list` and what records say of a case all derive from this."""

import difflib
import inspect
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from clsyncbench.catalogue.benchmark import Benchmark, KnownFault, label_of
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.declaration import ALWAYS, SECONDS, Declaration, Metric, Tag
from clsyncbench.model.outcomes import SetupError

Measure = TypeVar("Measure", bound=Callable[..., Any])
T = TypeVar("T")
MAX_CASES = 10_000
# The loader empties this before it imports a folder, and reads it after.
DECLARED: list[Benchmark] = []


def suggestion(word: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(word, list(known), 1))


class Sweep:
    """Every combination of some axes' values. Other axes keep the defaults of the case's function."""

    wide = False

    def __init__(self, **axes: Iterable[object]) -> None:
        lists = {}
        for axis, values in axes.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise SetupError(f"a sweep takes a list for each axis: write {axis}=[{values!r}]")
            if not (listed := list(itertools.islice(values, MAX_CASES + 1))):
                raise SetupError(f"the sweep has no value for the axis {axis!r}")
            lists[axis] = listed
        if math.prod(map(len, lists.values())) > MAX_CASES:
            raise SetupError(f"a sweep may have {MAX_CASES} cases at most")
        self.points = [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


class WideSweep(Sweep):
    """Runs only under --full."""

    wide = True


def family_of(module_name: str) -> str:
    """The module's name within its folder."""
    return module_name.partition(".")[2] or module_name


def _by_condition(given: Mapping[str, Sequence[T]] | Sequence[T]) -> dict[str, tuple[str, ...]]:
    mapping = given if isinstance(given, Mapping) else {ALWAYS: given}
    return {condition: tuple(map(str, values)) for condition, values in mapping.items() if values}


def _check_axes(name: str, used: Iterable[str], axes: Collection[str]) -> None:
    for axis in used:
        if axis not in axes:
            has = f"its function has {', '.join(axes) or 'none'} after the device"
            raise SetupError(f"{name} has no axis {axis!r}: {has}{suggestion(axis, axes)}")


def _points(name: str, sweeps: Sequence[Sweep], axes: Sequence[inspect.Parameter]) -> list[tuple[dict[str, Any], bool]]:
    points = []
    for sweep in sweeps or [Sweep()]:
        for point in sweep.points:
            _check_axes(name, point, [axis.name for axis in axes])
            for axis in axes:
                if axis.name not in point and axis.default is axis.empty:
                    raise SetupError(f"{name} has no value for the axis {axis.name!r}: sweep it, or give it a default")
            points.append(({axis.name: point.get(axis.name, axis.default) for axis in axes}, sweep.wide))
    return points


def _check_conditions(benchmark: Benchmark) -> None:
    declaration, name, cases = benchmark.declaration, benchmark.name, benchmark.cases
    conditions = [
        *declaration.needs,
        *declaration.promised_by,
        *declaration.tags,
        *declaration.headlines,
        *benchmark.notes,
    ]
    conditions += [*declaration.unpromised, *benchmark.disturbing, *benchmark.known_faults]
    conditions += [f"{axis}={value}" for axis, value in declaration.baseline.items()]
    for part in (part for condition in conditions if condition != ALWAYS for part in condition.split(", ")):
        axis, _, value = part.partition("=")
        _check_axes(name, [axis], declaration.axes)
        if value not in (values := {str(case.params[axis]) for case in cases}):
            raise SetupError(f"{name} has no case with {part}{suggestion(value, values)}")
    alike = (metric.alike_across for metric in declaration.metrics.values())
    _check_axes(name, filter(None, [declaration.bytes_axis, declaration.kib_axis, *alike]), declaration.axes)
    if len(declaration.baseline) > 1:
        raise SetupError(f"{name} can have a baseline on one axis only")
    for given, known in (
        (declaration.needs, Capability),
        (declaration.promised_by, Capability),
        (declaration.tags, Tag),
    ):
        for word in set(itertools.chain(*given.values())) - set(known):
            raise SetupError(f"{name}: {word!r} is no {known.__name__}{suggestion(word, map(str, known))}")


def case(
    *sweeps: Sweep,
    per: str = "operation",
    unit: str = SECONDS,
    version: int = 1,
    needs: Mapping[str, Sequence[Capability]] | Sequence[Capability] = (),
    baseline: Mapping[str, object] | None = None,
    metrics: Mapping[str, Metric] | None = None,
    tags: Mapping[str, Sequence[Tag]] | Sequence[Tag] = (),
    notes: Mapping[str, str] | None = None,
    unpromised: Sequence[str] = (),
    promised_by: Mapping[str, Sequence[Capability]] | Sequence[Capability] = (),
    disturbing: Sequence[str] = (),
    known_faults: Mapping[str, KnownFault] | None = None,
    headlines: Mapping[str, str] | None = None,
    glossary: Mapping[str, str] | None = None,
    bytes_axis: str = "",
    kib_axis: str = "",
    kernel_file: str = "",
) -> Callable[[Measure], Measure]:
    """Declare a benchmark. Its docstring says where the clock starts and stops. See docs/your-own-cases.md."""
    if not all(isinstance(sweep, Sweep) for sweep in sweeps):
        raise SetupError(
            "@case takes Sweeps and keywords, as in @case() or @case(Sweep(items=[64, 256]), per='launch')"
        )
    if not (isinstance(version, int) and isinstance(per, str) and isinstance(unit, str)):
        raise SetupError("@case takes a whole number as `version`, and words as `per` and `unit`")

    def declare(measure: Measure) -> Measure:
        family = family_of(measure.__module__)
        name, parameters = f"{family}.{measure.__name__}", list(inspect.signature(measure).parameters.values())
        if not parameters:
            raise SetupError(f"{name} must take the device as its first argument")
        axes = parameters[1:]
        points = _points(name, sweeps, axes)
        _check_axes(name, (key.partition("=")[0] for key in glossary or {}), [axis.name for axis in axes])
        # Benchmarks may share a glossary, and each record holds it.
        used = {f"{axis}={value}" for point, _ in points for axis, value in point.items()} if glossary else set()
        declaration = Declaration(
            name=name,
            asv_name=f"{family}.track_{measure.__name__}",
            description=inspect.getdoc(measure) or "",
            axes=tuple(axis.name for axis in axes),
            defaults={axis.name: label_of(axis.default) for axis in axes if axis.default is not axis.empty},
            baseline={axis: label_of(value) for axis, value in (baseline or {}).items()},
            metrics=dict(metrics or {}),
            needs=_by_condition(needs),
            promised_by=_by_condition(promised_by),
            tags=_by_condition(tags),
            headlines=dict(headlines or {}),
            bytes_axis=bytes_axis,
            kib_axis=kib_axis,
            kernel_file=kernel_file,
            unpromised=tuple(unpromised),
            glossary={key: text for key, text in (glossary or {}).items() if "=" not in key or key in used},
        )
        benchmark = Benchmark(
            declaration,
            measure,
            points,
            Path(measure.__globals__.get("__file__", "")),
            per,
            version,
            unit,
            disturbing=disturbing,
            notes=notes or {},
            known_faults=known_faults or {},
        )
        _check_conditions(benchmark)
        DECLARED.append(benchmark)
        return measure

    return declare
