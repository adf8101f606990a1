"""The job that all pipe cases share: numbered packets, each of which must arrive whole and exactly once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from clsyncbench import Buffer, Device, Kernel, Metric, ProducerConsumer, Samples, seconds_for, size_by_trial, verify

# Words of the status, as in kernels/pipes.cl.
TRANSFER, REFUSED, SPOILED = range(3)
ORDER_SAMPLE_BYTES = 1 << 20
TRIAL_PACKETS = 1024
# A transfer, for each of the host's cores. A native pipe takes milliseconds over far fewer small packets.
CORE_BYTES, CORE_PIPE_PACKETS = 1 << 21, 1 << 16
ORDER_METRICS = {
    "in_place": Metric("share", "in place"),
    "in_sequence": Metric("share", "in sequence"),
    "packets": Metric("packets", "in a transfer"),
}


def _sizes(device: Device, packet_bytes: int, reservation: int, is_pipe: bool) -> list[int]:
    """The numbers of packets that a transfer may have: rising powers of two. The host's own cores need no trial."""
    if device.kind == "simulator":
        return [2 * reservation]
    most = min(1 << 25, min(1 << 28, device.raw.max_mem_alloc_size) // packet_bytes)
    if device.on_host_cores:
        units = 1 << (device.compute_units.bit_length() - 1)
        most = min(most, units * CORE_BYTES // packet_bytes, units * CORE_PIPE_PACKETS if is_pipe else most)
    most = max(1 << (most.bit_length() - 1), 4 * reservation)
    smaller = [] if device.on_host_cores else [most >> shift for shift in range(24, 0, -2)]
    return [size for size in smaller if size >= 4 * reservation] + [most]


class _Audit:
    """Tallies the packets that each transfer has left in `out`, on the device or, more slowly, on the host."""

    def __init__(self, device: Device, out: Buffer, status: Buffer, on_device: bool) -> None:
        self.out, self.status, self.transfers, (self.packets, self.words) = out, status, 0, out.shape
        self.tallies, self.tick = (
            device.zeros(self.packets, np.uint8),
            device.kernel("pipes.cl", "next_transfer", status),
        )
        self.kernel: Kernel | None = None
        if on_device:
            arguments = (status, out, self.tallies, self.words)
            self.kernel = device.kernel("pipes.cl", "audit", *arguments, items=self.packets, group=64, shrinks=True)
        self._spoiled, self._lost = 0, np.zeros(0, np.uint32)

    def numbers(self, firsts: NDArray[np.uint32], transfer: int) -> NDArray[np.uint32]:
        return (firsts - np.uint32(transfer * self.packets * self.words & 0xFFFFFFFF)) // np.uint32(self.words)

    def after_transfer(self) -> None:
        if self.kernel:
            self.kernel.run()
        else:
            received = self.out.read()
            numbers = self.numbers(received[:, 0], self.transfers)
            first = np.uint32(self.transfers * self.packets * self.words & 0xFFFFFFFF) + numbers * np.uint32(self.words)
            whole = (received == first[:, None] + np.arange(self.words, dtype=np.uint32)).all(axis=1)
            whole &= numbers < self.packets
            self._spoiled += int(np.count_nonzero(~whole))
            self._lost = np.union1d(
                self._lost, np.flatnonzero(np.bincount(numbers[whole], minlength=self.packets) == 0)
            )
        self.tick.run()
        self.transfers += 1

    def spoiled_and_lost(self) -> tuple[int, int]:
        if not self.kernel:
            return self._spoiled, len(self._lost)
        return int(self.status.read()[SPOILED]), int(np.count_nonzero(self.tallies.read() != self.transfers % 256))


def _device_can_audit(device: Device, words: int) -> bool:
    """The audit kernel must pass good packets, and notice a damaged and a doubled one. A compiler can break it too."""
    packets = 64 if device.kind == "simulator" else TRIAL_PACKETS
    audit = _Audit(device, device.empty((packets, words)), device.zeros(3), on_device=True)
    shuffled = np.random.default_rng(0).permutation(np.arange(packets * words, dtype=np.uint32).reshape(packets, words))
    damaged, doubled = shuffled.copy(), shuffled.copy()
    damaged[3, -1] ^= 1 << 30
    doubled[5] = doubled[3]  # Its tally has stopped by then, so its two copies do not race to write it.
    for transfer, (received, expected) in enumerate([(shuffled, (0, 0)), (damaged, (1, 1)), (doubled, (1, 2))]):
        audit.out.write(received + np.uint32(transfer * packets * words))
        audit.after_transfer()
        if audit.spoiled_and_lost() != expected:
            return False
    return True


class Packets:
    def __init__(self, device: Device, packet_bytes: int, group: int, batch: int, count: int) -> None:
        self.device, self.words, self.group, self.batch, self.count = device, packet_bytes // 4, group, batch, count
        self.status, self.out = device.zeros(3), device.empty((self.count, self.words))

    def connect(self, kind: str, defines: str, *channel: object) -> None:
        defines += f" WORDS={self.words} GROUP={self.group} BATCH={self.batch}"
        self.produce, self.consume = (
            self.device.kernel(
                "pipes.cl",
                name,
                self.status,
                *arguments,
                defines=defines,
                items=self.count // self.batch,
                group=self.group,
            )
            for name, arguments in ((f"send_by_{kind}", channel), (f"receive_by_{kind}", (*channel, self.out)))
        )

    def prove_limits(self) -> None:
        """A write when full and a read when empty must each be refused."""
        for kernel, expected in (
            (self.produce, 0),
            (self.produce, self.count),
            (self.consume, 0),
            (self.consume, self.count),
        ):
            kernel.run()
            refused = self.status.read()[REFUSED]
            verify(refused == expected, f"{kernel.name} was refused {refused} packets where {expected} were due")
            self.status.write([0, 0, 0])

    def time(self) -> Samples:
        device = self.device
        on_device = device.remember(("audit", self.words), lambda: _device_can_audit(device, self.words))
        audit = _Audit(device, self.out, self.status, on_device)
        samples = ProducerConsumer(self.produce, self.consume, audit.after_transfer).time(self.count)

        status, (spoiled, lost) = self.status.read(), audit.spoiled_and_lost()
        verify(
            status[TRANSFER] == audit.transfers, f"the device counted {status[TRANSFER]} of {audit.transfers} transfers"
        )
        verify(status[REFUSED] == 0, f"{status[REFUSED]} packets were refused")
        verify(spoiled == 0, f"{spoiled} packets arrived stale or damaged")
        verify(lost == 0, f"{lost} of {self.count} packets did not arrive exactly once")
        firsts = self.out.read(min(self.count * self.words, ORDER_SAMPLE_BYTES // 4))[:: self.words]
        numbers = audit.numbers(firsts, audit.transfers - 1)
        in_place, in_sequence = np.mean(numbers == np.arange(len(numbers))), np.mean(np.diff(numbers) == 1)
        return samples.noting(packets=self.count, in_place=float(in_place), in_sequence=float(in_sequence))


def connected(
    device: Device,
    name: str,
    packet_bytes: int,
    group: int,
    batch: int,
    connect: Callable[[Packets], None],
    is_pipe: bool = False,
) -> Packets:
    """As many as keep the device busy for far longer than a launch takes. One device's pipes can be very slow."""

    def make(count: int) -> Packets:
        connect(packets := Packets(device, packet_bytes, group, batch, count))
        return packets

    def time_s(count: int) -> float:
        packets = make(count)
        return seconds_for(packets.produce, packets.consume)

    sizes = _sizes(device, packet_bytes, group * batch, is_pipe)
    return make(size_by_trial(device, f"{name} {packet_bytes} {group} {batch}", sizes, time_s))
