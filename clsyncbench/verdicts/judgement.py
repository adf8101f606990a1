"""A verdict on one case."""

import math
from dataclasses import dataclass
from enum import StrEnum

from clsyncbench.model.names import CONTROL


class Verdict(StrEnum):
    """Worst first."""

    BROKEN = "broken"
    MISSING = "missing"
    FAILED = "failed"
    LOST = "lost"
    SLOWER = "slower"
    INCONCLUSIVE = "inconclusive"
    SAME = "same"
    FASTER = "faster"
    GAINED = "gained"
    UNJUDGED = "unjudged"


# A change so large, as a logarithm, that noise is no excuse.
GROSS = math.log(1.45)
REGRESSIONS = (Verdict.BROKEN, Verdict.MISSING, Verdict.FAILED, Verdict.LOST, Verdict.SLOWER)


@dataclass(frozen=True)
class Judgement:
    """`case` is empty where the verdict is on a whole run, driver or capability."""

    subject: str
    case: str
    verdict: Verdict
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str = ""
    since: str = ""
    rerun: str = ""

    @property
    def is_regression(self) -> bool:
        return self.verdict in REGRESSIONS and self.case != CONTROL

    @property
    def badness(self) -> tuple[int, float]:
        return list(Verdict).index(self.verdict), -(self.ratio or 0)


def verdict_on(ratio: float, low: float | None, high: float | None, min_ratio: float) -> Verdict:
    """A change must be both certain and large enough. `same` means that no large enough change is plausible."""
    if low is None or high is None:
        return Verdict.INCONCLUSIVE
    if low > 1 and ratio >= min_ratio:
        return Verdict.SLOWER
    if high < 1 and ratio <= 1 / min_ratio:
        return Verdict.FASTER
    return Verdict.SAME if 1 / min_ratio < low and high < min_ratio else Verdict.INCONCLUSIVE
