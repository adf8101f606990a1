"""How a case can end, and the exceptions that end it."""

from enum import StrEnum


class Outcome(StrEnum):
    OK = "ok"
    UNSUPPORTED = "unsupported"
    WRONG = "wrong"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    BUILD_FAILED = "build_failed"

    @property
    def failed(self) -> bool:
        return self not in (Outcome.OK, Outcome.UNSUPPORTED)

    @property
    def spoils_worker(self) -> bool:
        return self in (Outcome.TIMEOUT, Outcome.CRASHED)


class SetupError(Exception):
    """Something the user must put right before a command can work. Exit status 2."""


class CaseAborted(Exception):
    """Ends a case with an outcome other than `ok`. The message is the reason."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


def verify(holds: object, otherwise: str) -> None:
    if not holds:
        raise CaseAborted(Outcome.WRONG, otherwise)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise CaseAborted(Outcome.UNSUPPORTED, otherwise)
