"""What the History page draws from."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from clsyncbench.model.declaration import Tag
from clsyncbench.records.identity import driver_family
from clsyncbench.records.published import short
from clsyncbench.records.registry import HistoryKey
from clsyncbench.reports import units
from clsyncbench.reports.archive import page_name
from clsyncbench.reports.verdicts import explanation, ratio_of
from clsyncbench.stats.distance import nearest_met
from clsyncbench.stats.intervals import interval_rank
from clsyncbench.verdicts.check import ERROR_RATE, subject_of
from clsyncbench.verdicts.history import CaseHistory, DeviceHistory, History
from clsyncbench.verdicts.judgement import MIN_RATIO, Judgement, Verdict
from clsyncbench.verdicts.timeline import MIN_HISTORY, Rules, by_distance

# The share of a case's processes that must have met a distance between cores for its history to be drawn there.
MIN_DISTANCE_SHARE = 0.3
# A step within so many runs is news.
RECENT_RUNS = 10


@dataclass(frozen=True)
class _Curve:
    """A case's runs that met one distance between cores, each with its median and 95% interval there."""

    runs: list[int] = field(default_factory=list)
    medians: list[float] = field(default_factory=list)
    lows: list[float] = field(default_factory=list)
    highs: list[float] = field(default_factory=list)
    steps: list[tuple[int, float]] = field(default_factory=list)


def _distance_for(cases: Sequence[CaseHistory]) -> float:
    """One for all versions of a driver, so that no step in a plot is the host's."""
    if cases[0].has(Tag.ANY_DISTANCE) or not any(case.own.runs for case in cases):
        return 0
    trips_ns = np.concatenate([case.own.trips_ns for case in cases])
    return nearest_met(trips_ns, MIN_DISTANCE_SHARE * len(trips_ns))


def _curve(case: CaseHistory, trip_ns: float, rules: Rules) -> _Curve:
    met = next(by_distance(case.own, case.has(Tag.ANY_DISTANCE), [trip_ns]), None) if any(case.own.values) else None
    if met is None:
        return _Curve()
    runs = [case.own.runs[place] for place in met.places]
    found = rules.median_chart(met).steps() if len(runs) > MIN_HISTORY else []
    # Where the user's own code changed, a step is not the driver's.
    steps = [
        (runs[place], math.exp(change))
        for place, change in found
        if not any(runs[place - 1] < edit <= runs[place] for edit in case.edits)
    ]
    curve = _Curve(runs, [], [], [], steps)
    for ordered, count in zip(met.rows.tolist(), met.counts, strict=True):
        cut = interval_rank(count) or 1
        curve.medians.append(short(statistics.median(ordered[:count])))
        curve.lows.append(ordered[cut - 1])
        curve.highs.append(ordered[count - cut])
    return curve


def _by_version(curves: Sequence[tuple[DeviceHistory, CaseHistory, _Curve]]) -> list[list[Any]]:
    """Over the drivers of one family on one device: each version's median, interval and runs, by the newest method."""
    newest = max((case.own.runs[-1], case.timed.version, case.timed.source) for _, case, _ in curves if case.own.runs)
    figures: dict[tuple[tuple[object, ...], str], list[list[float]]] = {}
    for device, case, curve in curves:
        if (case.timed.version, case.timed.source) == newest[1:]:
            for number, *run in zip(curve.runs, curve.medians, curve.lows, curve.highs, strict=True):
                if number >= case.restart:
                    build = device.builds[number]
                    figures.setdefault((build.order, build.version), []).append(run)
    in_order = sorted(figures, key=lambda names: names[0])
    return [
        [names[1], *map(statistics.median, zip(*figures[names], strict=True)), len(figures[names])]
        for names in in_order
    ]


def _case_data(case: CaseHistory, curve: _Curve, trip_ns: float) -> dict[str, Any]:
    failures = [(run, outcome) for run, outcome in zip(case.runs, case.outcomes, strict=True) if outcome != "ok"]
    left_out = (
        "None of its runs met the host's cores at the distance shown, or gave a value over 0." if case.own.runs else ""
    )
    if case.own.runs and not any(case.own.values):
        left_out = f"Every run that passed gave {units.amount(0, case.latest.unit)}."
    return {
        **vars(curve),
        "per": case.latest.per,
        "unit": case.latest.unit,
        "method": case.timed.version,
        "trip": round(trip_ns),
        "edits": case.edits,
        "gaps": failures if curve.runs else [],
        "reason": case.latest.cause if case.latest.figure is None else left_out,
    }


def _news(judgement: Judgement | None, curve: _Curve) -> dict[str, Any]:
    """`check`'s verdict on the newest run, or else a recent step. A higher `rank` is larger news."""
    ratio, verdict = (judgement.ratio, str(judgement.verdict)) if judgement else (None, "")
    said = [ratio_of(judgement), explanation(judgement)] if judgement else ["not in the newest run"]
    is_change = judgement and judgement.verdict in (Verdict.SLOWER, Verdict.FASTER)
    recent = [step for run, step in curve.steps if run in curve.runs[-RECENT_RUNS:]]
    if recent and not is_change:
        ratio, is_change, said = recent[-1], True, [f"a recent step to {units.ratio(recent[-1])} the time", *said]
    size = abs(math.log(ratio or 1))
    is_failure = judgement and judgement.is_regression and not ratio
    rank = 2 if is_failure else bool(is_change) + size / (1 + size)
    return {"verdict": verdict, "news": "; ".join(filter(None, said)), "rank": short(rank)}


def _changes(device: DeviceHistory) -> list[tuple[int, str]]:
    steps = ((number, build.change_from(before)) for (_, before), (number, build) in pairwise(device.builds.items()))
    return [(number, change) for number, change in steps if change]


def histories(history: History, judgements: Sequence[Judgement]) -> dict[str, dict[str, Any]]:
    """By the name of each device and driver's page."""
    families: dict[tuple[str, str, int, str], dict[HistoryKey, DeviceHistory]] = {}
    pages: dict[str, dict[str, Any]] = {}
    for key, device in history.devices.items():
        info = device.target.device
        families.setdefault((key.device, driver_family(info), info.address_bits, str(device.target.variables)), {})[
            key
        ] = device
        runs = {
            number: [history.runs[number].id, build.version, build.label, build.commit]
            for number, build in device.builds.items()
        }
        pages[page_name(key)] = {"runs": runs, "changes": _changes(device), "cases": {}}
    judged = {(one.subject, one.case): one for one in judgements}
    rules = Rules(ERROR_RATE / max(1, sum(len(device.cases) for device in history.devices.values())), MIN_RATIO)
    for devices in families.values():
        names = {key: pages[page_name(key)]["cases"] for key in devices}
        for case_key in dict.fromkeys(case_key for device in devices.values() for case_key in device.cases):
            cases = {key: device.cases[case_key] for key, device in devices.items() if case_key in device.cases}
            trip_ns = _distance_for(list(cases.values()))
            curves = {key: _curve(case, trip_ns, rules) for key, case in cases.items()}
            drawn = [(devices[key], cases[key], curve) for key, curve in curves.items() if curve.runs]
            versions = _by_version(drawn) if drawn else []
            for key, case in cases.items():
                news = _news(judged.get((subject_of(key), case.latest.name)), curves[key])
                names[key][case.latest.name] = {**_case_data(case, curves[key], trip_ns), **news, "versions": versions}
    return pages
