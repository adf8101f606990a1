"""Options' defaults and limits, which are the same from the command line, from Python and from asv."""

import json
import math
import os
import platform
from pathlib import Path

from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import one_line

ASV_MACHINE_FILE = Path("~/.asv-machine.json")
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


def _name_that_asv_stored() -> str:
    """By asv's own rule: this host's entry, or the only one. It is read here, since asv is slow to import."""
    try:
        machines = json.loads(ASV_MACHINE_FILE.expanduser().read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, RuntimeError):
        return ""
    except (OSError, ValueError) as error:
        raise SetupError(
            f"{ASV_MACHINE_FILE} cannot be read ({error}); mend it, or name the machine with --machine"
        ) from None
    names = [name for name in machines if name != "version"]
    return str(names[0]) if len(names) == 1 else ""


def machine_name(given: str | None) -> str:
    name = given or os.environ.get("CLSYNCBENCH_MACHINE") or _name_that_asv_stored()
    return checked_name("--machine", name) or platform.node() or "unnamed"


def min_ratio_of(least_effect: float) -> float:
    return 1 + checked_number("--least-effect", least_effect, MAX_EFFECT_PERCENT) / 100
