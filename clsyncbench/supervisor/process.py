"""One worker process, and the deadlines that it must keep."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from clsyncbench.drivers.variables import without_secrets
from clsyncbench.host.contained import Contained
from clsyncbench.host.current import system
from clsyncbench.host.folders import PACKAGE
from clsyncbench.host.processes import Suspender
from clsyncbench.model.outcomes import CaseAborted, Outcome, SetupError
from clsyncbench.model.protocol import LENGTH, Attempting, Entered, Failure, Go, Phase, Reply, Request, Waiting, framed

LAST_WORDS_BYTES, MAX_TRANSCRIPT_BYTES = 400, 16 << 20
LEAVING_S, DYING_S = 0.5, 5


def worker_command(python: str | None) -> list[str]:
    return [python or sys.executable, "-I" if python else "-P", str(PACKAGE / "worker" / "start.py")]


class OptionalCallFailed(CaseAborted):
    """The worker crashed or hung in a call that no case needs."""


class Worker:
    """All that it prints is added to `transcript`, if there is one. An optional call that ends it joins `skipped`."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        deadline_s: float,
        transcript: Path | None = None,
        skipped: dict[str, str] | None = None,
    ) -> None:
        self.environment, self.transcript, self.skipped = environment, transcript, {} if skipped is None else skipped
        self.deadline_s, self.entered, self.attempting = deadline_s, Entered(Phase.START), ""
        self.suspender: Suspender | None = None
        self.stderr = tempfile.TemporaryFile()  # noqa: SIM115 (closed in stop)
        try:
            self.contained = Contained(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.stderr, env=environment
            )
        except OSError as error:
            raise SetupError(f"cannot start {command[0]}: {error.strerror}") from None
        self.process, self.messages = self.contained.process, queue.SimpleQueue[bytes]()
        # Windows cannot wait for a pipe with a deadline.
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as pipe:
            while len(header := pipe.read(LENGTH.size)) == LENGTH.size:
                (length,) = LENGTH.unpack(header)
                if len(body := pipe.read(length)) == length:
                    self.messages.put(body)
        self.messages.put(b"")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def allow_suspension(self, pid: int) -> None:
        """`pid` is the worker's own, which is not the one that we started if that was a wrapper script."""
        self.suspender = Suspender(pid, self.contained)

    def suspend(self) -> None:
        if self.suspender:
            self.suspender.suspend()

    def _resume(self) -> None:
        if self.suspender:
            self.suspender.resume()

    def dismiss(self) -> None:
        """An idle worker now ends by itself, so that a wrapper script can collect its CPU time for us."""
        assert self.process.stdin is not None
        with suppress(OSError):
            self.process.stdin.close()
        self._resume()

    def stop(self) -> None:
        if self.stderr.closed:
            return
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(LEAVING_S)
        self.contained.end_all()
        with suppress(subprocess.TimeoutExpired):  # Stuck inside the operating system's part of the driver.
            self.process.wait(DYING_S)
        self._clear_output()
        self.stderr.close()

    def _clear_output(self) -> None:
        self.stderr.seek(0)
        if self.transcript:
            with self.transcript.open("ab") as transcript:
                transcript.write(self.stderr.read(max(0, MAX_TRANSCRIPT_BYTES - transcript.tell())))
            self.stderr.seek(0)
        self.stderr.truncate()

    def _failure(self, outcome: Outcome, reason: str) -> CaseAborted:
        reason = without_secrets(reason, self.environment.items())
        if not self.attempting:
            return CaseAborted(outcome, reason)
        self.skipped[self.attempting] = reason
        return OptionalCallFailed(outcome, reason)

    def send(self, message: Request[Any] | Go) -> None:
        assert self.process.stdin is not None
        if isinstance(message, Request) and self.entered.phase is not Phase.START:
            # Only this request's output is kept, so a chatty driver cannot fill the disk.
            self._clear_output()
        self._resume()
        with suppress(OSError):  # It has died, which `receive` reports.
            self.process.stdin.write(framed(message))
            self.process.stdin.flush()

    def receive(self, extra_s: float = 0) -> Reply[Any] | Waiting:
        """Raises CaseAborted with the outcome if there is neither. Each new phase restarts the deadline."""
        while isinstance(message := self._next_message(extra_s), Entered | Attempting):
            if isinstance(message, Entered):
                self.entered = message
            else:
                self.attempting = message.call
        if isinstance(message, Failure):
            raise self._failure(message.outcome, message.reason)
        assert isinstance(message, Reply | Waiting)
        return message

    def answer_to[Answer](self, _request: Request[Answer]) -> Answer:
        reply = self.receive()
        assert isinstance(reply, Reply)
        answer: Answer = reply.value
        return answer

    def ask[Answer](self, request: Request[Answer]) -> Answer:
        self.send(request)
        return self.answer_to(request)

    def _next_message(self, extra_s: float) -> object:
        allowed_s = self.entered.allowed_s(self.deadline_s)
        give_up = time.monotonic() + allowed_s + extra_s
        while True:
            try:
                if not (body := self.messages.get(timeout=0.25)):
                    raise self._death()
                return pickle.loads(body)
            except queue.Empty:
                if self.process.poll() is not None:  # A child of the driver's can hold the pipe open.
                    raise self._death() from None
                if time.monotonic() > give_up:
                    raise self._failure(
                        Outcome.TIMEOUT, f"no answer for {allowed_s:g} s in {self.entered.phase}"
                    ) from None

    def _death(self) -> CaseAborted:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(DYING_S)
        status = self.process.returncode or 0
        cause = system.death_by(status) or f"exited with status {status}"
        self.stderr.seek(max(0, self.stderr.seek(0, os.SEEK_END) - LAST_WORDS_BYTES))
        last_words = self.stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
        return self._failure(
            Outcome.CRASHED, f"the worker {cause} in {self.entered.phase}{last_words and ': '}{last_words}"
        )
