"""Derive asv's result files from the records. They hold nothing of their own, and can be deleted."""

import math
import shutil
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from asv import util
from asv.benchmarks import Benchmarks
from asv.machine import Machine
from asv.results import Results
from asv.runner import BenchmarkResult
from filelock import FileLock

from clsyncbench.airspeed.naming import environment_name, plain, version_of
from clsyncbench.airspeed.views import VIEWS, Point, Revision
from clsyncbench.model.declaration import Declaration, Tag
from clsyncbench.model.names import labelled
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.model.version import __version__
from clsyncbench.records import store
from clsyncbench.records.published import published, shown_values
from clsyncbench.records.registry import CaseRegistry
from clsyncbench.records.schema import Host, Result
from clsyncbench.stats.distance import is_same_distance

# Not .json, which asv would take for a result.
INDEX = "clsyncbench.index"


class Index(msgspec.Struct):
    made_by: str = ""
    sources: list[tuple[str, int, int]] = []
    revisions: list[Revision] = []
    warnings: list[str] = []
    machines: list[str] = []
    trips_ns: dict[str, list[int]] = {}


@dataclass
class _Listed:
    """A benchmark as asv knows it. A case keeps the label that it first had, so that its line goes on."""

    declaration: Declaration
    newest: Result
    newest_id: str = ""
    labels: dict[Hashable, str] = field(default_factory=dict)

    def entry(self) -> dict[str, Any]:
        labels = list(self.labels.values()) if any(self.labels.values()) else []
        return {
            "name": plain(self.declaration.asv_name),
            "pretty_name": plain(self.declaration.name),
            "code": self.declaration.description,
            "type": "track",
            "unit": plain(self.newest.unit),
            "version": version_of(self.newest),
            "params": [labels] if labels else [],
            "param_names": ["case"] if labels else [],
        }


class _Writer:
    def __init__(self, folder: Path, trips_ns: dict[str, list[int]]) -> None:
        self.folder, self.trips_ns, self.cases = folder, trips_ns, CaseRegistry()
        self.benchmarks: dict[str, _Listed] = {}
        self.hosts: dict[str, Host] = {}

    def _label(self, point: Point, result: Result) -> str:
        listed, key = self.benchmarks[result.benchmark], self.cases.key(point.declared[result.benchmark], result.params)
        return listed.labels.get(key) or listed.labels.setdefault(key, plain(labelled(result.params)))

    def note(self, point: Point) -> None:
        self.hosts[slug(point.line.machine)] = point.run.host
        for result in point.results:
            listed = self.benchmarks.setdefault(result.benchmark, _Listed(point.declared[result.benchmark], result))
            if result.figure is not None and (result.version, point.run.id) > (listed.newest.version, listed.newest_id):
                listed.declaration, listed.newest, listed.newest_id = (
                    point.declared[result.benchmark],
                    result,
                    point.run.id,
                )
            self._label(point, result)

    def _cores(self, machine: str, result: Result) -> str:
        """Nothing for the first distance between cores that the machine met. Any other is a line of its own."""
        if not result.core_trip_ns:
            return ""
        met = self.trips_ns.setdefault(machine, [])
        if not any(is_same_distance(trip, result.core_trip_ns) for trip in met):
            met.append(result.core_trip_ns)
        trip_ns = next(trip for trip in met if is_same_distance(trip, result.core_trip_ns))
        return "" if trip_ns == met[0] else f"{trip_ns}ns"

    def write(self, point: Point) -> None:
        by_cores: dict[str, dict[str, list[Result]]] = {"": {}}
        for stored in point.results:
            result = published(stored, point.declared.has(stored, Tag.ANY_DISTANCE))
            by_cores.setdefault(self._cores(point.line.machine, result), {}).setdefault(result.benchmark, []).append(
                result
            )
        for cores, by_benchmark in by_cores.items():
            self._write_file(point, cores, by_benchmark.values())

    def _write_file(self, point: Point, cores: str, groups: Iterable[list[Result]]) -> None:
        line, run, revision = point.line, point.run, point.revision
        # Only what makes a line: asv starts a new one whenever any of these changes.
        params = {
            "machine": slug(line.machine),
            "device": plain(line.device),
            "driver": plain(line.driver),
            "mode": run.mode,
        }
        params |= {"cores": f"{cores} apart"} if cores else {}
        file = Results(params, {}, revision.hash, revision.date_ms, "", environment_name(line, run.mode, cores), {})
        for group in groups:
            newest = max(group, key=lambda result: (result.version, result.figure is not None))
            group = [result for result in group if result.version == newest.version]
            values = [None if one.outcome.failed else math.nan if one.figure is None else one.figure for one in group]
            samples = [shown_values(result) or None for result in group]
            outcome = BenchmarkResult(values, samples, [1 if some else None for some in samples], 0, "", None)
            labels = [[self._label(point, result) for result in group]] if newest.params else []
            name = plain(point.declared[newest.benchmark].asv_name)
            file.add_result(
                {"name": name, "version": version_of(newest), "params": labels},
                outcome,
                started_at=run.started,
                record_samples=True,
            )
        file.save(str(self.folder))

    def finish(self) -> None:
        for machine, host in self.hosts.items():
            facts = {
                "machine": machine,
                "cpu": plain(host.cpu),
                "arch": plain(host.architecture),
                "os": plain(host.kernel),
            }
            util.write_json(str(self.folder / machine / "machine.json"), facts, Machine.api_version)
        entries = {(entry := listed.entry())["name"]: entry for listed in self.benchmarks.values()}
        util.write_json(str(self.folder / "benchmarks.json"), entries, Benchmarks.api_version)


def _rebuild(records: Path, view_name: str, folder: Path, index: Index, written: dict[str, list[str]]) -> None:
    view, writer = VIEWS[view_name](), _Writer(folder, index.trips_ns)
    for point in view.points(store.read_runs(records, lambda file: index.warnings.append(str(file)))):
        writer.note(point)
        if written.get(point.revision.hash) != point.revision.names:
            if written.pop(point.revision.hash, None):  # Its cases may now lie at other distances between cores.
                for path in folder.glob(f"*/{point.revision.hash[:8]}-*.json"):
                    path.unlink()
            writer.write(point)
    writer.finish()
    index.revisions = view.revisions


def refuse_overlap(records: Path, folder: Path, complaint: str) -> None:
    """For a folder that is emptied. Records may also lie behind a link, or have been named from anywhere."""
    real = folder.resolve()
    nested = records.resolve().is_relative_to(real) or real.is_relative_to(records.resolve())
    if nested or any(store.RECORD_NAME.match(path.name) for path in store.json_files(folder)):
        raise SetupError(f"{complaint}; keep the two apart")


def synchronize(records: Path, view: str, folder: Path) -> Index:
    """Bring asv's folder up to date. When runs have only been added, only theirs are written."""
    refuse_overlap(records, folder, f'"results_dir" ({folder}) is rebuilt from the records in {records}')
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if any(folder.iterdir()) and not (folder / INDEX).exists():
            raise SetupError(
                f'"results_dir" ({folder}) holds files that clsyncbench did not write; name an empty folder'
            )
        old = Index()
        with suppress(OSError, msgspec.DecodeError):
            old = msgspec.json.decode((folder / INDEX).read_bytes(), type=Index)
        statuses = [
            (path.name, path.stat())
            for path in sorted(store.json_files(records), key=lambda path: path.name)
            if path.exists()
        ]
        new = Index(f"{__version__} {view}", [(name, status.st_size, status.st_mtime_ns) for name, status in statuses])
        if (old.made_by, old.sources) == (new.made_by, new.sources):
            return old
        store.write_whole(folder / INDEX, msgspec.json.encode(Index()))
        new.machines = sorted({entry.machine for entry in store.open_shelf(records).entries})
        is_prefix = (old.made_by, old.sources) == (new.made_by, new.sources[: len(old.sources)])
        # A second host of one name renames the first.
        only_added = view != "versions" and is_prefix and set(old.machines) <= set(new.machines)
        if only_added:
            new.trips_ns = old.trips_ns
        else:
            for machine in folder.glob("*/machine.json"):
                shutil.rmtree(machine.parent)
        _rebuild(
            records, view, folder, new, {revision.hash: revision.names for revision in old.revisions if only_added}
        )
        store.write_whole(folder / INDEX, msgspec.json.encode(new))
        return new
