"""A verdict on one case, and the rule that turns an estimate into one."""

import math
from dataclasses import dataclass
from enum import StrEnum

import msgspec
from msgspec.structs import replace

from clsyncbench.model.declaration import SECONDS
from clsyncbench.model.outcomes import Outcome
from clsyncbench.stats.historical import HOST_SHIFT, Change
from clsyncbench.stats.intervals import Estimate

# Each end of a verdict's interval holds with 95% confidence, as in Schuirmann's two one-sided tests.
INTERVAL_TAIL = 0.05
MIN_EFFECT_PERCENT = 5.0
MIN_RATIO = 1 + MIN_EFFECT_PERCENT / 100
ONLY_SOME_PROCESSES = "its fastest processes kept their speed, so the host may have been busy"
ONLY_ONCE = f"red if the next run shows it too, since the host alone can add up to {HOST_SHIFT - 1:.0%}"


class Verdict(StrEnum):
    """Worst first."""

    BROKEN = "broken"
    MISSING = "missing"
    FAILED = "failed"
    LOST = "lost"
    SLOWER = "slower"
    KNOWN = "known"
    INCONCLUSIVE = "inconclusive"
    SAME = "same"
    FASTER = "faster"
    GAINED = "gained"
    UNJUDGED = "unjudged"


REGRESSIONS = (Verdict.BROKEN, Verdict.MISSING, Verdict.FAILED, Verdict.LOST, Verdict.SLOWER)
_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


@dataclass(frozen=True)
class Measure:
    """One of the figures of a result that are judged. `share` is its part of the error rate."""

    name: str
    field: str
    unit: str
    share: float
    min_ratio: float = 1
    floor: float = 0  # Added to both sides, so that next to nothing is not a multiple of nothing.

    def tail(self, error_rate: float) -> float:
        return self.share * error_rate


MEDIAN = Measure("median", "medians_s", SECONDS, 0.7)
# These scatter far more than a median does, so only a larger change counts, and only one for the worse.
FURTHER_MEASURES = (
    Measure("p99", "p99s_s", SECONDS, 0.1, min_ratio=2),
    Measure("CPU time", "cpus_s", SECONDS, 0.1, min_ratio=1.25),
    Measure("memory growth", "growths_bytes", "B", 0.1, min_ratio=2, floor=64),
)


class Judgement(msgspec.Struct, frozen=True):
    """`case` is empty where the verdict is on a whole run, driver or capability.

    `before` and `after` are the figures of `measure`, in `unit`. A `control` shows what the host did, and is never a
    regression. A `suspicious` case looks slower, but has too few processes to be sure. `builds` are the
    driver's versions before and at `since`. `rerun`, `bisect` and `inspect` are commands, and `log` is
    from a driver's build.
    """

    subject: str
    case: str
    verdict: Verdict
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str = ""
    since: str = ""
    rerun: str = ""
    outcome: Outcome | None = None
    measure: str = ""
    before: float | None = None
    after: float | None = None
    unit: str = ""
    control: bool = False
    suspicious: bool = False
    builds: tuple[str, str] | None = None
    bisect: str = ""
    inspect: str = ""
    log: str = ""

    @property
    def is_regression(self) -> bool:
        return self.verdict in REGRESSIONS and not (self.control and self.verdict is Verdict.SLOWER)

    @property
    def is_decided(self) -> bool:
        return self.verdict not in (Verdict.INCONCLUSIVE, Verdict.UNJUDGED, Verdict.KNOWN)

    @property
    def badness(self) -> tuple[int, float]:
        return _RANKS[self.verdict], -(self.ratio or 0)

    def saying(self, *reasons: str) -> "Judgement":
        return replace(self, reason="; ".join(filter(None, (self.reason, *reasons))))


def _exp(logarithm: float) -> float:
    return math.exp(min(logarithm, 700))


def judge_estimate(
    base: Judgement, measure: Measure, change: Estimate, error_rate: float, min_ratio: float
) -> Judgement:
    """`change` is the logarithm of the ratio, and `error_rate` this one case's share of a false `slower`.

    `slower` and `faster` must be both certain and large enough. `same` says that the interval rules a change of
    that size out, which needs no correction for the number of cases.
    """
    least, margin = math.log(max(min_ratio, measure.min_ratio)), change.margin(INTERVAL_TAIL)
    low, high = change.value - margin, change.value + margin
    if abs(change.value) >= max(least, change.margin(measure.tail(error_rate))):
        verdict = Verdict.SLOWER if change.value > 0 else Verdict.FASTER
    else:
        verdict = Verdict.SAME if -least < low and high < least else Verdict.INCONCLUSIVE
    return replace(
        base,
        verdict=verdict,
        ratio=_exp(change.value),
        low=_exp(low),
        high=_exp(high),
        measure=measure.name,
        unit=measure.unit if measure is not MEDIAN else base.unit or SECONDS,
        suspicious=verdict is Verdict.INCONCLUSIVE and change.value >= least and low > -least / 2,
    )


def held_to_medians(by_quartile: Judgement, change: Change, min_ratio: float) -> Judgement:
    """The verdict stands only if the medians and the fastest processes agree. The ratio to quote is the medians'."""
    ratio, verdict = _exp(change.after - change.before), by_quartile.verdict
    theirs = Verdict.SLOWER if ratio >= min_ratio else Verdict.FASTER if ratio <= 1 / min_ratio else Verdict.SAME
    is_agreed = theirs is verdict and (verdict is Verdict.SAME or (change.is_throughout and change.is_lasting))
    is_partial = theirs is Verdict.SLOWER and not (change.is_throughout and (by_quartile.ratio or 1) >= min_ratio)
    low = min(by_quartile.low or ratio, ratio, 1 if is_partial else math.inf)
    looks_slower = verdict is Verdict.SLOWER or (by_quartile.ratio or 1) >= HOST_SHIFT
    is_new = theirs is verdict is Verdict.SLOWER and not change.is_lasting
    return replace(
        by_quartile.saying(ONLY_SOME_PROCESSES if is_partial else ONLY_ONCE if is_new else ""),
        verdict=verdict if is_agreed else Verdict.INCONCLUSIVE,
        ratio=ratio,
        low=low,
        high=max(by_quartile.high or ratio, ratio),
        suspicious=by_quartile.suspicious or (looks_slower and not (is_agreed and verdict is Verdict.SLOWER)),
    )


def combined(median: Judgement, further: list[Judgement]) -> Judgement:
    """A case's verdict is its median's, unless that is no regression and another figure is."""
    if median.verdict is Verdict.SLOWER:
        return median
    if worse := [judgement for judgement in further if judgement.verdict is Verdict.SLOWER]:
        return max(worse, key=lambda judgement: judgement.ratio or 0)
    return replace(median, suspicious=True) if any(one.suspicious and (one.low or 0) > 1 for one in further) else median
