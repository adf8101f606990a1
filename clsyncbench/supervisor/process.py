"""One worker process, and the deadlines that it must keep."""

import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from clsyncbench.drivers.variables import without_secrets
from clsyncbench.host.folders import PACKAGE
from clsyncbench.host.processes import Suspender
from clsyncbench.model.outcomes import CaseAborted, Outcome, SetupError
from clsyncbench.model.protocol import LENGTH, Entered, Failure, Go, Phase, Reply, Request, Waiting, framed

Answer = TypeVar("Answer")
LAST_WORDS_BYTES, MAX_TRANSCRIPT_BYTES = 400, 16 << 20
LEAVING_S, DYING_S = 0.5, 5


def worker_command(python: str | None) -> list[str]:
    return [python or sys.executable, "-I" if python else "-P", str(PACKAGE / "worker" / "start.py")]


class Worker:
    """All that it prints is added to `transcript`, if there is one."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], deadline_s: float, transcript: Path | None = None
    ) -> None:
        self.environment, self.transcript = environment, transcript
        self.deadline_s, self.entered, self.received = deadline_s, Entered(Phase.START), b""
        self.suspender: Suspender | None = None
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed in stop)
        try:
            # A process group of its own: Ctrl-C reaches only us, and one signal ends all that the driver started.
            # If we are killed, the system hangs up on a suspended group that is left without a parent.
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.stderr,
                env=environment,
                bufsize=0,
                process_group=0,
            )
        except OSError as error:
            raise SetupError(f"cannot start {command[0]}: {error.strerror}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def allow_suspension(self, pid: int) -> None:
        """`pid` is the worker's own, which is not the one that we started if that was a wrapper script."""
        self.suspender = Suspender(pid, ancestor=self.process.pid)

    def suspend(self) -> None:
        if self.suspender:
            self.suspender.suspend()

    def _resume(self) -> None:
        if self.suspender:
            self.suspender.resume()

    def dismiss(self) -> None:
        """An idle worker now ends by itself, so that a wrapper script can collect its CPU time for us."""
        assert self.process.stdin is not None
        self.process.stdin.close()
        self._resume()

    def stop(self) -> None:
        if self.stderr.closed:
            return
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(LEAVING_S)
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # Stuck inside the operating system's part of the driver.
            self.process.wait(DYING_S)
        self._clear_output()
        for stream in (self.process.stdout, self.stderr):
            assert stream is not None
            stream.close()

    def _clear_output(self) -> None:
        self.stderr.seek(0)
        if self.transcript:
            with self.transcript.open("ab") as transcript:
                transcript.write(self.stderr.read(max(0, MAX_TRANSCRIPT_BYTES - transcript.tell())))
            self.stderr.seek(0)
        self.stderr.truncate()

    def _failure(self, outcome: Outcome, reason: str) -> CaseAborted:
        return CaseAborted(outcome, without_secrets(reason, self.environment.items()))

    def send(self, message: Request[Any] | Go) -> None:
        assert self.process.stdin is not None
        if isinstance(message, Request) and self.entered.phase is not Phase.START:
            # Only this request's output is kept, so a chatty driver cannot fill the disk.
            self._clear_output()
        self._resume()
        with suppress(BrokenPipeError):
            self.process.stdin.write(framed(message))

    def receive(self, extra_s: float = 0) -> Reply[Any] | Waiting:
        """Raises CaseAborted with the outcome if there is neither. Each new phase restarts the deadline."""
        while isinstance(message := self._next_message(extra_s), Entered):
            self.entered = message
        if isinstance(message, Failure):
            raise self._failure(message.outcome, message.reason)
        return message

    def answer_to(self, _request: Request[Answer]) -> Answer:
        reply = self.receive()
        assert isinstance(reply, Reply)
        answer: Answer = reply.value
        return answer

    def ask(self, request: Request[Answer]) -> Answer:
        self.send(request)
        return self.answer_to(request)

    def _missing_bytes(self) -> int:
        if len(self.received) < LENGTH.size:
            return LENGTH.size - len(self.received)
        return int(LENGTH.size + LENGTH.unpack_from(self.received)[0] - len(self.received))

    def _next_message(self, extra_s: float) -> Entered | Failure | Reply[Any] | Waiting:
        assert self.process.stdout is not None
        allowed_s = self.entered.allowed_s(self.deadline_s)
        give_up = time.monotonic() + allowed_s + extra_s
        while missing := self._missing_bytes():
            if select.select([self.process.stdout], [], [], 0.25)[0]:
                if not (chunk := self.process.stdout.read(min(missing, 1 << 16))):
                    raise self._death()
                self.received += chunk
            elif self.process.poll() is not None:  # A child of the driver's can hold the pipe open.
                raise self._death()
            elif time.monotonic() > give_up:
                raise CaseAborted(Outcome.TIMEOUT, f"no answer for {allowed_s:g} s in {self.entered.phase}")
        message: Entered | Failure | Reply[Any] | Waiting = pickle.loads(self.received[LENGTH.size :])
        self.received = b""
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
        return self._failure(
            Outcome.CRASHED, f"the worker {cause} in {self.entered.phase}{last_words and ': '}{last_words}"
        )
