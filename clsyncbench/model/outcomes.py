"""How a case can end, and the exceptions that end it."""

from enum import StrEnum


class Outcome(StrEnum):
    OK = "ok"
    UNSUPPORTED = "unsupported"
    WRONG = "wrong"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    BUILD_FAILED = "build_failed"
    ERROR = "error"  # In the case's own code or in ours, so it says nothing about the driver.

    @property
    def failed(self) -> bool:
        return self not in (Outcome.OK, Outcome.UNSUPPORTED)

    @property
    def spoils_worker(self) -> bool:
        return self in (Outcome.TIMEOUT, Outcome.CRASHED, Outcome.ERROR)


class SetupError(Exception):
    """Something the user must put right before a command can work. Exit status 2."""


class CaseAborted(Exception):
    """Ends a case with an outcome other than `ok`. The message is the reason."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class NotSeen(CaseAborted):
    """One side missed a write of the other's while both ran.

    OpenCL often does not promise otherwise. So this, and no other failure, makes an unpromised case `unsupported`.
    """


def verify(holds: object, otherwise: str) -> None:
    """End the case as `wrong` unless this holds."""
    if not holds:
        raise CaseAborted(Outcome.WRONG, otherwise)


def require(holds: object, otherwise: str) -> None:
    """End the case as `unsupported` unless this holds."""
    if not holds:
        raise CaseAborted(Outcome.UNSUPPORTED, otherwise)


def expect(holds: object, otherwise: str) -> None:
    """End the case as `error` unless this holds: the case itself has a mistake."""
    if not holds:
        raise CaseAborted(Outcome.ERROR, otherwise)
