"""`check` and `accept`: from a results folder to verdicts on one machine. Neither needs a device."""

import platform
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from clsyncbench.host.current import system
from clsyncbench.host.identity import host_id
from clsyncbench.model.names import matches
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records import store
from clsyncbench.records.identity import answers_to
from clsyncbench.records.machines import HostMark
from clsyncbench.records.schema import FORMAT, Acceptance, Commit, Run
from clsyncbench.records.store import RECORD_NAME, Entry, Shelf
from clsyncbench.verdicts.check import Checker, subject_of
from clsyncbench.verdicts.history import History
from clsyncbench.verdicts.judgement import MIN_EFFECT_PERCENT, MIN_RATIO, Judgement, Verdict
from clsyncbench.workflows.commands import NightlyCommands

# Two machines' clocks may differ by this much.
CLOCK_SKEW = timedelta(minutes=10)
# First runs that are further apart than this were not made by one job on many nodes.
ONE_NIGHT = timedelta(hours=6)


def _time_of(run_id: str) -> datetime:
    try:
        return datetime.strptime(run_id[:16], "%Y%m%dT%H%M%S%z")
    except ValueError:
        return datetime.min.replace(tzinfo=UTC)


@dataclass
class MachineRecords:
    shelf: Shelf
    machine: str
    acceptances: list[Acceptance] = field(init=False)
    history: History = field(init=False)
    future: list[Run] = field(default_factory=list)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def __post_init__(self) -> None:
        self.acceptances = [
            one for one in self.shelf.acceptances_of(self.machine) if _time_of(one.accepts) < self.now + CLOCK_SKEW
        ]
        self.history = History(
            frozenset(one.accepts for one in self.acceptances if not (one.patterns or one.drivers or one.devices))
        )

    def admits(self, run: Run) -> bool:
        """A run dated in the future would count as the newest until then."""
        if is_future := max(run.started, _time_of(run.id)) > self.now + CLOCK_SKEW:
            self.future.append(run)
        return not is_future

    def _about_the_files(self) -> Iterator[Judgement]:
        newest_id = max((mark.id for mark in self.history.runs), default="")
        # An older run must not pass in the place of a newer one that cannot be read.
        for file in self.shelf.unreadable_of(self.machine):
            if (named := RECORD_NAME.match(file.path.name)) and named[0] > newest_id:
                yield Judgement(
                    "The newest run", "", Verdict.BROKEN, reason=f"{file.path.name} cannot be read: {file.reason}"
                )
        for run in self.future:
            reason = (
                f"it is dated {run.started:%Y-%m-%d %H:%M} UTC, in the future, and is left "
                "out; correct the clock and delete its record"
            )
            yield Judgement(f"Run {run.id}", "", Verdict.BROKEN, reason=reason)

    def lookalikes(self) -> list[Entry]:
        """If this is the machine's only run: earlier ones on the same processor that are alone under their name too."""
        if len(self.history.runs) != 1 or self.acceptances:
            return []
        newest, counts = self.history.newest, Counter(entry.machine for entry in self.shelf.entries)
        alone = (entry for entry in self.shelf.entries if counts[entry.machine] == 1 and entry.header.id < newest.id)
        return [entry for entry in alone if entry.header.host.cpu == newest.host.cpu]

    def _about_the_name(self) -> Iterator[Judgement]:
        """Many nodes can start on one night. But a new name on each of three nights is one machine with no history."""
        nights, last = 0, self.history.runs[-1]
        began = last.started
        for entry in reversed(lookalikes := self.lookalikes()):
            if entry.header.host.id == last.host.id != "" or began - _time_of(entry.header.id) > ONE_NIGHT:
                nights, began = nights + 1, _time_of(entry.header.id)
        if nights >= 2:
            names = ", ".join(entry.machine for entry in lookalikes[-3:])
            reason = (
                f"its name seems to change with every run (before: {names}), so no timing is ever judged; set "
                "CLSYNCBENCH_MACHINE, or `accept` if it is a new machine"
            )
            yield Judgement(f"Machine {self.machine}", "", Verdict.BROKEN, reason=reason)

    def checker(self, min_ratio: float = MIN_RATIO, max_age: timedelta | None = None) -> Checker:
        return Checker(self.history, self.acceptances, min_ratio, max_age, self.now)

    def judgements(self, min_ratio: float = MIN_RATIO, max_age: timedelta | None = None) -> list[Judgement]:
        of_runs = [*self._about_the_name(), *self.checker(min_ratio, max_age).judgements()] if self.history.runs else []
        return [*self._about_the_files(), *of_runs]


def _resolve(shelf: Shelf, name: str, measuring: bool) -> str:
    """Of several hosts that share a name, it stands for this one."""
    sharing = {entry.machine: entry.header.host for entry in shelf.entries if entry.header.machine == name}
    here = HostMark(system.cpu_model(), host_id() if name == platform.node() else "")
    is_ours = {
        machine: host.id == here.id if host.id and here.id else host.cpu == here.cpu
        for machine, host in sharing.items()
    }
    if measuring and here.id and sharing and all(host.id for host in sharing.values()) and not any(is_ours.values()):
        return f"{name} ({here.id})"
    if len(sharing) < 2:
        return name
    if sum(is_ours.values()) == 1 or measuring:
        return max(is_ours, key=is_ours.__getitem__)
    raise SetupError(f"several hosts have stored runs as {name!r}; choose one with --machine: {', '.join(sharing)}")


def read_machine(
    shelf: Shelf, name: str, measuring: bool = False, up_to: Mapping[str, Commit] | None = None
) -> MachineRecords:
    """`up_to` leaves out the runs of later commits of these specs."""
    records = MachineRecords(shelf, _resolve(shelf, name, measuring))
    for run in filter(records.admits, shelf.runs(records.machine)):
        if not any(run.commits.get(spec, last).order > last.order for spec, last in (up_to or {}).items()):
            records.history.add(run)
    return records


@dataclass(frozen=True)
class Check:
    machine: str
    newest_id: str
    judgements: list[Judgement]
    notes: list[str]
    unreadable: list[store.Unreadable]


def check(
    results: Path, name: str, least_effect: float = MIN_EFFECT_PERCENT, max_age: timedelta | None = None
) -> Check:
    shelf = store.open_shelf(results)
    records = read_machine(shelf, name)
    history, min_ratio = records.history, 1 + least_effect / 100
    if not (judgements := records.judgements(min_ratio, max_age)) and not history.runs:
        raise shelf.no_runs(name)
    stored_name = next((entry.header.machine for entry in shelf.entries if entry.machine == records.machine), name)
    where = ["--machine", stored_name, *([] if results == Path("results") else ["--results", str(results)])]
    commands = {subject_of(key): NightlyCommands(one, where, least_effect) for key, one in history.devices.items()}
    judgements = [commands[one.subject].added_to(one) if one.subject in commands else one for one in judgements]
    notes = list(records.checker().notes()) if history.runs else []
    if others := [entry.machine for entry in records.lookalikes()]:
        notes.append(
            f"This is the first run of {records.machine}. If it was {others[-1]} "
            "before, set CLSYNCBENCH_MACHINE to keep one history."
        )
    if records.machine != stored_name:
        notes.append(f"Several hosts go by the name {stored_name}. Each has a history of its own.")
    return Check(
        records.machine,
        history.newest.id if history.runs else "",
        judgements,
        notes,
        shelf.unreadable_of(records.machine),
    )


def _chosen(option: str, text: str, exact: set[str], fitting: set[str], known: set[str]) -> tuple[str, ...]:
    if text and not (exact or fitting):
        raise SetupError(f"{option} {text!r} matches none of: {'; '.join(sorted(known))}")
    return tuple(sorted(exact or fitting)) if text else ()


@dataclass(frozen=True)
class Accepted:
    """`cleared` was red, and no longer is. `cases` have a new baseline."""

    acceptance: Acceptance
    path: Path
    cleared: list[Judgement]
    cases: int


def accept(results: Path, name: str, patterns: Sequence[str], driver: str, device: str) -> Accepted:
    records = read_machine(shelf := store.open_shelf(results), name)
    if not (history := records.history).runs:
        raise shelf.no_runs(name)
    if not history.newest.complete:
        raise SetupError(f"run {history.newest.id} is partial, and is no baseline; run again first")
    specs = {key.driver: one.target.spec for key, one in history.devices.items()}
    specs |= {problem.driver: problem.spec for problem in history.problems}
    fitting = {alias for alias, spec in specs.items() if driver == spec}
    drivers = _chosen("--driver", driver, specs.keys() & {driver}, fitting, set(specs))
    names = {key.device for key in history.devices}
    fitting = {
        key.device
        for key, one in history.devices.items()
        if device.lower() in key.device.lower() or answers_to(device, one.target.device, "", one.target.twin)
    }
    devices = _chosen("--device", device, names & {device}, fitting, names)
    cases = [
        case.declaration.case_names(case.latest.params)
        for key, one in history.devices.items()
        if key.driver in (drivers or specs)
        and key.device in (devices or names)
        and not (one.is_retired or one.missing_in)
        for case in one.cases.values()
    ]
    for pattern in patterns:
        if not any(matches(pattern, *case) for case in cases):
            raise SetupError(f"-b {pattern!r} matches no case that has been measured")
    red = [one for one in records.judgements() if one.is_regression]
    acceptance = Acceptance(FORMAT, history.newest.id, records.machine, tuple(patterns), drivers, devices)
    path = store.save_acceptance(results, acceptance)
    records.acceptances.append(acceptance)
    left = {(one.subject, one.case, one.verdict) for one in records.judgements() if one.is_regression}
    covered = sum(not patterns or any(matches(pattern, *case) for pattern in patterns) for case in cases)
    return Accepted(acceptance, path, [one for one in red if (one.subject, one.case, one.verdict) not in left], covered)
