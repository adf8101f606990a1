"""The few figures that stand for a device, on the front page and at the end of a run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from clsyncbench.model.declaration import Declaration, meets
from clsyncbench.model.names import labelled
from clsyncbench.records.schema import Declarations, Result
from clsyncbench.reports import units
from clsyncbench.reports.charts import Axis
from clsyncbench.reports.plots import short_name
from clsyncbench.reports.results import interval_of, median_of
from clsyncbench.reports.signals import choose


@dataclass(frozen=True)
class Figure:
    """`value` and its interval are in the unit of the headline's axis. `small` is the reason if there is none."""

    text: str
    small: str
    value: float | None = None
    low: float | None = None
    high: float | None = None
    result: Result | None = None


def _with_distance(result: Result, small: str) -> str:
    return f"{small}; cores {result.core_trip_ns} ns apart" if result.core_trip_ns else small


def _time(result: Result, more: str = "") -> Figure:
    small = _with_distance(result, interval_of(result)) + more
    return Figure(median_of(result), small, result.figure, result.ci_low_s, result.ci_high_s, result)


def _rate(result: Result) -> Figure:
    assert result.median_s is not None
    digits = units.digits_for(result.median_s, result.ci_low_s, result.ci_high_s)
    low, high = (time_s and 1 / time_s for time_s in (result.ci_high_s, result.ci_low_s))
    span = " to ".join(units.rate(end, "", digits) for end in (low, high) if end) or interval_of(result)
    text = units.rate(1 / result.median_s, f"{result.per}s", digits)
    return Figure(text, _with_distance(result, span), 1 / result.median_s, low, high, result)


def _largest_ratio(results: Sequence[Result], declaration: Declaration) -> Figure:
    """One case's ratio would hide how far the others reach."""
    least, *_, most = sorted([*results, *results], key=lambda result: result.details["ratio"])
    where = labelled({axis: value for axis, value in most.params.items() if axis not in declaration.baseline})
    small = f"at {where}; the least is {units.ratio(least.details['ratio'])}"
    value, low, high = most.details["ratio"], most.details.get("ratio_low"), most.details.get("ratio_high")
    return Figure(f"up to {units.ratio(value)}", small, value, low, high, most)


@dataclass(frozen=True)
class Headline:
    title: str
    declaration: Declaration
    condition: str

    @property
    def family(self) -> str:
        return self.declaration.name.partition(".")[0]

    @property
    def axis(self) -> Axis:
        if baseline := labelled(self.declaration.baseline):
            return Axis(f"time over that with {baseline}, in the worst case", "ratio")
        return Axis("packets a second", "/s") if self.declaration.bytes_axis else Axis("time", "seconds")

    @property
    def higher_is_better(self) -> bool:
        return self.axis.unit == "/s"

    @property
    def meaning(self) -> str:
        return f"{self.axis.label.capitalize()}; {'higher' if self.higher_is_better else 'lower'} is better"

    def figure(self, results: Sequence[Result]) -> Figure:
        ours = [result for result in results if result.benchmark == self.declaration.name]
        if ratios := [result for result in ours if "ratio" in result.details]:
            return _largest_ratio(ratios, self.declaration)
        result = next((result for result in ours if meets(result.params, self.condition)), None)
        if result is None or (self.declaration.baseline and result.figure):
            return Figure("", "not measured")
        if result.figure is None:
            return Figure("", result.cause.replace("unsupported: the driver does not advertise", "has no")[:120])
        return _rate(result) if self.higher_is_better else _time(result)


def headlines_of(declarations: Iterable[Declaration]) -> list[Headline]:
    return [Headline(title, one, condition) for one in declarations for condition, title in one.headlines.items()]


def fastest_signal(results: Sequence[Result], declared: Declarations) -> Figure:
    if not (choice := choose(results, declared)):
        return Figure("", "none measured")
    best = choice.fastest
    return _time(best, f"; {short_name(best, declared)}{'' if best.guaranteed else '; not guaranteed'}")
