"""One pass over a results folder that keeps what the reports need, and not every run."""

from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from clsyncbench import catalogue
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.records import store
from clsyncbench.records.identity import HistoryKey, driver_family, driver_version, shown_version, version_order
from clsyncbench.records.schema import Acceptance, Result, Run, Target
from clsyncbench.verdicts.history import History

MAX_SNAPSHOTS_A_LINE = 8


@dataclass
class Snapshot:
    """The newest result of each case for one build of a driver on one device, from runs of one mode."""

    line: HistoryKey
    run: Run
    target: Target
    by_name: dict[str, Result] = field(default_factory=dict)
    from_run: dict[str, str] = field(default_factory=dict)

    def update(self, run: Run, target: Target) -> None:
        self.run = replace(run, targets=())
        self.target = replace(target, findings=target.findings or self.target.findings)
        fresh = {result.name: result for result in target.results}
        self.by_name |= fresh
        self.from_run |= dict.fromkeys(fresh, run.id)

    @property
    def results(self) -> list[Result]:
        """In the catalogue's order, then any that it no longer has."""
        names = dict.fromkeys([*(name for name in catalogue.by_name() if name in self.by_name), *self.by_name])
        return [self.by_name[name] for name in names]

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
    histories: dict[str, History] = field(default_factory=dict)
    snapshots: dict[HistoryKey, dict[tuple[str, str], Snapshot]] = field(default_factory=dict)
    acceptances: list[Acceptance] = field(default_factory=list)
    unreadable: list[store.Unreadable] = field(default_factory=list)

    def add(self, run: Run) -> None:
        for line, target in zip(self.histories.setdefault(run.machine, History()).add(run), run.targets, strict=True):
            kept = self.snapshots.setdefault(line, {})
            # An interrupted run must not replace the results of a whole one.
            if not target.results or (kept and not run.complete):
                continue
            key = shown_version(target), run.mode
            snapshot = kept.pop(key, None)
            if snapshot is None or snapshot.target.library_hash != target.library_hash:
                snapshot = Snapshot(line, run, target)
            snapshot.update(run, target)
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

    def named(self, text: str) -> list[Snapshot]:
        if not (found := [snapshot for snapshot in self.current if text.lower() in snapshot.title.lower()]):
            raise SetupError(
                f"--device {text!r} matches none of: {'; '.join(snapshot.title for snapshot in self.current)}"
            )
        return found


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


def read_archive(results: Path, warn: store.Warn) -> Archive:
    archive = Archive()
    for run in store.read_runs(results, archive.unreadable.append):
        archive.add(run)
    archive.acceptances = store.read_acceptances(results, archive.unreadable.append)
    for file in archive.unreadable:
        warn(file)
    if not archive.histories:
        raise store.no_runs(results)
    return archive
