"""Judge a change of outcome. `compare` and `check` share this rule."""

from msgspec.structs import replace

from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.schema import Result
from clsyncbench.verdicts.judgement import Judgement, Verdict


def may_be_bad_luck(result: Result) -> bool:
    """What OpenCL does not promise, and worked in other processes, may lose a race now and then on any driver."""
    return result.outcome is Outcome.UNSUPPORTED and not result.guaranteed and "processes_passed" in result.details


def judge_outcome(base: Judgement, before: Outcome | None, after: Result) -> Judgement | None:
    """None if both are `ok`, so that the times decide. With nothing `before`, a failure is still a failure."""
    if after.outcome is Outcome.OK:
        return (
            None if before in (Outcome.OK, None) else replace(base, verdict=Verdict.GAINED, reason=f"it was {before}")
        )
    judgement = replace(base, verdict=Verdict.UNJUDGED, outcome=after.outcome, reason=after.cause)
    if not after.outcome.failed:
        is_lost = before is Outcome.OK and not may_be_bad_luck(after)
        return replace(judgement, verdict=Verdict.LOST) if is_lost else judgement
    if after.known_fault and before is not Outcome.OK:
        return replace(judgement, verdict=Verdict.KNOWN)
    return replace(judgement, verdict=Verdict.KNOWN if before and before.failed else Verdict.FAILED)
