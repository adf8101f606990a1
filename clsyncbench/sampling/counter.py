"""The counting kernel, and the proofs that it gives of a driver's waits, clock and concurrency."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

import numpy as np

from clsyncbench.model.outcomes import require, verify
from clsyncbench.native import launches, opencl
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.sampling.samples import TimedLoop, Timings, pace_of, run_exactly, run_loop

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

SLOW_S, SLOWEST_S = 1e-3, 0.15
# A busy host can spoil any one attempt at a proof, but only by making things late.
ATTEMPTS = 30
# A longer kernel outlasts lost time slices.
SLOWER_STILL = (1, 5, 25, 125)
ANY_TURNS = 0xFFFFFFFF
TURNS_THAT_MESA_ALLOWS = 60_000


class CounterKernel:
    """A kernel that adds one to a counter, and a tally of what the counter must hold."""

    def __init__(self, device: Device, *extra: object, defines: str = "", counts: int = 1) -> None:
        self.device = device
        self.counter = device.zeros(1)
        self.callback_flag = np.zeros(64, np.uint32)
        self.flag = self.callback_flag[32:].ctypes.data
        self.kernel = device.kernel("roundtrip.cl", "count", 0, self.counter, *extra, defines=defines)
        self.kernel.run()
        self.expected = counts

    @classmethod
    def with_flag(cls, device: Device, memory: str) -> CounterKernel:
        shared = device.shared(memory, 4096)
        shared.words[:] = 0
        counting = cls(device, shared, defines="FLAG")
        counting.flag = shared.address
        return counting

    def last_for(self, seconds: float) -> None:
        turns = max(1, int(seconds / _turn_s(self.device))) if seconds else 0
        self.kernel.set(0, min(turns, max_iterations(self.device)))

    def waiting_by(self, wait: int) -> TimedLoop:
        def loop(watch: Stopwatch) -> int:
            counter = launches.Counter(self.counter.handle, self.flag, self.expected)
            return launches.time_launches(watch, self.kernel.launch, wait, counter, launches.raise_flag())

        return loop

    def tally(self, laps: Timings, counts: int = 1, mismatch: str = "the host read a stale count") -> Timings:
        self.expected += len(laps.checked(mismatch).all_s) * counts
        return laps

    def time(self, loop: TimedLoop, counts: int = 1, budget_s: float | None = None) -> Timings:
        with self.device.placed():
            laps = self.tally(run_loop(self.device, loop, budget_s), counts)
        self.verify()
        return laps

    def verify(self) -> None:
        found, expected = int(self.counter.read()[0]), self.expected & 0xFFFFFFFF
        verify(found == expected, f"the kernel counted {found} of {expected} launches")

    def _lap_and_whole_s(self, loop: TimedLoop, counts: int) -> tuple[float, float]:
        started = time.perf_counter()
        lap_s = self.tally(run_exactly(self.device, loop), counts).all_s[0]
        self.verify()
        return lap_s, time.perf_counter() - started

    def prove_waiting(self, loop: TimedLoop, name: str, counts: int = 1) -> None:
        """Slow the kernel down: most of the time until its result is in hand must pass inside the lap.

        Noise only lengthens times, so the shortest lap is held against the shortest whole.
        """
        with self.device.placed():
            empty_s = min(self._lap_and_whole_s(loop, counts)[1] for _ in range(2))
            for factor in SLOWER_STILL:
                self.last_for(min(SLOWEST_S, factor * max(SLOW_S, 4 * empty_s)) / counts)
                laps_s, wholes_s = zip(*(self._lap_and_whole_s(loop, counts) for _ in range(3)), strict=True)
                lap_s, whole_s = min(laps_s), min(wholes_s)
                if lap_s > whole_s / 2:
                    self.last_for(0)
                    return
        verify(False, f"{name} returned after {lap_s * 1e6:.0f} µs, of {whole_s * 1e6:.0f} that the kernel took")


def max_iterations(device: Device) -> int:
    """Mesa's llvmpipe silently ends a kernel's loops after 65,535 turns."""

    def find() -> int:
        if device.kind == "simulator":
            return ANY_TURNS
        counter = device.zeros(1)
        device.kernel("roundtrip.cl", "count_turns", 70_000, counter).run()
        return TURNS_THAT_MESA_ALLOWS if 65_000 < counter.read()[0] < 66_000 else ANY_TURNS

    return device.remember("most turns", find)


def _turn_s(device: Device) -> float:
    """Timed by a read of the count, the one wait that proves itself."""

    def find() -> float:
        counting = CounterKernel(device)

        def time_s(turns: int) -> float:
            counting.kernel.set(0, turns)
            return float(counting.tally(run_exactly(device, counting.waiting_by(launches.READ), 3)).all_s.min())

        return pace_of(time_s, min(1 << 20, max_iterations(device)))

    return device.remember("turn", find)


def prove_finish(device: Device) -> None:
    def prove() -> None:
        counting = CounterKernel(device)
        counting.prove_waiting(counting.waiting_by(launches.FINISH), "clFinish")

    device.remember("clFinish waits", prove)


def runs_beside_host(device: Device) -> bool:
    def find() -> bool:
        counting = CounterKernel(device)
        counting.last_for(SLOW_S)
        with device.placed():
            for _ in range(ATTEMPTS):
                event = counting.kernel.start()
                still_running = event.command_execution_status != opencl.COMPLETE
                event.wait()
                if still_running:
                    return True
        return False

    return device.remember("runs beside the host", find)


def need_residency(device: Device) -> None:
    """What any kernel that spins for the host depends on."""
    device.need_spare_core()
    require(
        runs_beside_host(device),
        "kernels run inside the enqueue or flush call, so the host cannot answer one",
    )
    need_long_loops(device)


def need_long_loops(device: Device) -> None:
    require(max_iterations(device) == ANY_TURNS, "the driver ends a loop after 65,535 turns, too few to wait in")


def prove_timestamps(device: Device) -> float:
    """The device's time for a slow kernel over the host's, from the attempt that the host was least late for."""

    def prove() -> float:
        prove_finish(device)
        counting = CounterKernel(device)
        counting.kernel.queue = device.new_queue("PROFILING_ENABLE")
        slack_s = 2e-9 * device.raw.profiling_timer_resolution
        best = 0.0
        for factor in np.repeat(SLOWER_STILL, 4):
            counting.last_for(min(SLOWEST_S, 3 * factor * SLOW_S))
            started = time.perf_counter()
            event = counting.kernel.enqueue()
            event.wait()
            host_s = time.perf_counter() - started
            queued, start, end = event.profile.queued, event.profile.start, event.profile.end
            verify(queued <= start <= end, "an event's timestamps are out of order")
            device_s = (end - queued) * 1e-9
            best = max(best, device_s / host_s)
            if device_s > 1.05 * host_s + slack_s:
                break
            if best > 0.9:
                return best
        verify(0.8 < best < 1, f"the device's clock gives {best:.3g} times the host's time for one kernel")
        return best

    return device.remember("timestamps", prove)
