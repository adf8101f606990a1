"""Options' defaults and limits, which are the same from the command line, from Python and from asv."""

import math
import os
import platform

from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import one_line

MAX_NAME_CHARACTERS = 200
MAX_SOAK_S, MAX_DEADLINE_S, MAX_EFFECT_PERCENT = 7 * 86400, 3600, 1000


def checked_name(option: str, text: str) -> str:
    if len(text) > MAX_NAME_CHARACTERS:
        raise SetupError(f"{option} has {len(text)} characters, and at most {MAX_NAME_CHARACTERS} are kept")
    return one_line(text)


def checked_number(option: str, number: float, limit: float) -> float:
    if math.isnan(number):
        raise SetupError(f"{option} is not a number")
    if not 0 < number <= limit:
        raise SetupError(f"{option} must be over 0 and at most {limit}, not {number:g}")
    return number


def machine_name(given: str | None, fallback: str | None = None) -> str:
    return (
        checked_name("--machine", given or os.environ.get("CLSYNCBENCH_MACHINE") or fallback or "")
        or platform.node()
        or "unnamed"
    )


def min_ratio_of(least_effect: float) -> float:
    return 1 + checked_number("--least-effect", least_effect, MAX_EFFECT_PERCENT) / 100
