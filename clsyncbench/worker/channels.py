"""Where a worker's requests come from: the supervisor, or a file."""

import faulthandler
import math
import os
import pickle
import signal
import statistics
import sys
from pathlib import Path
from typing import NoReturn

from clsyncbench.model import protocol
from clsyncbench.model.protocol import Entered, Failure, Measurement, Phase, Reply


def _leave(status: int) -> NoReturn:
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # A driver's own shutdown can hang or crash.


class Pipes:
    def __init__(self) -> None:
        if sys.platform != "win32":
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Drivers print to standard output, so the conversation moves to descriptors of its own.
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)

    def send(self, message: object) -> None:
        self.replies.write(protocol.framed(message))
        self.replies.flush()

    def receive(self) -> object:
        if not (length := self.requests.read(protocol.LENGTH.size)):
            _leave(0)
        return pickle.loads(self.requests.read(*protocol.LENGTH.unpack(length)))


class Replaying:
    """It leaves the terminal to a debugger, and prints Python's stack at a crash or a hang."""

    def __init__(self, file: Path) -> None:
        replay: protocol.Replay = pickle.loads(file.read_bytes())
        self.requests, self.deadline_s = iter(replay.requests), replay.deadline_s
        faulthandler.enable()
        self.send(Entered(Phase.START))

    def send(self, message: object) -> None:
        match message:
            case Entered() if self.deadline_s:
                allowed_s = message.allowed_s(self.deadline_s)
                faulthandler.dump_traceback_later(allowed_s, exit=sys.platform == "win32")
                if sys.platform != "win32":  # A debugger stops at this.
                    signal.alarm(math.ceil(allowed_s) + 1)
            case Failure(outcome, reason):
                print(f"The case ended as {outcome}: {reason}")
                _leave(1)
            case Reply(Measurement(slices)):
                print(f"The case ended as ok, with a median of {statistics.median(one.median for one in slices):.3g}")

    def receive(self) -> object:
        return next(self.requests, None) or _leave(0)
