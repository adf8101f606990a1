"""A ping-pong between two host threads, in which no driver takes part."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from clsyncbench.host import placement
from clsyncbench.model.outcomes import verify
from clsyncbench.native import language, pingpong
from clsyncbench.native.pingpong import LINE_BYTES, PLACE_BYTES, Mailbox
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.opencl.context import Context
from clsyncbench.sampling.timings import HOST_TIMEOUT_S, Timings, run_loop

PLACES = 8
# A handful of short batches is enough to tell one cache domain from another.
TRIP_BATCH, MIN_BATCHES = 8, 12


class HostPingPong:
    def __init__(self, device: Context) -> None:
        self.device, self.partner = device, ThreadPoolExecutor(1)
        self.words = np.zeros((PLACES + 1) * PLACE_BYTES // 4, np.uint32)

    def _answer(self, mailbox: Mailbox) -> int:
        placement.pin_this_thread(self.device.placement.driver_cpus[0])
        return pingpong.echo(
            Stopwatch(*[0] * len(Stopwatch._fields))._replace(timeout_ns=int(HOST_TIMEOUT_S * 1e9)), mailbox
        )

    def run(self, place: int, batch: int, budget_s: float) -> Timings:
        line = self.words[(-self.words.ctypes.data % LINE_BYTES + place % PLACES * PLACE_BYTES) // 4 :][:4]
        line[:] = 0
        mailbox = Mailbox(line.ctypes.data, line.ctypes.data + 8, language.RELAXED)
        with self.device.placed():
            answered = self.partner.submit(self._answer, mailbox)
            timings = run_loop(
                self.device, lambda watch: pingpong.time_stores(watch, mailbox, batch), budget_s, MIN_BATCHES
            )
            line[0] = pingpong.STOP
            rounds = answered.result()
        verify(timings.status or rounds == timings.round, "the two threads counted different rounds")
        return timings.checked()


def host_pingpong(device: Context) -> HostPingPong:
    return device.remember("host ping-pong", lambda: HostPingPong(device))


def core_trip_s(device: Context) -> float:
    """How far the timing core is from the driver's just now. A hypervisor can change that at any moment."""
    return float(np.median(host_pingpong(device).run(0, TRIP_BATCH, 0).warm_s)) / TRIP_BATCH
