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

from clsyncbench.drivers.download import cache_folder
from clsyncbench.model.capabilities import Capability
from clsyncbench.native import language, launches, stopwatch
from clsyncbench.native import pingpong as turns
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.opencl import inventory
from clsyncbench.opencl.device import Device
from clsyncbench.sampling.counter import CounterKernel
from clsyncbench.sampling.resident import MAX_BATCH, ResidentKernel
from clsyncbench.sampling.samples import run_loop
from clsyncbench.worker.loops import link_loops, prepare_loops

PAIRS, LAUNCH_LAPS, SWAP_LAPS = 60, 1000, 100


def _set(watch: Stopwatch, slot: int, value: int) -> None:
    ctypes.c_int64.from_address(watch.state + 8 * slot).value = value


def _alternate(ours: Callable[[], float], theirs: Callable[[], float]) -> list[tuple[float, float]]:
    pairs = []
    for _ in range(PAIRS):
        times = {side: side() for side in random.sample([ours, theirs], 2)}
        pairs.append((times[ours], times[theirs]))
    return pairs


def _launches(device: Device, library: ctypes.CDLL) -> list[tuple[float, float]]:
    counting = CounterKernel(device)

    def in_c(watch: Stopwatch) -> int:
        entry_points = map(device.api.address, ("clEnqueueNDRangeKernel", "clFinish"))
        _set(watch, stopwatch.SAMPLES, LAUNCH_LAPS)
        return int(
            library.launches(
                *map(ctypes.c_int64, (watch.samples_ns, LAUNCH_LAPS, *entry_points, *counting.kernel.launch[:2]))
            )
        )

    def time_s(loop: Callable[[Stopwatch], int]) -> float:
        return float(np.median(counting.tally(run_loop(device, loop, least=LAUNCH_LAPS, most=LAUNCH_LAPS)).warm_s))

    with device.placed():
        pairs = _alternate(lambda: time_s(counting.waiting_by(launches.FINISH)), lambda: time_s(in_c))
    counting.verify()
    return pairs


def _swaps(device: Device, library: ctypes.CDLL) -> list[tuple[float, float]]:
    def ours(watch: Stopwatch, ping: int, batch: int) -> int:
        return turns.time_swaps(
            watch._replace(min_samples=SWAP_LAPS, max_samples=SWAP_LAPS),
            turns.Mailbox(ping, 0, language.RELAXED),
            batch,
        )

    def in_c(watch: Stopwatch, ping: int, batch: int) -> int:
        _set(
            watch,
            stopwatch.ROUND,
            library.swaps(*map(ctypes.c_int64, (watch.samples_ns, SWAP_LAPS, ping, batch))),
        )
        _set(watch, stopwatch.SAMPLES, SWAP_LAPS)
        return 0

    resident = ResidentKernel(device, "svm", ours, defines="CAS ORDER=0")

    def time_s(host: Callable[[Stopwatch, int, int], int]) -> float:
        resident.host = host
        return float(np.median(resident.play(0, MAX_BATCH, 0).warm_s)) / MAX_BATCH

    return _alternate(lambda: time_s(ours), lambda: time_s(in_c))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        built = f"{scratch}/reference.so"
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-o", built, Path(__file__).with_name("reference.c")],
            check=True,
        )
        device, library = (
            Device(inventory.all_devices()[int(sys.argv[1])], Path(scratch), lambda _phase: ""),
            ctypes.CDLL(built),
        )
        link_loops(prepare_loops([cache_folder() / "loops"]), device.api)
        with device.case_scope():
            pairs = {"launch and clFinish": _launches(device, library)}
            if Capability.SVM_ATOMICS in device.advertised:
                pairs["SVM CAS ping-pong"] = _swaps(device, library)
    print(json.dumps(pairs))


if __name__ == "__main__":
    main()
