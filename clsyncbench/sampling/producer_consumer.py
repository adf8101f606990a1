"""A producer and a consumer kernel, timed pass by pass, with every packet of every pass accounted for."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from clsyncbench.model.outcomes import verify
from clsyncbench.native.launches import time_kernels
from clsyncbench.sampling.counter import prove_finish
from clsyncbench.sampling.samples import Samples, run_loop

if TYPE_CHECKING:
    from clsyncbench.opencl.device import Device

PASS, REFUSED, SPOILED = range(3)
MAX_PASSES = 200  # A packet's tally is one byte.
ORDER_SAMPLE_BYTES = 1 << 20


def packets_for(device: Device, packet_bytes: int, reservation: int) -> int:
    """Enough to keep each compute unit busy for far longer than a launch takes. A power of two."""
    if device.kind == "simulator":
        return 2 * reservation
    units = 1 << (device.compute_units.bit_length() - 1)
    packets = min(
        units << (16 if device.on_host_cores else 18),
        (units << 21) // packet_bytes,
        (1 << 28) // packet_bytes,
    )
    return max(packets, 4 * reservation)


class ProducerConsumer:
    def __init__(self, device: Device, packet_bytes: int, group: int, batch: int) -> None:
        prove_finish(device)
        self.device, self.words, self.group, self.batch = device, packet_bytes // 4, group, batch
        self.packets = packets_for(device, packet_bytes, group * batch)
        self.status, self.out = device.zeros(3), device.empty(self.packets * self.words)

    def connect(self, defines: str, *channel: object) -> None:
        defines += f" WORDS={self.words} GROUP={self.group} BATCH={self.batch}"
        items = self.packets // self.batch
        self.produce, self.consume = (
            self.device.kernel(
                "pipes.cl", name, self.status, *arguments, defines=defines, items=items, group=self.group
            )
            for name, arguments in (("produce", channel), ("consume", (*channel, self.out)))
        )

    def prove_limits(self) -> None:
        """A write when full and a read when empty must each be refused."""
        steps = [
            (self.produce, 0),
            (self.produce, self.packets),
            (self.consume, 0),
            (self.consume, self.packets),
        ]
        for kernel, expected in steps:
            kernel.run()
            refused = self.status.read()[REFUSED]
            verify(refused == expected, f"{kernel.name} was refused {refused} packets where {expected} were due")
            self.status.write(np.zeros(3))

    def sample(self) -> Samples:
        device = self.device
        tallies = device.zeros(self.packets, np.uint8)
        audit = device.kernel(
            "pipes.cl",
            "audit",
            self.status,
            self.out,
            tallies,
            self.words,
            items=self.packets,
            group=64,
            shrinks=True,
        )
        tick = device.kernel("pipes.cl", "next_pass", self.status)
        kernels = (self.produce, self.consume, audit, tick)
        for kernel in kernels:
            kernel.run()
        produce, consume, check, advance = (kernel.launch for kernel in kernels)
        laps = run_loop(
            device,
            lambda watch: time_kernels(watch, 1, produce, consume, check, advance),
            least=2,
            most=MAX_PASSES,
        )

        passes, status = len(laps.all_s) + 1, self.status.read()
        verify(status[PASS] == passes, f"the device counted {status[PASS]} of {passes} passes")
        verify(status[REFUSED] == 0, f"{status[REFUSED]} packets were refused")
        verify(status[SPOILED] == 0, f"{status[SPOILED]} packets arrived stale or damaged")
        lost = np.count_nonzero(tallies.read() != passes)
        verify(lost == 0, f"{lost} of {self.packets} packets did not arrive exactly once")
        return laps.batches(self.packets).noting(packets=self.packets, **self._order(passes - 1))

    def _order(self, last_pass: int) -> dict[str, float]:
        firsts = self.out.read(min(self.packets * self.words, ORDER_SAMPLE_BYTES // 4))[:: self.words]
        numbers = (firsts - np.uint32(last_pass * self.packets * self.words & 0xFFFFFFFF)) // self.words
        return {
            "in_place": float(np.mean(numbers == np.arange(len(numbers)))),
            "in_sequence": float(np.mean(np.diff(numbers) == 1)),
        }
