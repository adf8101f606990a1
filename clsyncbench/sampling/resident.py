"""A kernel that stays on the device and answers the host."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from clsyncbench.model.outcomes import NotSeen, Outcome, require, verify
from clsyncbench.native import stopwatch
from clsyncbench.native.pingpong import LINE_BYTES, LINE_WORDS, PLACE_BYTES, STOP
from clsyncbench.opencl import memory as memories, sharing
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import build_kernel
from clsyncbench.opencl.programs import Defines
from clsyncbench.sampling.blueprints import note_blueprint
from clsyncbench.sampling.host_sides import HostSide
from clsyncbench.sampling.host_threads import host_pingpong
from clsyncbench.sampling.loop_kernel import LoopKernel
from clsyncbench.sampling.proofs import need_residency
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.slices import SLICES, time_slices
from clsyncbench.sampling.timings import Timings, run_loop

NEVER_RAN = 0xFFFFFFFF
# Latency depends on where a line lies in the cache, so each slice has a place of its own.
PLACES, PLAIN_PLACES = 96, range(SLICES)
BATCH_S, MAX_BATCH = 30e-6, 256


def _time_round_trips(device: Context, run: Callable[[int, int, float], Timings], places: Sequence[int]) -> Samples:
    """At each place, tails from single rounds, and the median from batches, where reading the clock costs little."""

    def measure(number: int, budget_s: float) -> Slice:
        place = places[number % len(places)]
        singles = run(place, 1, budget_s / 3)
        batch = int(np.clip(BATCH_S / singles.warm_s.mean(), 1, MAX_BATCH))
        batches = run(place, batch, budget_s * 2 / 3)
        return replace(
            batches.batches(batch), singles_s=singles.warm_s, watched_s=(singles.all_s[1:], batches.all_s[1:])
        )

    return time_slices(device, measure, min_slices=SLICES)


def time_host_threads(device: Context) -> Samples:
    """A load/store ping-pong between two host threads."""
    require(device.cores > 1, "two threads spin, on the one usable core")
    return _time_round_trips(device, host_pingpong(device).run, PLAIN_PLACES)


class ResidentKernel:
    """A kernel whose first arguments are (uint max_polls, uint start, global uint *memory, global uint *report).

    Its mailbox begins at `memory + start`. It must end on seeing STOP there, or after `max_polls` polls that bring
    nothing new, and put the number of rounds that it answered in `report[0]`.
    """

    def __init__(
        self,
        device: Context,
        file: str | Path,
        name: str,
        *arguments: object,
        host: HostSide,
        memory: str = "svm",
        group: int = 1,
        groups: int = 1,
        defines: Defines = "",
        options: str = "",
    ) -> None:
        need_residency(device)
        self.device, self.host = device, host
        size = (PLACES + 1) * PLACE_BYTES + max(host.data_bytes, host.slot_count * LINE_BYTES)
        self.shared = sharing.shared(device, memory, size)
        self.shared.words[:] = 0
        self.report = memories.zeros(device, max(2, host.slot_count))
        leading = (0, 0, self.shared, self.report)
        self.kernel = build_kernel(
            device,
            file,
            name,
            *leading,
            *arguments,
            items=groups * group,
            group=group,
            defines=defines,
            options=options,
        )
        # Left unanswered, the kernel shows how many polls fit into its timeout.
        self.kernel.set(0, LoopKernel(self.kernel).iterations_for(device.kernel_timeout_s))

    def run(self, place: int = 0, batch: int = 1, budget_s: float = 0) -> Timings:
        """Launch it, take samples of `batch` rounds with the mailbox at one place, and stop it."""
        offset = -self.shared.address % (2 * LINE_BYTES) + place * PLACE_BYTES
        control = self.shared.words[offset // 4 :][: (self.host.slot_count + 1) * LINE_WORDS]
        control[:] = 0
        self.report.write([NEVER_RAN, 0])
        self.kernel.set(1, offset // 4)

        def converse(watch: stopwatch.Stopwatch) -> int:
            return self.host(watch, self.shared.address + offset, batch)

        with self.device.placed():
            event = self.kernel.start()
            try:
                # The first sample has the wait for the kernel's start in it.
                timings = run_loop(self.device, converse, budget_s, min_samples=3, cpu_from=1)
            finally:
                control[self.host.polled_words] = STOP
            event.wait()
        self._verify(timings, self.report.read().tolist())
        return timings

    def _verify(self, timings: Timings, report: Sequence[int]) -> None:
        slots, reached = self.host.slot_count, timings.round
        verify(report[0] != NEVER_RAN, "the kernel never ran, or wrote no report")
        if timings.status == stopwatch.STALLED:
            side = "host never saw the kernel's" if report[timings.slot] > reached else "kernel never saw the host's"
            raise NotSeen(Outcome.TIMEOUT, f"the {side} write in round {reached + 1}, slot {timings.slot}")
        if timings.status == stopwatch.MISMATCH:
            raise NotSeen(Outcome.WRONG, f"the data behind the flag was stale or wrong in round {reached + 1}")
        if slots == 1 and report[1]:
            raise NotSeen(Outcome.WRONG, "the kernel read stale words behind the flag")
        if (answered := set(report[:slots])) != {reached}:
            raise NotSeen(Outcome.WRONG, f"the host counted {reached} rounds and the kernel {min(answered)}")

    def time(self, places: Sequence[int] = PLAIN_PLACES) -> Samples:
        """For one round: from the host's write until it has seen, and checked, the kernel's answer."""
        if self.host.in_example:
            settings = {**vars(self.host), "seeks_best_place": len(places) == 1}
            starts = [place * PLACE_BYTES // 4 for place in (range(PLACES) if len(places) == 1 else places)]
            note_blueprint(self.kernel, self.host.in_example, settings, self.shared, starts)
        if batch := self.host.fixed_batch:
            return time_slices(self.device, lambda _, budget_s: self.run(0, batch, budget_s).batches(batch))
        return _time_round_trips(self.device, self.run, places)
