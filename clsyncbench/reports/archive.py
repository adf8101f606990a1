"""One pass over a results folder that keeps what the reports need, and not every run."""

import functools
from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from clsyncbench.model.declaration import Tag
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.records import store
from clsyncbench.records.identity import driver_family, driver_version, shown_version, version_order
from clsyncbench.records.published import published
from clsyncbench.records.registry import CaseRegistry, DeviceRegistry, HistoryKey
from clsyncbench.records.schema import Declarations, Result, Run, Target
from clsyncbench.reports.renaming import Renaming
from clsyncbench.workflows.check import MachineRecords

MAX_SNAPSHOTS_A_LINE = 8
RECENT_RUNS = 5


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


@dataclass
class Archive:
    shelf: store.Shelf
    renaming: Renaming
    machines: dict[str, MachineRecords] = field(default_factory=dict)
    snapshots: dict[HistoryKey, dict[tuple[str, str], Snapshot]] = field(default_factory=dict)
    declared: Declarations = field(default_factory=Declarations)
    registry: CaseRegistry = field(default_factory=CaseRegistry)

    def add(self, run: Run) -> None:
        if run.machine not in self.machines:
            self.machines[run.machine] = MachineRecords(self.shelf, run.machine)
        if not self.machines[run.machine].admits(run):
            return
        self.declared.update(run.declared)
        for line, target in zip(self.machines[run.machine].history.add(run), run.targets, strict=True):
            kept = self.snapshots.setdefault(line, {})
            # An interrupted run must not replace the results of a whole one.
            if not target.results or (kept and not run.complete):
                continue
            key = shown_version(target), run.mode
            snapshot = kept.pop(key, None)
            if snapshot is None or snapshot.target.library_hash != target.library_hash:
                snapshot = Snapshot(line, run, target)
            snapshot.update(run, target, self.registry)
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

    def kept_runs(self) -> Iterator[Run]:
        """The stored runs again, with only the devices and drivers that are left here."""
        registry = DeviceRegistry()
        for run in self.renaming.runs():
            if targets := [
                target for key, target in zip(registry.keys(run), run.targets, strict=True) if key in self.snapshots
            ]:
                yield replace(run, targets=tuple(targets))

    def _lines_with(self, option: str, texts: Sequence[str]) -> set[HistoryKey]:
        lines = set()
        for text in texts:
            if not (fitting := {one.line for one in self.current if text.lower() in one.title.lower()}):
                raise SetupError(f"{option} {text!r} matches none of: {'; '.join(one.title for one in self.current)}")
            lines |= fitting
        return lines

    def keep_only(self, shown: Sequence[str], hidden: Sequence[str]) -> None:
        """Keep the devices, drivers and machines whose names contain one of `shown`, and none of `hidden`."""
        if not (lines := self._lines_with("--device", shown or [""]) - self._lines_with("--hide", hidden)):
            raise SetupError("--hide leaves nothing to show")
        self.snapshots = {line: self.snapshots[line] for line in self.snapshots if line in lines}
        self.machines = {
            name: records for name, records in self.machines.items() if name in {line.machine for line in lines}
        }
        for history in (records.history for records in self.machines.values()):
            history.devices = {line: device for line, device in history.devices.items() if line in lines}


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


def read_archive(results: Path, warn: store.Warn, renames: Sequence[tuple[str, str]] = ()) -> Archive:
    archive = Archive(shelf := store.open_shelf(results), Renaming(shelf, renames))
    for run in archive.renaming.runs():
        archive.add(run)
    for file in archive.shelf.unreadable:
        warn(file)
    if not archive.machines:
        raise archive.shelf.no_runs()
    return archive
