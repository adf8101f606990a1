"""What a reader of a device's results would not expect, and should not have to search for."""

import statistics
from collections.abc import Iterator, Sequence

from clsyncbench.model.declaration import Tag
from clsyncbench.model.names import labelled
from clsyncbench.model.outcomes import Outcome
from clsyncbench.model.questions import QUESTIONS
from clsyncbench.records.schema import Declarations, Result, Target
from clsyncbench.reports import units
from clsyncbench.reports.results import MIN_GROWTH_SHOWN_BYTES, median_of, p99_of

LONG_TAIL, LARGE_RATIO, CLIFF = 10, 1.5, 5


def _tail_ratio(result: Result) -> float:
    return result.p99_s / result.median_s if result.p99_s and result.median_s else 0


def _cliffs(results: Sequence[Result], declared: Declarations) -> Iterator[tuple[float, str]]:
    """Where one case's figure is many times that of the cases which should match it."""
    groups: dict[tuple[str, str, str], list[Result]] = {}
    for result in results:
        for name, metric in declared[result.benchmark].metrics.items():
            if metric.alike_across and result.details.get(name, 0) > 0:
                rest = labelled({axis: value for axis, value in result.params.items() if axis != metric.alike_across})
                groups.setdefault((result.benchmark, name, rest), []).append(result)
    for (benchmark, name, _), alike in groups.items():
        *others, worst = sorted(alike, key=lambda one: one.details[name])
        if not others:
            continue
        metric, usual = declared[benchmark].metrics[name], statistics.median(one.details[name] for one in others)
        if (factor := worst.details[name] / usual) > CLIFF:
            high, low = (units.amount(figure, metric.unit, 2) for figure in (worst.details[name], usual))
            elsewhere = f"typically {low} with another {metric.alike_across}"
            yield factor, f"A cliff: {worst.name} has {high} {metric.label}, against {elsewhere}."


def surprises(target: Target, results: Sequence[Result], declared: Declarations) -> Iterator[str]:
    """The worst of each kind."""
    yield from (said for _, said in sorted(_cliffs(results, declared))[-1:])
    for key, question in QUESTIONS.items():
        if question.guaranteed.startswith("yes") and (found := target.findings.get(key)) and found.answer == "no":
            yield f"{question.text} No, though OpenCL says that it must."
    leaks = [one for one in results if (one.growth_bytes or 0) >= MIN_GROWTH_SHOWN_BYTES]
    if leak := max(leaks, key=lambda one: one.growth_bytes or 0, default=None):
        yield f"Memory grows by {leak.growth_bytes:.0f} bytes with each {leak.per} of {leak.name}."
    tails = [one for one in results if _tail_ratio(one) > LONG_TAIL and declared.has(one, Tag.SIGNAL)]
    if tail := max(tails, key=_tail_ratio, default=None):
        yield f"{tail.name} usually takes {median_of(tail)}, but one in 100 takes {p99_of(tail)} or more."
    sure = [
        one
        for one in results
        if one.details.get("ratio_low", 0) > LARGE_RATIO or one.details.get("ratio_high", 1) < 1 / LARGE_RATIO
    ]
    for pick, word in ((max, "slower"), (min, "faster")):
        some = [one for one in sure if (one.details["ratio"] > 1) == (word == "slower")]
        if one := pick(some, key=lambda one: one.details["ratio"], default=None):
            factor = units.ratio(max(one.details["ratio"], 1 / one.details["ratio"]))
            yield f"{one.name} is {factor} {word} than with {labelled(declared[one.benchmark].baseline)}."
    dead = [one for one in results if one.outcome is Outcome.UNSUPPORTED and one.reason.startswith("not promised")]
    if dead:
        more = f", nor {len(dead) - 1} more like it" if len(dead) > 1 else ""
        yield f"{dead[0].name} does not work here{more}. OpenCL does not promise it."
