"""What the front page says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from clsyncbench.records.schema import is_noisy
from clsyncbench.records.store import Unreadable
from clsyncbench.reports.archive import Snapshot
from clsyncbench.reports.charts import Chart, Point, Series
from clsyncbench.reports.headlines import Figure, Headline, fastest_signal
from clsyncbench.reports.results import cores_moved
from clsyncbench.reports.tables import Table
from clsyncbench.reports.verdicts import as_findings, explanation, headline, ratio_of
from clsyncbench.verdicts.history import History
from clsyncbench.verdicts.judgement import Judgement

FAMILY_TITLES = {"roundtrip": "Launches", "pingpong": "Ping-pong", "pipes": "Pipes", "pointers": "64-bit indices"}
# A machine, a device, a driver, its version, and when.
Measuring = tuple[str, str, str, str, datetime]


@dataclass(frozen=True)
class Row:
    """`figures` begin with the fastest signal. `marks` say why they are not like the others', and `best` which win."""

    snapshot: Snapshot
    figures: list[Figure]
    marks: list[str]
    best: set[int]

    def competes(self, column: int, methods: dict[str, int]) -> bool:
        result, snapshot = self.figures[column].result, self.snapshot
        is_whole = snapshot.run.mode == "default" and snapshot.target.device.kind != "simulator"
        return bool(is_whole and result and result.version == methods[result.benchmark])


def _mark_the_best(rows: Sequence[Row], headlines: Sequence[Headline], methods: dict[str, int]) -> None:
    """With each whose interval reaches the best one's."""
    for column, is_rate in enumerate([False, *(one.higher_is_better for one in headlines)]):
        if len(rivals := [row for row in rows if row.competes(column, methods)]) < 2:
            continue
        best = (max if is_rate else min)((row.figures[column] for row in rivals), key=lambda figure: figure.value or 0)
        for row in rivals:
            ends = [(one.low or one.value or 0, one.high or one.value or 0) for one in (best, row.figures[column])]
            if max(low for low, _ in ends) <= min(high for _, high in ends):
                row.best.add(column)


def headline_rows(snapshots: Sequence[Snapshot], headlines: Sequence[Headline]) -> list[Row]:
    methods = dict(sorted({(result.benchmark, result.version) for one in snapshots for result in one.results}))
    rows = []
    for snapshot in snapshots:
        results = snapshot.results
        figures = [fastest_signal(results, snapshot.declared), *(one.figure(results) for one in headlines)]
        shown = [figure.result for figure in figures if figure.result]
        applying = {
            "noisy host": is_noisy(snapshot.run, snapshot.target),
            "unsteady cores": cores_moved(snapshot.target),
            "partial run": not snapshot.run.complete,
            "older method": any(result.version != methods[result.benchmark] for result in shown),
            "32-bit process": snapshot.target.device.address_bits == 32,
        }
        rows.append(Row(snapshot, figures, [mark for mark, applies in applying.items() if applies], set()))
    _mark_the_best(rows, headlines, methods)
    return rows


def _family_chart(family: str, columns: dict[int, Headline], rows: Sequence[Row]) -> Chart:
    first = next(iter(columns.values()))
    is_worst_case = first.axis.unit == "ratio"
    best = max if first.higher_is_better or is_worst_case else min

    def best_of(row: Row) -> Figure:
        figures = [row.figures[column] for column in columns if row.figures[column].value]
        return best(figures, key=lambda figure: figure.value or 0)

    drawn = [row for row in rows if any(row.figures[column].value for column in columns)]
    drawn.sort(key=lambda row: best_of(row).value or 0, reverse=first.higher_is_better)
    chart = Chart(f"{family}-{min(columns)}", FAMILY_TITLES.get(family, family), "No device gave a figure.", first.axis)
    chart.rows, chart.caption = [row.snapshot.title for row in drawn], f"{first.meaning}. Bars are 95% intervals."
    for column, one in columns.items():
        figures = [(place, row.figures[column]) for place, row in enumerate(drawn)]
        points = [Point(f.value, place, f.low, f.high, f"{f.text} ({f.small})") for place, f in figures if f.value]
        chart.series += [Series(one.title, points)] if points else []
    if drawn:
        ends = dict.fromkeys(
            f"{best_of(row).text.removeprefix('up to ')} ({row.snapshot.title})" for row in (drawn[0], drawn[-1])
        )
        span = f"{'from ' if len(ends) > 1 else ''}{' to '.join(ends)}"
        chart.result = f"At {'worst' if is_worst_case else 'best'}, {span}."
    if is_worst_case:
        chart.caption += " A --full run has more cases, and so may find a worse one."
    return chart


def family_charts(rows: Sequence[Row], headlines: Sequence[Headline]) -> list[Chart]:
    groups: dict[tuple[str, str], dict[int, Headline]] = {}
    for column, one in enumerate(headlines, 1):
        groups.setdefault((one.family, one.axis.label), {})[column] = one
    return [_family_chart(family, columns, rows) for (family, _), columns in groups.items()]


@dataclass(frozen=True)
class MachineVerdict:
    headline: str
    regressions: list[Judgement]

    @classmethod
    def of(cls, judgements: Sequence[Judgement]) -> "MachineVerdict":
        found = (one for one in as_findings(judgements) if one.is_regression)
        return cls(headline(judgements), sorted(found, key=lambda one: one.badness))


def regression_table(by_machine: Mapping[str, MachineVerdict]) -> Table:
    rows, sentences = [], []
    for machine, verdict in sorted(by_machine.items()):
        rows += [
            [j.case or "as a whole", f"{j.subject} on {machine}", f"{j.verdict} {ratio_of(j)}", explanation(j)]
            for j in verdict.regressions
        ]
        sentences.append(f"{machine}: {verdict.headline}")
    return Table(
        "Current regressions", ["case", "device and driver", "verdict", "details"] if rows else [], rows, sentences
    )


def measurings_of(history: History) -> list[Measuring]:
    return [
        (line.machine, line.device, line.driver, build.version, history.runs[number].started)
        for line, device in history.devices.items()
        for number, build in device.builds.items()
    ]


def measured_table(measurings: Sequence[Measuring], unreadable: Sequence[Unreadable]) -> Table:
    frame = pd.DataFrame(measurings, columns=["machine", "device", "driver", "version", "started"])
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
    left_out = [f"{file.path.name} is left out: {file.reason}" for file in unreadable]
    headers = ["machine", "device", "driver", "newest version", "runs", "first", "newest (UTC)"]
    return Table("What was measured when", headers, rows, left_out)
