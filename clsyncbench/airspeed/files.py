"""Derive asv's result files from the records. They hold nothing of their own, and can be deleted."""

import math
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from asv import util
from asv.benchmarks import Benchmarks
from asv.machine import Machine
from asv.results import Results
from asv.runner import BenchmarkResult
from filelock import FileLock

from clsyncbench import __version__, catalogue
from clsyncbench.airspeed.naming import environment_name, plain
from clsyncbench.airspeed.views import VIEWS, Point, Revision
from clsyncbench.model.names import asv_benchmark_name, labelled
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.records import store
from clsyncbench.records.schema import Result

# Not .json, which asv would take for a result.
INDEX = "clsyncbench.index"


class Index(msgspec.Struct):
    made_by: str = ""
    sources: list[tuple[str, int, int]] = []
    revisions: list[Revision] = []
    warnings: list[str] = []


def _write_point(point: Point, folder: Path) -> None:
    line, run = point.line, point.run
    # Only what makes a line: asv starts a new one whenever any of these changes.
    params = {
        "machine": slug(line.machine),
        "device": plain(line.device),
        "driver": plain(line.driver),
        "mode": run.mode,
    }
    file = Results(params, {}, point.revision.hash, point.revision.date_ms, "", environment_name(line, run.mode), {})
    by_benchmark: dict[str, list[Result]] = {}
    for result in point.results:
        by_benchmark.setdefault(result.benchmark, []).append(result)
    for name, group in by_benchmark.items():
        version = max(result.version for result in group)
        group = [result for result in group if result.version == version]
        values = [None if result.outcome.failed else result.median_s or math.nan for result in group]
        samples = [list(result.medians_s) or None for result in group]
        outcome = BenchmarkResult(values, samples, [1 if some else None for some in samples], 0, "", None)
        labels = [[plain(labelled(result.params)) for result in group]] if group[0].params else []
        benchmark = {"name": plain(asv_benchmark_name(name)), "version": str(version), "params": labels}
        file.add_result(benchmark, outcome, started_at=run.started, record_samples=True)
    file.save(str(folder))


def _benchmark_list(seen: dict[str, tuple[int, dict[str, None]]]) -> dict[str, Any]:
    descriptions = {benchmark.name: benchmark.description for benchmark in catalogue.benchmarks()}
    return {
        plain(asv_benchmark_name(name)): {
            "name": plain(asv_benchmark_name(name)),
            "pretty_name": plain(name),
            "code": descriptions.get(name, ""),
            "type": "track",
            "unit": "seconds",
            "version": str(version),
            "params": [list(labels)] if any(labels) else [],
            "param_names": ["case"] if any(labels) else [],
        }
        for name, (version, labels) in seen.items()
    }


def _rebuild(records: Path, view_name: str, folder: Path, index: Index, written: set[str]) -> None:
    view, seen, machines = VIEWS[view_name](), dict[str, tuple[int, dict[str, None]]](), {}
    names: set[tuple[str, int]] = set()
    for point in view.points(store.read_runs(records, lambda file: index.warnings.append(str(file)))):
        machines[slug(point.line.machine)] = point.run.host
        for result in point.results:
            if (result.name, result.version) not in names:
                names.add((result.name, result.version))
                version, labels = seen.get(result.benchmark, (0, {}))
                seen[result.benchmark] = (
                    max(version, result.version),
                    {**labels, plain(labelled(result.params)): None},
                )
        if point.revision.hash not in written:
            _write_point(point, folder)
    for machine, host in machines.items():
        facts = {
            "machine": machine,
            "cpu": plain(host.cpu),
            "arch": plain(host.architecture),
            "os": plain(host.kernel),
        }
        util.write_json(str(folder / machine / "machine.json"), facts, Machine.api_version)
    util.write_json(str(folder / "benchmarks.json"), _benchmark_list(seen), Benchmarks.api_version)
    index.revisions = view.revisions


def synchronize(records: Path, view: str, folder: Path) -> Index:
    """Bring asv's folder up to date. When runs have only been added, only theirs are written."""
    if records.resolve().is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(records.resolve()):
        raise SetupError(
            f'"results_dir" ({folder}) is rebuilt from the records in "repo" ({records}); keep the two apart'
        )
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if any(folder.iterdir()) and not (folder / INDEX).exists():
            raise SetupError(
                f'"results_dir" ({folder}) holds files that clsyncbench did not write; name an empty folder'
            )
        old = Index()
        with suppress(OSError, msgspec.DecodeError):
            old = msgspec.json.decode((folder / INDEX).read_bytes(), type=Index)
        statuses = [(path.name, path.lstat()) for path in store.record_files(records)]
        new = Index(f"{__version__} {view}", [(name, status.st_size, status.st_mtime_ns) for name, status in statuses])
        if (old.made_by, old.sources) == (new.made_by, new.sources):
            return old
        store.write_whole(folder / INDEX, msgspec.json.encode(Index()))
        only_added = view == "runs" and (old.made_by, old.sources) == (
            new.made_by,
            new.sources[: len(old.sources)],
        )
        if not only_added:
            for machine in folder.glob("*/machine.json"):
                shutil.rmtree(machine.parent)
        _rebuild(records, view, folder, new, {revision.hash for revision in old.revisions if only_added})
        store.write_whole(folder / INDEX, msgspec.json.encode(new))
        return new
