"""What the front page says."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from clsyncbench.model.declaration import Declaration, meets
from clsyncbench.records.schema import Result, is_noisy
from clsyncbench.reports import units
from clsyncbench.reports.archive import Archive, Snapshot
from clsyncbench.reports.results import baseline_ratio, bytes_of, cores_moved, interval_of, median_of
from clsyncbench.reports.signals import choose
from clsyncbench.reports.tables import Table
from clsyncbench.reports.verdicts import explanation, headline, ratio_of


@dataclass(frozen=True)
class Headline:
    title: str
    benchmark: str
    condition: str

    def result_in(self, snapshot: Snapshot) -> Result | None:
        return next(
            (one for one in snapshot.results if one.benchmark == self.benchmark and meets(one.params, self.condition)),
            None,
        )


def headlines_of(declarations: Iterable[Declaration]) -> list[Headline]:
    return [Headline(title, one.name, condition) for one in declarations for condition, title in one.headlines.items()]


@dataclass(frozen=True)
class Figure:
    text: str
    small: str = ""


def _at_distance(result: Result, small: str) -> str:
    return f"{small}; cores {result.core_trip_ns} ns apart" if result.core_trip_ns else small


def _figure(snapshot: Snapshot, result: Result | None) -> Figure:
    if result is None:
        return Figure("", "not measured")
    if result.figure is None:
        return Figure("", result.cause.replace("unsupported: the driver does not advertise", "has no")[:120])
    declaration, low_s, high_s = snapshot.declared[result.benchmark], result.ci_low_s, result.ci_high_s
    if not declaration.baseline.items() <= result.params.items():
        ratio, _, interval = (
            baseline_ratio(result).partition(" ") if "ratio" in result.details else ("", "", "no baseline")
        )
        return Figure(ratio, interval.strip("()"))
    if result.median_s and bytes_of(result, declaration):
        digits = units.digits_for(result.median_s, low_s, high_s)
        rate, *span = (units.rate(1 / time_s, "", digits) for time_s in (result.median_s, high_s, low_s) if time_s)
        return Figure(rate, _at_distance(result, " to ".join(span) or interval_of(result)))
    return Figure(median_of(result), _at_distance(result, interval_of(result)))


def headline_figures(snapshot: Snapshot, headlines: list[Headline]) -> list[Figure]:
    """The fastest signal, and then each of the headlines."""
    fastest = Figure("", "none measured")
    if choice := choose(snapshot.results, snapshot.declared):
        best = choice.fastest
        how = (
            f"{_at_distance(best, interval_of(best))}; "
            f"{best.benchmark.partition('.')[2]}, {next(iter(best.params.values()), '')}"
        )
        fastest = Figure(median_of(best), how + ("" if best.guaranteed else "; not guaranteed"))
    return [fastest, *(_figure(snapshot, one.result_in(snapshot)) for one in headlines)]


def newest_methods(snapshots: list[Snapshot]) -> dict[str, int]:
    return dict(sorted({(result.benchmark, result.version) for snapshot in snapshots for result in snapshot.results}))


def marks(snapshot: Snapshot, headlines: list[Headline], methods: dict[str, int]) -> list[str]:
    """Why a row's figures are not like the others'."""
    shown = filter(None, (one.result_in(snapshot) for one in headlines))
    applying = {
        "noisy host": is_noisy(snapshot.run, snapshot.target),
        "cores moved": cores_moved(snapshot.target),
        "partial run": not snapshot.run.complete,
        "older method version": any(result.version != methods[result.benchmark] for result in shown),
    }
    return [mark for mark, applies in applying.items() if applies]


def regression_table(archive: Archive) -> Table:
    rows, sentences = [], []
    for machine, records in sorted(archive.machines.items()):
        judgements = records.judgements()
        found = sorted((one for one in judgements if one.is_regression), key=lambda judgement: judgement.badness)
        rows += [
            [machine, j.subject, j.case or "as a whole", f"{j.verdict} {ratio_of(j)}", explanation(j)] for j in found
        ]
        sentences.append(f"{machine}: {headline(judgements)}")
    headers = ["machine", "device and driver", "case", "verdict", "details"]
    return Table("Current regressions", headers if rows else [], rows, sentences)


def measured_table(archive: Archive) -> Table:
    frame = pd.DataFrame(
        [
            (line.machine, line.device, line.driver, build.version, records.history.runs[number].started)
            for records in archive.machines.values()
            for line, device in records.history.devices.items()
            for number, build in device.builds.items()
        ],
        columns=["machine", "device", "driver", "version", "started"],
    )
    lines = frame.groupby(["machine", "device", "driver"]).agg(
        runs=("started", "size"),
        first=("started", "first"),
        last=("started", "last"),
        version=("version", "last"),
    )
    rows = [
        [machine, device, driver, version, str(runs), f"{first:%Y-%m-%d}", f"{last:%Y-%m-%d %H:%M}"]
        for machine, device, driver, runs, first, last, version in lines.reset_index().to_numpy().tolist()
    ]
    left_out = [f"{file.path.name} is left out: {file.reason}" for file in archive.shelf.unreadable]
    headers = ["machine", "device", "driver", "newest version", "runs", "first", "newest (UTC)"]
    return Table("What was measured when", headers, rows, left_out)
