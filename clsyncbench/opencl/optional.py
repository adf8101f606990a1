"""Calls that no case needs. If one crashes or hangs a worker, the next workers do without it."""

import os
from collections.abc import Callable
from typing import TypeVar

from clsyncbench.model.protocol import SKIPPED_CALLS
from clsyncbench.opencl.binding import cl

T = TypeVar("T")
# The worker adds what tells the supervisor. It is given the call's name, and then nothing.
LISTENERS: list[Callable[[str], None]] = []


def attempt(name: str, call: Callable[[], T], otherwise: T) -> T:
    if name in os.environ.get(SKIPPED_CALLS, "").splitlines():
        return otherwise
    for listener in LISTENERS:
        listener(name)
    try:
        return call()
    except (OSError, cl.Error):
        return otherwise
    finally:
        for listener in LISTENERS:
            listener("")
