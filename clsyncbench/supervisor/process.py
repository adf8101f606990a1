"""One worker process, and the deadlines that it must keep."""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from clsyncbench.host.folders import PACKAGE
from clsyncbench.model.outcomes import CaseAborted, Outcome, SetupError

# Compilers are slow, and slower on a busy host.
DEADLINE_FACTORS = {"start": 3, "build": 6, "first launch": 3, "compile": 60}
LAST_WORDS_BYTES = 400
LEAVING_S, DYING_S = 0.5, 5


class Worker:
    def __init__(self, python: str | None, environment: Mapping[str, str], deadline_s: float) -> None:
        self.deadline_s, self.phase, self.received = deadline_s, "start", b""
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed in stop)
        command = [python or sys.executable, "-I" if python else "-P", str(PACKAGE / "worker" / "start.py")]
        try:
            # A session of its own: Ctrl-C reaches only us, and one signal ends all that the driver started.
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.stderr,
                env=environment,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise SetupError(f"cannot start {command[0]}: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        if self.stderr.closed:
            return
        assert self.process.stdin is not None
        self.process.stdin.close()
        # An idle worker now ends by itself, so that a wrapper script can collect its CPU time for us.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(LEAVING_S)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # Stuck inside the operating system's part of the driver.
            self.process.wait(DYING_S)
        for stream in (self.process.stdout, self.stderr):
            assert stream is not None
            stream.close()

    def ask(self, do: str, **arguments: Any) -> Any:
        """The worker's answer, or CaseAborted with the outcome. Each new phase restarts the deadline."""
        assert self.process.stdin is not None
        # Only this request's stderr is kept, so a chatty driver cannot fill the disk.
        self.stderr.seek(0)
        self.stderr.truncate()
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps({"do": do, **arguments}).encode() + b"\n")
        while "phase" in (message := self._next_message(arguments.get("budget_s", 0))):
            self.phase = message["phase"]
        if "outcome" in message:
            raise CaseAborted(Outcome(message["outcome"]), message["reason"])
        return message["value"]

    def _next_message(self, budget_s: float) -> dict[str, Any]:
        assert self.process.stdout is not None
        allowed_s = self.deadline_s * DEADLINE_FACTORS.get(self.phase, 1)
        give_up = time.monotonic() + allowed_s + budget_s
        while b"\n" not in self.received:
            if select.select([self.process.stdout], [], [], 0.25)[0]:
                if not (chunk := self.process.stdout.read(1 << 16)):
                    raise self._death()
                self.received += chunk
            elif self.process.poll() is not None:  # A child of the driver's can hold the pipe open.
                raise self._death()
            elif time.monotonic() > give_up:
                raise CaseAborted(Outcome.TIMEOUT, f"no answer for {allowed_s:g} s in {self.phase}")
        line, _, self.received = self.received.partition(b"\n")
        message: dict[str, Any] = json.loads(line)
        return message

    def _death(self) -> CaseAborted:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(DYING_S)
        status = self.process.returncode or 0
        cause = (
            f"was ended by signal {-status} ({signal.strsignal(-status)})"
            if status < 0
            else f"exited with status {status}"
        )
        self.stderr.seek(max(0, self.stderr.seek(0, os.SEEK_END) - LAST_WORDS_BYTES))
        last_words = self.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        return CaseAborted(Outcome.CRASHED, f"the worker {cause} in {self.phase}{last_words and ': '}{last_words}")
