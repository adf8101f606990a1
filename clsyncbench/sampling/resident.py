"""A kernel that stays on the device and takes turns with the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from clsyncbench.model.outcomes import CaseAborted, Outcome, verify
from clsyncbench.native import stopwatch
from clsyncbench.native.pingpong import DATA_OFFSET_BYTES, LINE_BYTES, STOP
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.sampling.counter import need_residency
from clsyncbench.sampling.loop_kernel import KERNEL_TIMEOUT_S, LoopKernel
from clsyncbench.sampling.samples import Samples, Timings, joined, run_loop

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

# Takes the stopwatch, the address of the word that the host writes, and the rounds in a lap.
HostSide = Callable[[Stopwatch, int, int], int]
LINE_WORDS = LINE_BYTES // 4
NEVER_RAN = 0xFFFFFFFF
# Latency depends on where a line lies in the cache, so each process tries several.
PLACES, PLAIN_PLACES = 96, range(6)
PLACE_BYTES = DATA_OFFSET_BYTES + 2 * LINE_BYTES
BATCH_S, MAX_BATCH = 30e-6, 256


def pingpong_samples(
    play: Callable[[int, int, float], Timings], budget_s: float, places: Sequence[int] = PLAIN_PLACES
) -> Samples:
    """Tails from single rounds. The median from batches, where reading the clock costs next to nothing."""
    singles_s = play(places[0], 1, budget_s / 3).warm_s
    batch = int(np.clip(BATCH_S / singles_s.mean(), 1, MAX_BATCH))
    share_s = budget_s * 2 / 3 / len(places)
    return replace(joined(play(place, batch, share_s).batches(batch) for place in places), singles_s=singles_s)


class ResidentKernel:
    def __init__(
        self,
        device: Device,
        memory: str,
        host: HostSide,
        *arguments: int,
        defines: str,
        group: int = 1,
        groups: int = 1,
        slots: int = 1,
        data_bytes: int = 0,
    ) -> None:
        need_residency(device)
        self.device, self.host, self.slots = device, host, slots
        self.shared = device.shared(memory, (PLACES + 1) * PLACE_BYTES + max(data_bytes, slots * LINE_BYTES))
        self.shared.words[:] = 0
        self.report = device.zeros(max(2, slots))
        self.kernel = device.kernel(
            "pingpong.cl",
            "answer",
            0,
            0,
            self.shared,
            self.report,
            *arguments,
            defines=defines,
            items=groups * group,
            group=group,
        )
        # Left unanswered, the kernel shows how many polls fit into its patience.
        self.kernel.set(0, LoopKernel(self.kernel).iterations_for(KERNEL_TIMEOUT_S))

    def play(self, place: int, batch: int, budget_s: float) -> Timings:
        offset = -self.shared.address % (2 * LINE_BYTES) + place * PLACE_BYTES
        control = self.shared.words[offset // 4 :][: (self.slots + 1) * LINE_WORDS]
        control[:] = 0
        self.report.write(np.array([NEVER_RAN, 0]))
        self.kernel.set(1, offset // 4)
        with self.device.placed():
            event = self.kernel.start()
            laps = run_loop(self.device, lambda watch: self.host(watch, self.shared.address + offset, batch), budget_s)
            control[: self.slots * LINE_WORDS : LINE_WORDS] = STOP
            event.wait()
        self._verify(laps, self.report.read().tolist())
        return laps

    def _verify(self, laps: Timings, report: Sequence[int]) -> None:
        verify(report[0] != NEVER_RAN, "the kernel never ran")
        if laps.status == stopwatch.STALLED:
            side = "host never saw the kernel's" if report[laps.slot] > laps.round else "kernel never saw the host's"
            raise CaseAborted(Outcome.TIMEOUT, f"the {side} write in round {laps.round + 1}, slot {laps.slot}")
        verify(laps.status != stopwatch.MISMATCH, f"the data behind the flag was stale in round {laps.round + 1}")
        answered = set(report[: self.slots])
        verify(answered == {laps.round}, f"the host played {laps.round} rounds and the kernel {min(answered)}")
        verify(self.slots > 1 or report[1] == 0, f"the kernel read {report[1]} stale words behind the flag")

    def sample(self, places: Sequence[int] = PLAIN_PLACES) -> Samples:
        return pingpong_samples(self.play, self.device.budget_s, places)
