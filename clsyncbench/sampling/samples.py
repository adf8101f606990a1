"""Run a timed loop, and turn its laps into samples."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from clsyncbench.model.outcomes import CaseAborted, Outcome, verify
from clsyncbench.native import stopwatch
from clsyncbench.native.stopwatch import Stopwatch

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

TimedLoop = Callable[[Stopwatch], int]
HOST_TIMEOUT_S = 2.0
MAX_SAMPLES = 1 << 19
WARM_UP_SHARE = 0.15
LONGEST_TRIAL_S = 0.1


@dataclass(frozen=True)
class Samples:
    """Seconds per operation. `singles_s` are laps of one operation each, the only source of tails."""

    seconds: NDArray[np.float64]
    singles_s: NDArray[np.float64] | None
    cpu_s: float
    details: dict[str, float] = field(default_factory=dict)

    def noting(self, **details: float) -> Samples:
        return replace(self, details={**self.details, **details})


@dataclass(frozen=True)
class Timings:
    all_s: NDArray[np.float64]
    cpu_s: float
    status: int
    round: int
    slot: int

    @property
    def warm_s(self) -> NDArray[np.float64]:
        return self.all_s[min(len(self.all_s) - 1, 1 + int(len(self.all_s) * WARM_UP_SHARE)) :]

    def checked(self, mismatch: str = "") -> Timings:
        if self.status == stopwatch.STALLED:
            raise CaseAborted(
                Outcome.TIMEOUT, f"the host spun in vain for {HOST_TIMEOUT_S} s in lap {len(self.all_s) + 1}"
            )
        verify(self.status != stopwatch.MISMATCH, f"{mismatch} (lap {len(self.all_s)})")
        return self

    def singles(self) -> Samples:
        return Samples(self.warm_s, self.warm_s, self.cpu_s / len(self.all_s))

    def batches(self, operations: int, less_s: float = 0.0) -> Samples:
        return Samples((self.warm_s - less_s) / operations, None, self.cpu_s / len(self.all_s) / operations)


def joined(parts: Iterable[Samples]) -> Samples:
    every = list(parts)
    singles = [part.singles_s for part in every if part.singles_s is not None]
    return Samples(
        np.concatenate([part.seconds for part in every]),
        np.concatenate(singles) if singles else None,
        float(np.median([part.cpu_s for part in every])),
    )


def run_loop(
    device: Device,
    loop: TimedLoop,
    budget_s: float | None = None,
    least: int = 3,
    most: int = MAX_SAMPLES,
    timeout_s: float = HOST_TIMEOUT_S,
) -> Timings:
    """At least `least` laps, and then more until the time is used."""
    state, scratch, samples_ns = (
        np.zeros(8, np.int64),
        np.zeros(512, np.int64),
        np.empty(max(least, most), np.int64),
    )
    budget_ns = int((device.budget_s if budget_s is None else budget_s) * 1e9)
    watch = Stopwatch(
        state.ctypes.data,
        samples_ns.ctypes.data,
        least,
        most,
        budget_ns,
        int(timeout_s * 1e9),
        scratch.ctypes.data,
    )
    device.enter("measurement")
    cpu_before_s = device.cpu_time_s()
    status = loop(watch)
    cpu_s = device.cpu_time_s() - cpu_before_s
    device.api.check(status, f"lap {state[stopwatch.SAMPLES] + 1} of a timed loop")
    seconds = samples_ns[: state[stopwatch.SAMPLES]].astype(np.float64) * 1e-9
    return Timings(seconds, cpu_s, status, int(state[stopwatch.ROUND]), int(state[stopwatch.SLOT]))


def run_exactly(device: Device, loop: TimedLoop, laps: int = 1) -> Timings:
    return run_loop(device, loop, least=laps, most=laps)


def pace_of(time_s: Callable[[int], float], max_iterations: int) -> float:
    """What each turn adds to a launch's time.

    A lost time slice looks like a slow turn, but does not grow with the turns. So two lengths must agree.
    """
    empty_s = time_s(0)
    enough_s = max(1e-4, empty_s)
    turns, earlier_s = 1, math.inf
    while True:
        extra_s = max(time_s(turns) - empty_s, 1e-9)
        turn_s, measurable = extra_s / turns, extra_s > enough_s
        if turns >= max_iterations or extra_s > LONGEST_TRIAL_S or (measurable and 0.7 < turn_s / earlier_s < 1.4):
            return turn_s
        earlier_s = turn_s if measurable else math.inf
        turns = min(max_iterations, int(turns * (3 if measurable else np.clip(1.3 * enough_s / extra_s, 2, 16))))
