"""Share work out over the cores."""

import gc
import math
import multiprocessing
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

from clsyncbench.host.placement import usable_cores

T = TypeVar("T")
R = TypeVar("R")
MAX_PROCESSES = 8
_inherited: list[Callable[[Any], Any]] = []


def _do_batch(batch: Sequence[Any]) -> Any:
    return _inherited[-1](batch)


def in_batches(work: Callable[[Sequence[T]], R], items: Sequence[T], max_size: int) -> list[R]:
    """`work` on a few items at a time, in their order. Windows cannot fork, and so uses one core."""
    count = 1 if sys.platform == "win32" else min(usable_cores(), MAX_PROCESSES, len(items))
    size = min(max_size, math.ceil(len(items) / count)) if items else 1
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    if count < 2:
        return list(map(work, batches))
    _inherited.append(work)
    gc.freeze()  # Or each process's collector would touch, and so copy, all that it inherits.
    try:
        with ProcessPoolExecutor(count, multiprocessing.get_context("fork")) as pool:
            return list(pool.map(_do_batch, batches))
    finally:
        gc.unfreeze()
        _inherited.pop()
