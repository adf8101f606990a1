"""Choose cases by -b, --full and -a."""

import functools
import itertools
import re
import typing
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clsyncbench.catalogue.benchmark import Benchmark, Case, label_of
from clsyncbench.catalogue.declaring import suggestion
from clsyncbench.model.names import Value, matches
from clsyncbench.model.outcomes import SetupError

Axes = Mapping[str, Sequence[str]]


def parse_axes(settings: Sequence[str]) -> Axes:
    axes: dict[str, list[str]] = {}
    for setting in settings:
        axis, equals, value = (part.strip() for part in setting.partition("="))
        if not (axis and equals and value):
            raise SetupError(f"-a {setting!r} is not AXIS=VALUE")
        axes.setdefault(axis, []).append(value)
    return axes


def _allowed(benchmark: Benchmark, axis: str) -> Collection[object] | None:
    """From the axis's annotation: `Literal["a", "b"]`, or `Annotated[int, range(1, 9)]`."""
    hint = typing.get_type_hints(benchmark.measure, include_extras=True).get(axis)
    if typing.get_origin(hint) is typing.Literal:
        return typing.get_args(hint)
    return next((extra for extra in getattr(hint, "__metadata__", ()) if isinstance(extra, range | tuple | list)), None)


def _in_words(allowed: Collection[object]) -> str:
    if isinstance(allowed, range):
        return f"{allowed[0]} to {allowed[-1]}" + (f" in steps of {allowed.step}" if allowed.step > 1 else "")
    return ", ".join(map(str, allowed))


def _value(benchmark: Benchmark, axis: str, text: str) -> Value:
    """The text as the kind of value that the axis has. A ValueError says what the axis takes instead."""
    declared = {str(case.params[axis]): case.params[axis] for case in benchmark.cases}
    if text in declared:
        return declared[text]
    kinds = {type(label_of(point[axis])) for point, _ in benchmark.points if np.isscalar(point[axis])}
    parse = next((kind for kind in (str, float, int) if kind in kinds), None)
    if parse is None or benchmark.only_declared_values:
        raise ValueError(", ".join(declared))
    try:
        value: Value = parse(text)
    except ValueError:
        raise ValueError("a whole number" if parse is int else "a number") from None
    if (allowed := _allowed(benchmark, axis)) is not None and value not in allowed:
        raise ValueError(_in_words(allowed))
    return value


def _with_axes(chosen: Sequence[Case], axes: Axes) -> list[Case]:
    """Only cases that have all the axes, and can take the values, are left."""
    known = {axis for case in chosen for axis in case.params}
    for axis in axes.keys() - known:
        raise SetupError(f"-a {axis}: none of the chosen cases has such an axis{suggestion(axis, known)}")
    made: dict[str, Case] = {}
    for texts in itertools.product(*axes.values()):
        setting, refusals, taken = dict(zip(axes, texts, strict=True)), {}, False
        for case in (case for case in chosen if axes.keys() <= case.params.keys()):
            values = {}
            for axis, text in setting.items():
                try:
                    values[axis] = _value(case.benchmark, axis, text)
                except ValueError as allowed:
                    refusals[case.benchmark.name] = f"{axis} in {case.benchmark.name} takes {allowed}"
            if len(values) == len(setting):
                changed, taken = Case(case.benchmark, case.params | values), True
                made[changed.name] = changed
        if not taken:
            why = "; ".join(refusals.values()) or "no chosen case has all of these axes"
            raise SetupError(f"-a {' -a '.join(map('='.join, setting.items()))}: {why}")
    return list(made.values())


@dataclass(frozen=True)
class Catalogue:
    """`folder` is the user's own, if there is one."""

    benchmarks: tuple[Benchmark, ...]
    folder: Path | None = None

    @functools.cached_property
    def cases(self) -> dict[str, Case]:
        return {case.name: case for benchmark in self.benchmarks for case in benchmark.cases}

    def _named_whole(self, text: str) -> Case | None:
        """A name that -a has made is a case too, so that any printed name can be run again."""
        name, _, rest = text.removesuffix(")").partition("(")
        benchmark = next((one for one in self.benchmarks if name in (one.name, one.declaration.asv_name)), None)
        texts = dict(part.partition("=")[::2] for part in rest.split(", "))
        if not (benchmark and text.endswith(")") and tuple(texts) == benchmark.declaration.axes):
            return None
        try:
            return Case(benchmark, {axis: _value(benchmark, axis, value) for axis, value in texts.items()})
        except ValueError:
            return None

    def _matching(self, pattern: str) -> list[Case]:
        if whole := self.cases.get(pattern) or self._named_whole(pattern):
            return [whole]
        try:
            re.compile(pattern)
        except re.error as error:
            raise SetupError(f"-b {pattern!r} is not a regular expression: {error.msg}") from None
        if not (found := [case for case in self.cases.values() if matches(pattern, case.name, case.asv_name)]):
            raise SetupError(f"-b {pattern!r} matches no case; `clsyncbench list --full` shows their names")
        return found

    def select(self, patterns: Sequence[str] = (), full: bool = False, axes: Axes | None = None) -> list[Case]:
        """A pattern takes from the default suite, or from the wide sweeps if it finds nothing else."""
        chosen: dict[str, Case] = {}
        for pattern in patterns or [""]:
            found = self._matching(pattern)
            chosen |= {case.name: case for case in [case for case in found if full or not case.wide] or found}
        in_order = [chosen.pop(name) for name in self.cases if name in chosen] + list(chosen.values())
        return _with_axes(in_order, axes) if axes else in_order
