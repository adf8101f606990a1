"""Other processes: our workers, and whatever else keeps the machine busy."""

import time
from contextlib import suppress

import psutil

from clsyncbench.host.contained import Contained, ended_children_s
from clsyncbench.host.current import system


def busy_seconds() -> float:
    """Time that our CPUs have spent on any process, or lost to the hypervisor, since boot."""
    per_cpu = psutil.cpu_times(percpu=True)
    ours = [per_cpu[cpu] for cpu in system.allowed_cpus() if cpu < len(per_cpu)]
    return sum(
        float(getattr(cpu, kind, 0)) for cpu in ours for kind in ("user", "nice", "system", "irq", "softirq", "steal")
    )


def _own_seconds() -> float:
    return time.process_time() + ended_children_s()


class OtherLoad:
    """How many cores other work has kept busy since this was made. Workers count as ours once they have ended."""

    def __init__(self) -> None:
        self._started, self._before_s = time.monotonic(), busy_seconds() - _own_seconds()

    def cores(self, min_window_s: float = 1.0) -> float:
        others_s = busy_seconds() - _own_seconds() - self._before_s
        return round(max(0.0, others_s) / max(time.monotonic() - self._started, min_window_s), 2)


def available_bytes() -> int:
    return int(psutil.virtual_memory().available)


class Suspender:
    """Stops and continues one process. One that has died meanwhile is noticed by whoever reads its pipe."""

    def __init__(self, pid: int, within: Contained) -> None:
        self._process, self._suspended = None, False
        with suppress(psutil.Error):
            if within.holds(pid):
                self._process = psutil.Process(pid)

    def suspend(self) -> None:
        if self._process and not self._suspended:
            self._suspended = True
            with suppress(psutil.Error):
                self._process.suspend()

    def resume(self) -> None:
        if self._process and self._suspended:
            self._suspended = False
            with suppress(psutil.Error):
                self._process.resume()
