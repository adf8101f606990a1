"""Measure all drivers of one device side by side.

A set is one fresh worker for each driver. They take turns on a case in slices of a few milliseconds, in random order,
and the idle ones are suspended. Whatever the host does to its speed then falls on all alike.
"""

import random
from collections import deque
from collections.abc import Callable, Sequence
from typing import Self

from clsyncbench.catalogue.benchmark import Case, declarations_of
from clsyncbench.host.processes import OtherLoad, available_bytes
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.model.protocol import Go, MeasureCase, Measurement
from clsyncbench.model.questions import PROBE_KEYS
from clsyncbench.records.schema import Declarations, DriverError, Pairing, Target
from clsyncbench.supervisor.accumulator import CaseAccumulator, with_baseline_ratios
from clsyncbench.supervisor.process import OptionalCallFailed
from clsyncbench.supervisor.session import DeviceSession

# How long a case is timed in each process.
BUDGET_S, QUICK_BUDGET_S = 0.015, 0.004
# At the peak of the default suite. See docs/figures.md.
WORKER_BYTES = 850 << 20


def workers_that_fit() -> int:
    return max(2, available_bytes() // WORKER_BYTES)


def _shuffled(sessions: Sequence[DeviceSession]) -> list[DeviceSession]:
    return random.sample(sessions, len(sessions))


def _start_once(sessions: Sequence[DeviceSession]) -> dict[DeviceSession, CaseAborted]:
    closed = [session for session in _shuffled(sessions) if not (session.worker or session.given_up)]
    for session in closed:
        session.begin_start()
    failures = {session: failure for session in closed if (failure := session.finish_start())}
    again = [session for session, failure in failures.items() if isinstance(failure, OptionalCallFailed)]
    return {one: why for one, why in failures.items() if one not in again} | (_start_once(again) if again else {})


def _start(sessions: Sequence[DeviceSession]) -> bool:
    """Give each a worker, or give up on it. False if the device cannot be open in all of them at once."""
    first = _start_once(sessions)
    # A hang is not worth a second deadline, and another try would find the same error.
    worth_retrying = [session for session, failure in first.items() if failure.outcome is Outcome.CRASHED]
    lasting = {session: failure for session, failure in first.items() if session not in worth_retrying}
    lasting |= _start_once(worth_retrying)
    for session in first.keys() - lasting.keys():
        session.note(f"one worker did not start, and the next did: {first[session]}", expected=True)
    if lasting and any(session.worker for session in sessions):
        for session in sessions:
            session.stop()
        if any(not _start_once([session]) for session in lasting):
            return False
    for session, failure in lasting.items():
        session.give_up(
            failure, f"since {'' if failure.outcome is Outcome.ERROR else 'the device does not answer: '}{failure}"
        )
    return _start(sessions) if lasting else True


class Lockstep:
    """`group` numbers the device within its run."""

    def __init__(self, sessions: Sequence[DeviceSession], cases: Sequence[Case], group: int = 1) -> None:
        self.sessions, self.sets, self.load = sessions, 0, OtherLoad()
        self.accumulators = {case.name: CaseAccumulator(case, [one.found.device for one in sessions]) for case in cases}
        self.declared = Declarations(declarations_of(cases))
        self.group = group if len(sessions) > 1 else 0
        self.pairing: Pairing = "lockstep" if self.group else ""
        if len(sessions) > workers_that_fit():
            self.pairing = "alternated"
        # For `inspect`: by set and side, with every sample.
        self.kept: dict[tuple[int, int], Measurement] | None = None
        self._other_load_cores = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for session in self.sessions:
            session.close()

    def _take_turns(
        self, sessions: Sequence[DeviceSession], accumulator: CaseAccumulator, request: MeasureCase
    ) -> bool:
        """False if the case must be run again, since an optional call cost a side its worker."""
        done: dict[int, Measurement] = {}
        is_whole = True
        active = [
            session
            for session in sessions
            if session.worker and not accumulator.has_failed(self.sessions.index(session))
        ]
        message: MeasureCase | Go = request
        while active:
            for session in _shuffled(active):
                try:
                    if measurement := session.step(message, request.budget_s):
                        done[self.sessions.index(session)] = measurement
                        active.remove(session)
                except OptionalCallFailed:
                    is_whole = False
                    active.remove(session)
                except CaseAborted as failure:
                    accumulator.fail(self.sessions.index(session), failure)
                    active.remove(session)
                if request.in_turns:
                    session.suspend()
            message = Go()
        if not is_whole:
            return False
        accumulator.add(self.sets, done)
        if self.kept is not None:
            self.kept |= {(self.sets, side): measurement for side, measurement in done.items()}
        return True

    def _go_through(
        self,
        sessions: Sequence[DeviceSession],
        waiting: deque[CaseAccumulator],
        budget_s: float,
        soak_s: float,
        step: Callable[[], None],
    ) -> None:
        """Takes cases off `waiting` until there are none, or the sessions turn out not to run together."""
        in_turns = len(sessions) > 1
        try:
            while waiting:
                accumulator, case = waiting[0], waiting[0].case
                needed = [session for session in sessions if not accumulator.has_failed(self.sessions.index(session))]
                if any(not (session.worker or session.given_up) for session in needed):
                    if not _start(sessions):
                        return
                    for session in sessions if in_turns else ():
                        session.suspend()
                for session in needed:
                    if session.given_up and not accumulator.leave_out(self.sessions.index(session), session.given_up):
                        session.note(f"later processes were {session.given_up}", expected=False)
                request = MeasureCase(
                    case.benchmark.name, case.params, budget_s, soak_s, in_turns, keep_samples=self.kept is not None
                )
                if self._take_turns(sessions, accumulator, request):
                    waiting.popleft()
                    step()
        finally:
            for session in sessions:
                if session.worker:
                    session.worker.dismiss()
            for session in sessions:
                session.end_set()
            self._other_load_cores = self.load.cores()

    def run_set(
        self,
        names: Sequence[str],
        budget_s: float = BUDGET_S,
        step: Callable[[], None] = lambda: None,
        soak_s: float = 0,
    ) -> None:
        """Run these cases once more under each driver, in new processes and a new order."""
        chosen = [self.accumulators[name] for name in names]
        harmless = [accumulator for accumulator in chosen if not accumulator.case.disturbs]
        waiting = deque([*random.sample(harmless, len(harmless)), *(one for one in chosen if one.case.disturbs)])
        if self.pairing == "lockstep":
            self._go_through(self.sessions, waiting, budget_s, soak_s, step)
            if waiting:
                self.pairing = "alternated"
        if waiting:
            for place, session in enumerate(_shuffled(self.sessions)):
                self._go_through([session], waiting.copy(), budget_s, soak_s, step if place == 0 else lambda: None)
        self.sets += 1

    def examine(self, step: Callable[[], None]) -> None:
        """The doctor's experiments, one driver at a time."""
        for session in self.sessions:
            for key in PROBE_KEYS:
                while key not in session.findings:
                    _start([session])
                    session.probe(key)
                step()
            session.stop()

    @property
    def errors(self) -> list[DriverError]:
        return [error for session in self.sessions for error in session.errors]

    def targets(self) -> list[Target]:
        by_case = [accumulator.results() for accumulator in self.accumulators.values()]
        return [
            Target(
                spec=session.found.spec.alias,
                driver=session.found.driver,
                package_version=session.found.spec.version,
                library_hash=session.found.description.build.hash,
                device=session.found.device,
                given_name=session.found.given_name,
                packages=session.found.description.packages,
                other_load_cores=self._other_load_cores,
                results=with_baseline_ratios([results[side] for results in by_case if side in results], self.declared),
                findings=dict(session.findings),
                twin=session.found.twin,
                slot_twin=session.found.slot_twin,
                group=self.group,
                pairing=self.pairing,
                commit=session.found.spec.source.commit if session.found.spec.source else "",
                variables=session.found.spec.shown_variables,
                placement=session.found.placement,
            )
            for side, session in enumerate(self.sessions)
        ]
