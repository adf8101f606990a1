"""What the Compare page draws from. Its verdicts are made here, by the function that `compare --runs` calls."""

import itertools
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from clsyncbench.model.text import slug
from clsyncbench.records.published import short
from clsyncbench.records.schema import Result
from clsyncbench.reports.archive import Archive, Snapshot, in_reading_order, page_name
from clsyncbench.reports.results import median_of
from clsyncbench.reports.verdicts import explanation, figures_of
from clsyncbench.stats.distance import SAME_FACTOR
from clsyncbench.verdicts.comparison import judge_pair
from clsyncbench.verdicts.judgement import MEDIAN, MIN_RATIO

# A pair takes about 40 ms to judge, and their number grows with the square of the devices'. This allows for 16.
MAX_JUDGED_PAIRS = 240


def column_id(snapshot: Snapshot) -> str:
    return slug(snapshot.title)


def _cell(result: Result) -> dict[str, Any]:
    if result.figure is None:
        return {"text": result.cause}
    numbers = {"median": result.figure, "low": result.ci_low_s, "high": result.ci_high_s, "trip": result.core_trip_ns}
    return {
        "text": median_of(result),
        "version": result.version,
        "source": result.source,
        "note": result.note,
        **numbers,
    }


def _judged_pairs(archive: Archive) -> Iterable[tuple[Snapshot, Snapshot]]:
    """Each sort of pair is judged whole or not at all, the most wanted first."""
    builds = [list(kept.values()) for kept in archive.snapshots.values()]
    by_device: dict[tuple[str, str], list[Snapshot]] = {}
    for snapshot in (current := archive.current):
        by_device.setdefault((snapshot.line.machine, snapshot.line.device), []).append(snapshot)
    judged: dict[tuple[int, int], tuple[Snapshot, Snapshot]] = {}
    for groups in (by_device.values(), [current], builds):
        pairs = (pair for group in groups for pair in itertools.permutations(group, 2))
        alike = itertools.islice((pair for pair in pairs if pair[0].run.mode == pair[1].run.mode), MAX_JUDGED_PAIRS + 1)
        if len(more := judged | {(id(old), id(new)): (old, new) for old, new in alike}) <= MAX_JUDGED_PAIRS:
            judged = more
    return judged.values()


def _verdicts(old: Snapshot, new: Snapshot, names: dict[Hashable, str]) -> dict[str, Sequence[object]]:
    keys = [key for key in new.by_key if key in old.by_key]
    same_machine = (old.line.machine, old.run.host.cpu) == (new.line.machine, new.run.host.cpu)
    verdicts: dict[str, Sequence[object]] = {}
    for key in keys:
        before, after, (_, group) = old.by_key[key], new.by_key[key], new.origins[key]
        paired = old.origins[key] == new.origins[key] and group != 0
        one = judge_pair("", before, after, new.declared, len(keys), MIN_RATIO, paired, same_machine)
        further = figures_of(one) if one.measure not in ("", MEDIAN.name) else ""
        ratios = (ratio and short(ratio) for ratio in (one.ratio, one.low, one.high))
        verdicts[names[key]] = one.verdict, *ratios, "; ".join(filter(None, (further, explanation(one)))), paired
    return verdicts


def _snapshots_and_cases(archive: Archive) -> tuple[list[Snapshot], dict[Hashable, Result]]:
    snapshots = sorted((one for kept in archive.snapshots.values() for one in kept.values()), key=in_reading_order)
    return snapshots, {key: result for snapshot in snapshots for key, result in snapshot.by_key.items()}


def cells_of(archive: Archive, machines: Collection[str]) -> dict[str, bytes]:
    """For each column of these machines, its cells as JSON."""
    snapshots, cases = _snapshots_and_cases(archive)
    names = {key: result.name for key, result in cases.items()}
    return {
        column_id(one): msgspec.json.encode(
            {names[key]: _cell(result) for key, result in zip(one.by_key, one.results, strict=True)}
        )
        for one in snapshots
        if one.line.machine in machines
    }


def comparison(archive: Archive, cells: Mapping[str, bytes]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The columns, and for each as the baseline the verdicts on the others."""
    snapshots, cases = _snapshots_and_cases(archive)
    names = {key: result.name for key, result in cases.items()}
    verdicts: dict[str, dict[str, Any]] = {}
    for old, new in _judged_pairs(archive):
        verdicts.setdefault(column_id(old), {})[column_id(new)] = _verdicts(old, new, names)
    newest_of_each = {(s.line.machine, s.line.device): s for s in archive.current if s.run.mode == "default"}
    opening = [*newest_of_each.values()] if len(newest_of_each) > 1 else archive.current
    columns = [
        {
            "id": column_id(snapshot),
            "title": snapshot.title,
            "page": page_name(snapshot.line),
            "kind": snapshot.target.device.kind,
            "machine": snapshot.line.machine,
            "mode": snapshot.run.mode,
            "hasVerdicts": column_id(snapshot) in verdicts,
            "cells": msgspec.Raw(cells[column_id(snapshot)]),
        }
        for snapshot in snapshots
    ]
    data = {
        "sameDistance": SAME_FACTOR,
        "opening": [column_id(snapshot) for snapshot in opening[:3]],
        "cases": {one.name: {"per": one.per, "unit": one.unit, "benchmark": one.benchmark} for one in cases.values()},
        "columns": columns,
    }
    return data, verdicts
