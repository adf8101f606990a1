"""One pass over a results folder that keeps what the reports need, and not every run."""

import dataclasses
import functools
from collections import deque
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from clsyncbench.model.declaration import Declaration, Tag
from clsyncbench.model.text import slug
from clsyncbench.records import store
from clsyncbench.records.identity import driver_family, driver_version, shown_version, version_order
from clsyncbench.records.published import published
from clsyncbench.records.registry import CaseRegistry, HistoryKey
from clsyncbench.records.schema import Declarations, Result, Run, Target
from clsyncbench.reports.selection import Met, Selection
from clsyncbench.workflows.check import MachineRecords

MAX_SNAPSHOTS_A_LINE = 8
RECENT_RUNS = 5
# With the id of its run.
Dated = tuple[str, Declaration]


@dataclass
class Snapshot:
    """The newest result of each case for one build of a driver on one device, from runs of one mode.

    `origins` has the id of each one's run, and its group of drivers there.
    """

    line: HistoryKey
    run: Run
    target: Target
    by_key: dict[Hashable, Result] = field(default_factory=dict)
    origins: dict[Hashable, tuple[str, int]] = field(default_factory=dict)
    recent: deque[tuple[Run, Target]] = field(default_factory=lambda: deque(maxlen=RECENT_RUNS))
    declared: Declarations = field(default_factory=Declarations)

    def update(self, run: Run, target: Target, registry: CaseRegistry) -> None:
        self.run = replace(run, targets=(), benchmarks=())
        self.target = replace(target, findings=target.findings or self.target.findings)
        self.declared.update(run.declared)
        fresh = {registry.key(self.declared[result.benchmark], result.params): result for result in target.results}
        # The order is that of the fullest run, which has its cases as the catalogue does.
        self.by_key = fresh | (self.by_key | fresh) if len(fresh) >= len(self.by_key) else self.by_key | fresh
        self.origins |= dict.fromkeys(fresh, (run.id, target.group))
        self.recent.append((self.run, target))

    @functools.cached_property
    def results(self) -> list[Result]:
        """To be read once the archive is whole."""
        return [published(result, self.declared.has(result, Tag.ANY_DISTANCE)) for result in self.by_key.values()]

    @property
    def driver(self) -> str:
        driver, version = self.line.driver, shown_version(self.target)
        named = driver if driver.endswith(f"=={version}") else f"{driver} {version}"
        return named + {"default": "", "quick": " (--quick)", "soak": " (--soak)"}[self.run.mode]

    @property
    def title(self) -> str:
        return f"{self.line.device} with {self.driver} on {self.line.machine}"


def page_name(line: HistoryKey) -> str:
    return slug(f"{line.machine} {line.device} {line.driver}")


def in_reading_order(snapshot: Snapshot) -> tuple[object, ...]:
    info, line = snapshot.target.device, snapshot.line
    kinds = ("gpu", "accelerator", "cpu", "simulator")
    return (
        kinds.index(info.kind),
        line.machine,
        line.device,
        driver_family(info),
        version_order(driver_version(info)),
        line.driver,
    )


@dataclass
class Archive:
    """`declarations` has the first and the last one of each benchmark with each set of axes."""

    met: Met = field(default_factory=Met)
    machines: dict[str, MachineRecords] = field(default_factory=dict)
    snapshots: dict[HistoryKey, dict[tuple[str, str], Snapshot]] = field(default_factory=dict)
    declarations: dict[Hashable, tuple[Dated, Dated]] = field(default_factory=dict)

    def add(self, run: Run, shelf: store.Shelf) -> None:
        if run.machine not in self.machines:
            self.machines[run.machine] = MachineRecords(shelf, run.machine)
        if not self.machines[run.machine].admits(run):
            return
        for one in run.benchmarks:
            first, _ = self.declarations.get((one.name, one.axes), ((run.id, one), None))
            self.declarations[one.name, one.axes] = first, (run.id, one)
        history = self.machines[run.machine].history
        for line, target in zip(history.add(run), run.targets, strict=True):
            kept = self.snapshots.setdefault(line, {})
            # An interrupted run must not replace the results of a whole one.
            if not target.results or (kept and not run.complete):
                continue
            key = shown_version(target), run.mode
            snapshot = kept.pop(key, None)
            if snapshot is None or snapshot.target.library_hash != target.library_hash:
                snapshot = Snapshot(line, run, target)
            snapshot.update(run, target, history.cases)
            kept[key] = snapshot
            if len(kept) > MAX_SNAPSHOTS_A_LINE:
                del kept[next(iter(kept))]

    @property
    def current(self) -> list[Snapshot]:
        """For each device and driver, its newest default results; others only if it has none."""
        chosen = [
            max(reversed(kept.values()), key=lambda snapshot: snapshot.run.mode == "default")
            for kept in self.snapshots.values()
            if kept
        ]
        return sorted(chosen, key=in_reading_order)

    def keep_only(self, lines: Collection[HistoryKey]) -> None:
        self.snapshots = {line: self.snapshots[line] for line in self.snapshots if line in lines}
        self.machines = {
            name: records for name, records in self.machines.items() if name in {line.machine for line in lines}
        }
        for history in (records.history for records in self.machines.values()):
            history.devices = {line: device for line, device in history.devices.items() if line in lines}


def read_machines(selection: Selection, machines: Sequence[str]) -> Archive:
    """`Selection.confirm` is to follow, once all machines are read."""
    archive, known = Archive(), selection.shelf.unreadable
    shelf = dataclasses.replace(selection.shelf, unreadable=[*known])
    for run in selection.renamed(shelf.runs(*machines), archive.met.names):
        archive.add(run, shelf)
    archive.met.unreadable, archive.met.has_runs = shelf.unreadable[len(known) :], bool(archive.machines)
    archive.met.titles = [one.title for one in archive.current]
    if selection.shown or selection.hidden:
        archive.keep_only({one.line for one in archive.current if selection.shows(one.title)})
    return archive


def read_archive(selection: Selection, warn: store.Warn) -> Archive:
    archive = read_machines(selection, selection.shelf.machines)
    selection.confirm([archive.met], warn)
    return archive
