"""A child process with all that it starts. Ctrl-C reaches only us, and one call ends them all."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import psutil

if sys.platform == "win32":
    from clsyncbench.host.windows import KERNEL32

    _CREATE_SUSPENDED, _KILL_ON_CLOSE, _ACCOUNTING, _EXTENDED_LIMITS = 0x4, 0x2000, 1, 9
    KERNEL32.CreateJobObjectW.restype = ctypes.c_void_p

    class Contained:
        """In a job object, which the system ends when we do, however that comes about."""

        ended_s = 0.0

        def __init__(self, command: str | Sequence[str], **options: Any) -> None:
            self._job = ctypes.c_void_p(KERNEL32.CreateJobObjectW(None, None))
            limits = (ctypes.c_uint64 * 18)(0, 0, _KILL_ON_CLOSE)  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
            KERNEL32.SetInformationJobObject(self._job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
            # Suspended, or it could start a child before it is in the job. A virtual environment's python.exe does.
            flags = subprocess.CREATE_NEW_PROCESS_GROUP | _CREATE_SUSPENDED
            self.process = subprocess.Popen(command, creationflags=flags, **options)
            KERNEL32.AssignProcessToJobObject(self._job, ctypes.c_void_p(vars(self.process)["_handle"]))
            psutil.Process(self.process.pid).resume()

        def holds(self, _pid: int) -> bool:
            return True  # No container gives a process another number here.

        def end_all(self) -> None:
            used = (ctypes.c_int64 * 6)()  # JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
            KERNEL32.QueryInformationJobObject(self._job, _ACCOUNTING, used, ctypes.sizeof(used), None)
            Contained.ended_s += (used[0] + used[1]) * 1e-7
            KERNEL32.TerminateJobObject(self._job, 1)
            KERNEL32.CloseHandle(self._job)

    def ended_children_s() -> float:
        return Contained.ended_s

else:

    class Contained:
        """In a process group. If we are killed, the system hangs up on a suspended group that has lost its parent."""

        def __init__(self, command: str | Sequence[str], **options: Any) -> None:
            self.process = subprocess.Popen(command, process_group=0, **options)

        def holds(self, pid: int) -> bool:
            """A worker in a container has a number of its own there, which here may be a stranger's."""
            return self.process.pid in (pid, *(parent.pid for parent in psutil.Process(pid).parents()))

        def end_all(self) -> None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def ended_children_s() -> float:
        return os.times().children_user + os.times().children_system


def run_contained(
    command: str | Sequence[str],
    environment: Mapping[str, str],
    timeout_s: float,
    output: IO[bytes],
    folder: Path | None = None,
) -> int:
    """Text is run by the shell. Whatever the command leaves running is ended, or it would disturb the timings."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    child = Contained(command, shell=isinstance(command, str), cwd=folder, env=environment, **streams)
    with child.process:
        try:
            return child.process.wait(timeout_s)
        finally:
            child.end_all()
