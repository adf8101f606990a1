"""What the comparison and history pages draw from. It is loaded as scripts, since file:// allows no fetch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from clsyncbench.model.text import slug
from clsyncbench.records.identity import HistoryKey, driver_family, version_order
from clsyncbench.records.schema import Result
from clsyncbench.reports.archive import Archive, Snapshot, in_reading_order, page_name
from clsyncbench.reports.results import median_of, why_not
from clsyncbench.verdicts.history import CaseHistory, DeviceHistory, History
from clsyncbench.verdicts.nights import nights_of, steps_in

MIN_STEP = 1.05


def as_script(name: str, value: Any) -> bytes:
    return b"window." + name.encode() + b" = " + msgspec.json.encode(value) + b";\n"


def _cell(result: Result) -> dict[str, Any]:
    if result.median_s is None:
        return {"text": why_not(result)}
    numbers = {"median": result.median_s, "low": result.ci_low_s, "high": result.ci_high_s}
    return {"text": median_of(result), "version": result.version, **numbers}


def column_id(snapshot: Snapshot) -> str:
    return slug(snapshot.title)


def comparison(archive: Archive) -> dict[str, Any]:
    snapshots = sorted(
        (snapshot for kept in archive.snapshots.values() for snapshot in kept.values()), key=in_reading_order
    )
    newest_of_each = {(s.line.machine, s.line.device): s for s in archive.current if s.run.mode == "default"}
    opening = [*newest_of_each.values()] if len(newest_of_each) > 1 else archive.current
    return {
        "opening": [column_id(snapshot) for snapshot in opening[:3]],
        "cases": {result.name: result.per for snapshot in snapshots for result in snapshot.results},
        "columns": [
            {
                "id": column_id(snapshot),
                "title": snapshot.title,
                "kind": snapshot.target.device.kind,
                "mode": snapshot.run.mode,
                "cells": {result.name: _cell(result) for result in snapshot.results},
            }
            for snapshot in snapshots
        ],
    }


def _version_table(tracks: Sequence[DeviceHistory]) -> dict[str, list[list[Any]]]:
    """For each case, over the drivers of one family on one device: each version's median, interval and runs."""
    versions = sorted(
        {build.version: version_order(build.reported) for track in tracks for build in track.builds.values()}.items(),
        key=lambda entry: (entry[1], version_order(entry[0])),
    )
    places = {version: place for place, (version, _) in enumerate(versions)}
    names = list(dict.fromkeys(name for track in tracks for name in track.series))
    parts = []
    for track in tracks:
        place_of_run = np.zeros(max(track.builds) + 1, int)
        place_of_run[list(track.builds)] = [places[build.version] for build in track.builds.values()]
        for name, series in track.series.items():
            newest_method = max(other.series[name].latest.version for other in tracks if name in other.series)
            if series.latest.version == newest_method:
                runs = np.array(series.timed_runs, int)
                where = np.full(len(runs), names.index(name)), place_of_run[runs]
                parts.append(np.column_stack([*where, series.run_medians_s, series.lows_s, series.highs_s]))
    frame = pd.DataFrame(np.concatenate(parts) if parts else None, columns=["case", "version", "median", "low", "high"])
    by_version = frame.groupby(["case", "version"])
    summary = by_version.median().assign(runs=by_version.size()).reset_index()
    table: dict[str, list[list[Any]]] = {}
    for case, version, *figures in summary.to_numpy().tolist():
        table.setdefault(names[int(case)], []).append([versions[int(version)][0], *figures])
    return table


def _series(series: CaseHistory) -> dict[str, Any]:
    failures = [(run, outcome) for run, outcome in zip(series.runs, series.outcomes, strict=True) if outcome != "ok"]
    return {
        "per": series.latest.per,
        "method": series.latest.version,
        "runs": series.timed_runs.tolist(),
        "medians": series.run_medians_s.tolist(),
        "lows": series.lows_s.tolist(),
        "highs": series.highs_s.tolist(),
        "steps": steps_in(nights_of(series), MIN_STEP) if series.timed_runs else [],
        "gaps": failures if series.timed_runs else [],
        "reason": "" if series.latest.median_s else why_not(series.latest),
    }


def _changes(track: DeviceHistory) -> list[tuple[int, str]]:
    steps = ((number, build.change_from(before)) for (_, before), (number, build) in pairwise(track.builds.items()))
    return [(number, change) for number, change in steps if change]


def histories(history: History) -> dict[str, dict[str, Any]]:
    """By the name of each device and driver's page."""
    families: dict[tuple[str, str, int], dict[HistoryKey, DeviceHistory]] = {}
    for line, track in history.tracks.items():
        info = track.target.device
        families.setdefault((line.device, driver_family(info), info.address_bits), {})[line] = track
    pages = {}
    for tracks in families.values():
        versions = _version_table(list(tracks.values()))
        for line, track in tracks.items():
            pages[page_name(line)] = {
                "runs": {number: [history.runs[number].id, build.version] for number, build in track.builds.items()},
                "changes": _changes(track),
                "cases": {
                    name: {**_series(series), "versions": versions.get(name, [])}
                    for name, series in track.series.items()
                },
            }
    return pages
