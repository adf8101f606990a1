"""Share work out over the cores, where what it reads is too large to send to another process."""

import gc
import multiprocessing
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from clsyncbench.host.placement import usable_cores

T = TypeVar("T")
R = TypeVar("R")
# Each process comes to hold a copy of much that it reads.
MAX_PROCESSES = 4
_inherited: list[Callable[[int], Any]] = []


def _do_share(number: int) -> Any:
    return _inherited[-1](number)


def in_shares(work: Callable[[Sequence[T]], R], items: Sequence[T], min_share: int) -> list[R]:
    """`work` on each share of the items. Windows cannot fork, so there all of them are one share."""
    count = min(usable_cores(), MAX_PROCESSES, len(items) // min_share)
    if count < 2 or sys.platform == "win32":
        return [work(items)]
    _inherited.append(lambda number: work(items[number::count]))
    gc.freeze()  # Or each process's collector would touch, and so copy, all that it inherits.
    try:
        with ProcessPoolExecutor(count, multiprocessing.get_context("fork")) as pool:
            return list(pool.map(_do_share, range(count)))
    finally:
        gc.unfreeze()
        _inherited.pop()
