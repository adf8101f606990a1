"""A ping-pong between two host threads, in which no driver takes part."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from clsyncbench import linux
from clsyncbench.native import language, turns
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.native.turns import LINE_BYTES, Court
from clsyncbench.outcomes import verify
from clsyncbench.timing.laps import HOST_PATIENCE_S, Laps, run_laps
from clsyncbench.timing.resident import LINE_WORDS, PLACE_BYTES, PLAIN_PLACES

if TYPE_CHECKING:
    from clsyncbench.worker.device import Device


class HostRally:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.words = np.zeros((len(PLAIN_PLACES) + 1) * PLACE_BYTES // 4, np.uint32)

    def _answer(self, court: Court) -> int:
        linux.pin_this_thread(self.device.placement[1][0])
        return turns.echo(Stopwatch(0, 0, 0, 0, 0, int(HOST_PATIENCE_S * 1e9), 0), court)

    def play(self, place: int, batch: int, budget_s: float) -> Laps:
        line = self.words[(-self.words.ctypes.data % LINE_BYTES + place * PLACE_BYTES) // 4 :][:LINE_WORDS]
        line[:] = 0
        court = Court(line.ctypes.data, line.ctypes.data + 8, language.RELAXED)
        with ThreadPoolExecutor(1) as pool, self.device.placed():
            partner = pool.submit(self._answer, court)
            laps = run_laps(self.device, lambda watch: turns.time_stores(watch, court, batch), budget_s, least=12)
            line[0] = turns.STOP
        verify(laps.status or partner.result() == laps.round, "the two threads counted different rounds")
        return laps.checked()


def core_trip_s(device: Device) -> float:
    """How far the timing core is from the driver's just now. A hypervisor can change that at any moment."""
    return float(np.median(HostRally(device).play(0, 8, 0).warm_s)) / 8
