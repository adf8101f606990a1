"""What the Compare page draws from. Its verdicts are made here, by the function that `compare --runs` calls."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import msgspec

from clsyncbench.model.text import slug
from clsyncbench.records.published import short
from clsyncbench.records.schema import Result
from clsyncbench.reports.archive import Snapshot, page_name
from clsyncbench.reports.gathering import Gathering, Packed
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


def cells_of(snapshot: Snapshot, case_names: Sequence[str]) -> bytes:
    return msgspec.json.encode(dict(zip(case_names, map(_cell, snapshot.results), strict=True)))


def _judged_pairs(columns: Sequence[Packed]) -> Iterable[tuple[Packed, Packed]]:
    """Each sort of pair is judged whole or not at all, the most wanted first."""
    current = [one for one in columns if one.is_current]
    by_device, builds = defaultdict[object, list[Packed]](list), defaultdict[object, list[Packed]](list)
    for one in current:
        by_device[one.bare.line.machine, one.bare.line.device].append(one)
    for one in columns:
        builds[one.bare.line].append(one)
    judged: dict[tuple[Packed, Packed], None] = {}
    for groups in (by_device.values(), [current], builds.values()):
        pairs = (pair for group in groups for pair in itertools.permutations(group, 2))
        alike = (pair for pair in pairs if pair[0].bare.run.mode == pair[1].bare.run.mode)
        if len(more := judged | dict.fromkeys(itertools.islice(alike, MAX_JUDGED_PAIRS + 1))) <= MAX_JUDGED_PAIRS:
            judged = more
    return judged


def _verdicts(old: Snapshot, new: Snapshot, names: dict[Hashable, str]) -> dict[str, Sequence[object]]:
    keys = [key for key in new.by_key if key in old.by_key]
    same_machine = old.run.is_on_the_machine_of(new.run)
    verdicts: dict[str, Sequence[object]] = {}
    for key in keys:
        before, after, (_, group) = old.by_key[key], new.by_key[key], new.origins[key]
        paired = old.origins[key] == new.origins[key] and group != 0
        one = judge_pair("", before, after, new.declared, len(keys), MIN_RATIO, paired, same_machine)
        further = figures_of(one) if one.measure not in ("", MEDIAN.name) else ""
        ratios = (ratio and short(ratio) for ratio in (one.ratio, one.low, one.high))
        verdicts[names[key]] = one.verdict, *ratios, "; ".join(filter(None, (further, explanation(one)))), paired
    return verdicts


def _renamed(cells: bytes, names: Mapping[str, str]) -> msgspec.Raw:
    """A case has one name on the page, though older records may spell it without an axis."""
    if any(theirs != ours for theirs, ours in names.items()):
        by_name = msgspec.json.decode(cells, type=dict[str, msgspec.Raw])
        cells = msgspec.json.encode({names[name]: cell for name, cell in by_name.items()})
    return msgspec.Raw(cells)


def comparison(gathering: Gathering, cells: Mapping[str, bytes]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The columns, and for each as the baseline the verdicts on the others. `cells` go by column."""
    samples = {one.case_names: one for one in gathering.packed}
    by_names = {case_names: gathering.unpacked(one).by_key for case_names, one in samples.items()}
    cases = {key: result for by_key in by_names.values() for key, result in by_key.items()}
    names = {key: result.name for key, result in cases.items()}
    spellings = {result.name: names[key] for by_key in by_names.values() for key, result in by_key.items()}
    verdicts: dict[str, dict[str, Any]] = {}
    for pair in _judged_pairs(gathering.packed):
        old, new = map(gathering.unpacked, pair)
        verdicts.setdefault(column_id(old), {})[column_id(new)] = _verdicts(old, new, names)
    newest_of_each = {(s.line.machine, s.line.device): s for s in gathering.current if s.run.mode == "default"}
    opening = [*newest_of_each.values()] if len(newest_of_each) > 1 else gathering.current
    columns = [
        {
            "id": column_id(snapshot),
            "title": snapshot.title,
            "page": page_name(snapshot.line),
            "kind": snapshot.target.device.kind,
            "machine": snapshot.line.machine,
            "mode": snapshot.run.mode,
            "hasVerdicts": column_id(snapshot) in verdicts,
            "cells": _renamed(cells[column_id(snapshot)], spellings),
        }
        for snapshot in (one.bare for one in gathering.packed)
    ]
    data = {
        "sameDistance": SAME_FACTOR,
        "opening": [column_id(snapshot) for snapshot in opening[:3]],
        "cases": {one.name: {"per": one.per, "unit": one.unit, "benchmark": one.benchmark} for one in cases.values()},
        "columns": columns,
    }
    return data, verdicts
