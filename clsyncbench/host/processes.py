"""Other processes: our workers, and whatever else keeps the machine busy."""

import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from clsyncbench.host.placement import allowed_cpus


def busy_seconds() -> float:
    """Time that our CPUs have spent on any process, or lost to the hypervisor, since boot."""
    per_cpu = psutil.cpu_times(percpu=True)
    ours = [per_cpu[cpu] for cpu in allowed_cpus() if cpu < len(per_cpu)]
    return sum(cpu.user + cpu.nice + cpu.system + cpu.irq + cpu.softirq + cpu.steal for cpu in ours)


def _own_seconds() -> float:
    own = psutil.Process().cpu_times()
    return own.user + own.system + own.children_user + own.children_system


class OtherLoad:
    """How many cores other work has kept busy since this was made. Workers count as ours once they have ended."""

    def __init__(self) -> None:
        self._started, self._before_s = time.monotonic(), busy_seconds() - _own_seconds()

    def cores(self, min_window_s: float = 1.0) -> float:
        others_s = busy_seconds() - _own_seconds() - self._before_s
        return round(max(0.0, others_s) / max(time.monotonic() - self._started, min_window_s), 2)


def available_bytes() -> int:
    return int(psutil.virtual_memory().available)


def run_contained(
    command: str | Sequence[str],
    environment: Mapping[str, str],
    timeout_s: float,
    output: IO[bytes],
    folder: Path | None = None,
) -> int:
    """Text is run by the shell. Whatever the command leaves running is ended, or it would disturb the timings."""
    with subprocess.Popen(
        command,
        shell=isinstance(command, str),
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    ) as process:
        try:
            return process.wait(timeout_s)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Suspender:
    """Stops and continues one process. One that has died meanwhile is noticed by whoever reads its pipe."""

    def __init__(self, pid: int, ancestor: int) -> None:
        # A worker in a container has a number of its own there, which here may be a stranger's.
        self._process, self._suspended = None, False
        with suppress(psutil.Error):
            if pid == ancestor or ancestor in (parent.pid for parent in psutil.Process(pid).parents()):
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
