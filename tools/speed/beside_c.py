"""Alternate our loops with C's in one process that has loaded the driver. Prints pairs of seconds as JSON."""

import ctypes
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from clsyncbench import Capability, CounterKernel, Device, ResidentKernel, Swap
from clsyncbench.host.cache import cache_folder
from clsyncbench.host.placement import latency_placement
from clsyncbench.native import stopwatch
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.context import CaseScope
from clsyncbench.sampling.counter import run_launches, waiting_by
from clsyncbench.sampling.groups import spread_threads
from clsyncbench.sampling.host_sides import HostSide
from clsyncbench.sampling.resident import MAX_BATCH
from clsyncbench.worker.loops import link_loops, prepare_loops

PAIRS, LAUNCH_SAMPLES, SWAP_SAMPLES = 60, 1000, 100


def _set(watch: Stopwatch, slot: int, value: int) -> None:
    ctypes.c_int64.from_address(watch.state + 8 * slot).value = value


def _alternate(ours: Callable[[], float], theirs: Callable[[], float]) -> list[tuple[float, float]]:
    pairs = []
    for _ in range(PAIRS):
        times = {side: side() for side in random.sample([ours, theirs], 2)}
        pairs.append((times[ours], times[theirs]))
    return pairs


def _launches(device: Device, library: ctypes.CDLL) -> list[tuple[float, float]]:
    counter = CounterKernel(device)

    def in_c(watch: Stopwatch) -> int:
        entry_points = map(device.api.address, ("clEnqueueNDRangeKernel", "clFinish"))
        _set(watch, stopwatch.SAMPLES, LAUNCH_SAMPLES)
        return int(
            library.launches(
                *map(ctypes.c_int64, (watch.samples_ns, LAUNCH_SAMPLES, *entry_points, *counter.launch[:2]))
            )
        )

    def time_s(loop: Callable[[Stopwatch], int]) -> float:
        return float(np.median(run_launches(counter, loop, min_samples=LAUNCH_SAMPLES).warm_s))

    with device.placed():
        pairs = _alternate(lambda: time_s(waiting_by(counter, "finish")), lambda: time_s(in_c))
    counter.verify()
    return pairs


def _swaps(device: Device, library: ctypes.CDLL) -> list[tuple[float, float]]:
    class Ours(Swap):
        def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
            return super().__call__(watch._replace(min_samples=SWAP_SAMPLES), ping, batch)

    class InC(HostSide):
        def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
            _set(
                watch,
                stopwatch.ROUND,
                library.swaps(*map(ctypes.c_int64, (watch.samples_ns, SWAP_SAMPLES, ping, batch))),
            )
            _set(watch, stopwatch.SAMPLES, SWAP_SAMPLES)
            return 0

    resident = ResidentKernel(device, "pingpong.cl", "swap", host=InC(), defines="SWAP ORDER=0")

    def time_s(host: HostSide) -> float:
        resident.host = host
        return float(np.median(resident.run(0, MAX_BATCH).warm_s)) / MAX_BATCH

    return _alternate(lambda: time_s(Ours("relaxed")), lambda: time_s(InC()))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        built = f"{scratch}/reference.so"
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-o", built, Path(__file__).with_name("reference.c")],
            check=True,
        )
        device, library = (
            Device(cl.get_platforms()[0].get_devices()[int(sys.argv[1])], Path(scratch), latency_placement()),
            ctypes.CDLL(built),
        )
        link_loops(prepare_loops([cache_folder() / "loops"]), device.api)
        with device.running(CaseScope()):
            spread_threads(device)
            pairs = {"launch and clFinish": _launches(device, library)}
            if Capability.SVM_ATOMICS in device.advertised:
                pairs["SVM CAS ping-pong"] = _swaps(device, library)
    print(json.dumps(pairs))


if __name__ == "__main__":
    main()
