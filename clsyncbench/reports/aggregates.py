"""The parts of device reports that sum over cases or runs. They come from the table that `load()` gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from msgspec.structs import replace

from clsyncbench.model.declaration import Tag
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.frame import frame_of
from clsyncbench.records.published import published
from clsyncbench.reports import units
from clsyncbench.reports.archive import Snapshot
from clsyncbench.reports.tables import Table
from clsyncbench.stats.distance import at_distance


@dataclass(frozen=True)
class Aggregate:
    """`spans` says for a case how far its figure has ranged over the recent runs of this build."""

    outcomes: Table
    spans: dict[str, str]


def _frame(snapshots: Sequence[Snapshot]) -> pd.DataFrame:
    """In place of the machine's name stands the snapshot's number."""
    runs = []
    for number, snapshot in enumerate(snapshots):
        for run, target in snapshot.recent:
            results = (published(one, snapshot.declared.has(one, Tag.ANY_DISTANCE)) for one in target.results)
            runs.append(replace(run, machine=str(number), targets=(replace(target, results=tuple(results)),)))
    return frame_of(runs).astype({"machine": int})


def _spans(frame: pd.DataFrame) -> pd.DataFrame:
    """Over the runs that are like the newest: by its method, and at its distance between cores."""
    frame = frame[frame["median_s"].notna()].fillna({"core_trip_ns": 0})
    newest = frame.groupby(["machine", "case"])[["method_version", "source", "core_trip_ns"]].transform("last")
    alike = at_distance(frame["core_trip_ns"], newest["core_trip_ns"].to_numpy(float))
    alike = alike & (frame["method_version"] == newest["method_version"]) & (frame["source"] == newest["source"])
    spans = frame[alike].groupby(["machine", "case"])["median_s"].agg(["size", "median", "min", "max"])
    return spans[spans["size"] > 1]


def aggregates(snapshots: Sequence[Snapshot]) -> list[Aggregate]:
    frame = _frame(snapshots)
    newest = frame.drop_duplicates(["machine", "case"], keep="last")
    families = newest["benchmark"].map(lambda name: name.partition(".")[0])
    counts = newest.groupby(["machine", families, "outcome"], sort=False).size()
    by_family: list[dict[str, dict[str, int]]] = [{} for _ in snapshots]
    for number, family, outcome, count in counts.reset_index(name="count").to_numpy().tolist():
        by_family[number].setdefault(family, {})[outcome] = count
    spans: list[dict[str, str]] = [{} for _ in snapshots]
    for number, case, runs, median_s, least_s, most_s in _spans(frame).reset_index().to_numpy().tolist():
        spans[number][case] = f"{units.duration_span(median_s, least_s, most_s)} in {runs}"
    return list(map(Aggregate, map(_outcome_table, by_family), spans))


def _outcome_table(by_family: dict[str, dict[str, int]]) -> Table:
    outcomes = [str(one) for one in Outcome if any(one in counts for counts in by_family.values())]
    rows = [[family, *(str(counts.get(one, 0)) for one in outcomes)] for family, counts in by_family.items()]
    return Table("How the cases ended", ["family", *outcomes], rows)
