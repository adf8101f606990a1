"""The x axes: a revision for each run, for each driver version, or for each commit of a driver."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from clsyncbench.airspeed.naming import commit_line, plain, revision_of
from clsyncbench.drivers.variables import bracketed
from clsyncbench.records.identity import Build, driver_family
from clsyncbench.records.registry import DeviceRegistry, HistoryKey
from clsyncbench.records.schema import Declarations, Result, Run


class Revision(Struct):
    hash: str
    date_ms: int
    names: list[str]
    tag: str = ""


@dataclass(frozen=True)
class Point:
    """What goes into one of asv's result files."""

    revision: Revision
    line: HistoryKey
    run: Run
    results: Iterable[Result]
    declared: Declarations


@dataclass
class View:
    """`revisions` is whole, oldest first, once `points` has been gone through."""

    revisions: list[Revision] = field(default_factory=list)

    def points(self, runs: Iterable[Run]) -> Iterator[Point]:
        raise NotImplementedError


class ByRun(View):
    def points(self, runs: Iterable[Run]) -> Iterator[Point]:
        registry, builds = DeviceRegistry(), dict[HistoryKey, Build]()
        for run in runs:
            revision = Revision(
                revision_of(run.id), int(run.started.timestamp() * 1000), [*filter(None, (run.label, run.id))]
            )
            changes = []
            for line, target in zip(registry.keys(run), run.targets, strict=True):
                build = Build.of(run, target)
                if change := build.change_from(builds.get(line, build)):
                    changes.append(f"{line.driver} {change}")
                builds[line] = build
                yield Point(revision, line, run, target.results, run.declared)
            revision.tag = plain(", ".join(dict.fromkeys(changes)))
            self.revisions.append(revision)


class ByVersion(View):
    """Each case's newest result for each build of a driver."""

    def points(self, runs: Iterable[Run]) -> Iterator[Point]:
        registry, hashes = DeviceRegistry(), dict[tuple[HistoryKey, object], list[str]]()
        declared = Declarations()
        ordered: dict[tuple[object, ...], Revision] = {}
        newest: dict[tuple[str, HistoryKey, str], tuple[Revision, Run, dict[str, Result]]] = {}
        for run in runs:
            declared.update(run.declared)
            for line, target in zip(registry.keys(run), run.targets, strict=True):
                build, family = Build.of(run, target), driver_family(target.device)
                bits = "32" if target.device.address_bits == 32 else ""
                line = HistoryKey(line.machine, line.device, family + bits + bracketed(target.variables.items()))
                # Builds of one version follow in the order that they were met. A package is one build everywhere.
                known = hashes.setdefault((line, build.order), [])
                if (identity := build.commit or build.hash) not in known:
                    known.append(identity)
                place = 0 if target.package_version else known.index(identity)
                key = family, *build.order, place
                told = f"+{build.label or build.hash}" if place and not build.commit else ""
                tag = plain(f"{family}-{build.version}{told}")
                digest = hashlib.sha256(repr(key).encode()).hexdigest()[:12]
                revision = ordered.setdefault(key, Revision(digest, int(run.started.timestamp() * 1000), [tag], tag))
                _, _, results = newest.get((digest, line, run.mode), (None, None, {}))
                if run.complete or not results:
                    results.update((result.name, result) for result in target.results)
                    newest[digest, line, run.mode] = revision, run, results
        self.revisions = [ordered[key] for key in sorted(ordered)]
        for (_, line, _), (revision, run, results) in newest.items():
            yield Point(revision, line, run, results.values(), declared)


class ByCommit(View):
    """Each case's newest result for each commit. A revision's names are the runs behind it."""

    def points(self, runs: Iterable[Run]) -> Iterator[Point]:
        registry, declared, revisions = DeviceRegistry(), Declarations(), dict[str, Revision]()
        newest: dict[tuple[str, HistoryKey, str], tuple[Run, dict[str, Result]]] = {}
        for run in runs:
            declared.update(run.declared)
            for line, target in zip(registry.keys(run), run.targets, strict=True):
                if (commit := run.commits.get(target.spec)) and target.results:
                    revision = revisions.setdefault(commit.hash, Revision(commit.hash, commit.timestamp * 1000, []))
                    revision.names.append(run.id)
                    key = commit.hash, commit_line(line, target), run.mode
                    _, results = newest.get(key, (None, {}))
                    if run.complete or not results:
                        newest[key] = replace(run, targets=()), results | {one.name: one for one in target.results}
        self.revisions = list(revisions.values())
        for (commit_hash, line, _), (run, results) in newest.items():
            yield Point(revisions[commit_hash], line, run, results.values(), declared)


VIEWS: dict[str, type[View]] = {"runs": ByRun, "versions": ByVersion, "commits": ByCommit}
