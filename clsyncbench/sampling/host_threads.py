"""A ping-pong between two host threads, in which no driver takes part."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from clsyncbench.host import linux
from clsyncbench.model.outcomes import verify
from clsyncbench.native import language
from clsyncbench.native import pingpong as turns
from clsyncbench.native.pingpong import LINE_BYTES, Mailbox
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.sampling.resident import LINE_WORDS, PLACE_BYTES, PLAIN_PLACES
from clsyncbench.sampling.samples import HOST_TIMEOUT_S, Timings, run_loop

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device


class HostPingPong:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.words = np.zeros((len(PLAIN_PLACES) + 1) * PLACE_BYTES // 4, np.uint32)

    def _answer(self, mailbox: Mailbox) -> int:
        linux.pin_this_thread(self.device.placement[1][0])
        return turns.echo(Stopwatch(0, 0, 0, 0, 0, int(HOST_TIMEOUT_S * 1e9), 0), mailbox)

    def play(self, place: int, batch: int, budget_s: float) -> Timings:
        line = self.words[(-self.words.ctypes.data % LINE_BYTES + place * PLACE_BYTES) // 4 :][:LINE_WORDS]
        line[:] = 0
        mailbox = Mailbox(line.ctypes.data, line.ctypes.data + 8, language.RELAXED)
        with ThreadPoolExecutor(1) as pool, self.device.placed():
            partner = pool.submit(self._answer, mailbox)
            laps = run_loop(self.device, lambda watch: turns.time_stores(watch, mailbox, batch), budget_s, least=12)
            line[0] = turns.STOP
        verify(laps.status or partner.result() == laps.round, "the two threads counted different rounds")
        return laps.checked()


def core_trip_s(device: Device) -> float:
    """How far the timing core is from the driver's just now. A hypervisor can change that at any moment."""
    return float(np.median(HostPingPong(device).play(0, 8, 0).warm_s)) / 8
