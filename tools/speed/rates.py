"""How often the verdicts are wrong, resampled from a series of real runs of one driver."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from clsyncbench.records import store
from clsyncbench.records.schema import Result, Run
from clsyncbench.reports.console import warn
from clsyncbench.verdicts.check import Checker
from clsyncbench.verdicts.history import History
from clsyncbench.verdicts.judgement import Judgement, Verdict
from clsyncbench.verdicts.pairs import STAGES, Pairs, judge_in_stages

COMPARISONS, NIGHTS, HISTORY = 200, 500, 20
MIN_RATIO, PLANTED = 1.05, 1.10
LAUNCH = "roundtrip.launch"


def _slowed(result: Result, factor: float) -> Result:
    if result.benchmark != LAUNCH or not result.median_s:
        return result
    return replace(
        result,
        median_s=result.median_s * factor,
        medians_s=tuple(value * factor for value in result.medians_s),
    )


def _comparison(runs: Sequence[Run], factor: float, draw: random.Random) -> list[Judgement]:
    """Eighty processes in a row, dealt to the two sides as a live comparison deals them."""
    needed = 2 * max(STAGES) // 10
    first = draw.randrange(len(runs) - needed + 1)
    stretch = [{result.name: result for result in run.targets[0].results} for run in runs[first : first + needed]]
    sides = list(zip(*(draw.sample([2 * turn, 2 * turn + 1], 2) for turn in range(max(STAGES))), strict=True))

    def side(name: str, processes: Sequence[int]) -> Result:
        picks: list[tuple[Result, int]] = []
        for process in processes:
            result, index = stretch[process // 10][name], process % 10
            if not result.median_s and index == result.details.get("processes_passed", 0):
                return replace(result, details={"processes_passed": len(picks)})
            # A record drops the other processes of a case that failed in one, so a neighbouring run's stand in.
            picks.append((next((r for r in (result, *(run[name] for run in stretch)) if r.median_s), result), index))
        if not picks[0][0].median_s:
            return picks[0][0]
        medians_s = tuple(result.medians_s[index] for result, index in picks)
        trips_ns = tuple(trip for result, index in picks for trip in result.core_trips_ns[index : index + 1])
        return replace(picks[0][0], medians_s=medians_s, core_trips_ns=trips_ns)

    def measure(names: Sequence[str], count: int) -> Pairs:
        return {name: (side(name, sides[0][:count]), _slowed(side(name, sides[1][:count]), factor)) for name in names}

    return judge_in_stages("", list(stretch[0]), len(stretch[0]), MIN_RATIO, measure)


def _night(runs: Sequence[Run], factor: float, draw: random.Random) -> list[Judgement]:
    """Twenty runs of history and two more, all different, in a drawn order."""
    history = History()
    for night, run in enumerate(draw.sample(runs, HISTORY + 2)):
        target = run.targets[0]
        if night >= HISTORY:
            run = replace(run, targets=(replace(target, results=tuple(_slowed(r, factor) for r in target.results)),))
        history.add(run)
    return Checker(history, [], MIN_RATIO).judgements()


def _rates(name: str, trials: int, trial: Callable[[float], list[Judgement]]) -> Iterator[str]:
    alone = [trial(1) for _ in range(trials)]
    culprits = Counter(j.case for judgements in alone for j in judgements if j.is_regression)
    false = sum(any(j.is_regression for j in judgements) for judgements in alone)
    undecided = sum(j.verdict is Verdict.INCONCLUSIVE for judgements in alone for j in judgements) / trials
    yield f"{name}, nothing planted: red in {false} of {trials} {dict(culprits)}"
    yield f"    {undecided:.0f} cases inconclusive on average"
    planted = [
        [j.case for j in trial(PLANTED) if j.is_regression and j.case.startswith(LAUNCH)] for _ in range(trials // 2)
    ]
    yield f"{name}, launches 10% slower: caught in {sum(map(bool, planted))} of {len(planted)}"
    for case, count in sorted(Counter(case for caught in planted for case in caught).items()):
        yield f"    by {case} in {count}"


def error_rates(series: Path | None) -> Iterator[str]:
    runs = [run for run in store.read_runs(series, warn) if run.complete and run.mode == "default"] if series else []
    if len(runs) < HISTORY + 5:
        yield "not measured: --series must hold 25 or more default runs of one driver"
        return
    draw = random.Random(0)
    yield f"{len(runs)} runs of {len(runs[0].targets[0].results)} cases"
    yield from _rates("compare", COMPARISONS, lambda factor: _comparison(runs, factor, draw))
    yield from _rates("check", NIGHTS, lambda factor: _night(runs, factor, draw))
