"""What a reader of a device's results would not expect, and should not have to search for."""

from collections.abc import Iterator, Sequence

from clsyncbench.model.declaration import Tag
from clsyncbench.model.names import labelled
from clsyncbench.model.outcomes import Outcome
from clsyncbench.model.questions import QUESTIONS
from clsyncbench.records.schema import Declarations, Result, Target
from clsyncbench.reports import units
from clsyncbench.reports.results import MIN_GROWTH_SHOWN_BYTES, median_of, p99_of

LONG_TAIL, LARGE_RATIO = 10, 1.5


def _tail_ratio(result: Result) -> float:
    return result.p99_s / result.median_s if result.p99_s and result.median_s else 0


def surprises(target: Target, results: Sequence[Result], declared: Declarations) -> Iterator[str]:
    """The worst of each kind."""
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
