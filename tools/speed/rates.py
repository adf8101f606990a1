"""How often the verdicts are wrong: on a series of real runs in their true order, and with a slowdown planted live."""

import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from clsyncbench.records import store
from clsyncbench.records.schema import Result, Run
from clsyncbench.reports.console import warn
from clsyncbench.verdicts.check import Checker
from clsyncbench.verdicts.history import History
from clsyncbench.verdicts.judgement import Judgement, Verdict
from clsyncbench.workflows import compare, requests
from clsyncbench.workflows.check import check
from tools.faults import build_faulty, library_of

WEEK = 7
LAUNCH, FINISH, EVENT = "roundtrip.launch", "roundtrip.launch(wait=finish)", "roundtrip.launch(wait=event)"
# A delay after the wait gives Intel's threads time to settle, so these percentages show as about 3.
PLANTED_FOR_3 = ((EVENT, "SLOW_EVENT", 4), (FINISH, "SLOW_FINISH", 3))
QUIET = (lambda _message: None, lambda title, steps: lambda: None)


def _slowed(run: Run, case: str, factor: float) -> Run:
    def slowed(result: Result) -> Result:
        if result.name != case or not result.median_s:
            return result
        return replace(
            result, median_s=result.median_s * factor, medians_s=tuple(factor * one for one in result.medians_s)
        )

    targets = (
        one if one.spec == run.reference else replace(one, results=tuple(map(slowed, one.results)))
        for one in run.targets
    )
    return replace(run, targets=tuple(targets))


def _judged(runs: Sequence[Run]) -> list[Judgement]:
    history = History()
    for run in runs:
        history.add(run)
    return [one for one in Checker(history).judgements() if not one.control]


def _share_same(judgements: Sequence[Judgement]) -> float:
    timed = [one for one in judgements if one.ratio or one.verdict is Verdict.INCONCLUSIVE]
    return sum(one.verdict is Verdict.SAME for one in timed) / len(timed)


def _nights(name: str, windows: Sequence[Sequence[Run]], factor: float) -> Iterator[str]:
    nights = [_judged(window) for window in windows]
    culprits = Counter(f"{one.case} {one.measure}" for night in nights for one in night if one.is_regression)
    same = statistics.mean(map(_share_same, nights))
    yield (
        f"{name}: red in "
        f"{sum(any(one.is_regression for one in night) for night in nights)} of {len(nights)}; {same:.0%} same"
    )
    yield f"    red: {dict(culprits)}"
    caught = Counter[str]()
    for window in windows:
        for result in (result for result in window[-1].targets[0].results if result.benchmark == LAUNCH):
            night = _judged([*window[:-1], _slowed(window[-1], result.name, factor)])
            caught[str(result.params["wait"])] += any(one.is_regression and one.case == result.name for one in night)
    yield (
        f"    one launch case {factor - 1:.0%} slower in the record, with no "
        f"confirming sets: caught {dict(caught)} of {len(windows)}"
    )


def _alone(run: Run, side: int) -> Run:
    return replace(run, targets=(replace(run.targets[side], group=0),), reference="")


def series_rates(series: Path | None) -> Iterator[str]:
    """Each night is judged against the runs just before it. Nothing is shuffled, so correlation stays in."""
    by_machine: dict[str, list[Run]] = {}
    for run in store.read_runs(series, warn) if series else ():
        if run.complete and run.mode == "default":
            by_machine.setdefault(run.machine, []).append(run)

    def windows(earlier: int) -> list[list[Run]]:
        return [runs[end - earlier : end + 1] for runs in by_machine.values() for end in range(earlier, len(runs))]

    if not windows(3):
        yield "not measured: --series must hold four default runs of one machine, or more"
        return
    for earlier in (earlier for earlier in (1, 3, WEEK) if windows(earlier)):
        sides = range(len(windows(earlier)[0][0].targets))
        alone = [[_alone(run, side) for run in window] for side in sides for window in windows(earlier)]
        yield from _nights(f"no reference, {earlier} earlier runs", alone, 1.2)
        if paired := [window for window in windows(earlier) if window[0].reference]:
            yield from _nights(f"with a reference, {earlier} earlier runs", paired, 1.1)


def compare_rates(driver: str, tries: int) -> Iterator[str]:
    """Both sides are the real driver behind the same wrapper, so that only the planted delay differs."""
    with tempfile.TemporaryDirectory() as scratch:
        for case, fault, planted in PLANTED_FOR_3:
            sound, slow = (
                build_faulty(Path(scratch, f"{fault}{percent}.so"), fault, REAL=library_of(driver), PERCENT=percent)
                for percent in (0, planted)
            )
            request = compare.CompareRequest(sides=[str(sound), str(slow)], patterns=[case], least_effect=1)
            for _ in range(tries):
                started = time.monotonic()
                (one,) = compare.compare(request, *QUIET).judgements
                yield (
                    f"{case}, {planted}% planted: {one.verdict} {one.ratio:.3f} in {time.monotonic() - started:.0f} s"
                )


def self_comparison(driver: str, tries: int) -> Iterator[str]:
    for _ in range(tries):
        started = time.monotonic()
        timed = [
            one for one in compare.compare(compare.CompareRequest(sides=[driver] * 2), *QUIET).judgements if one.ratio
        ]
        others = [f"{one.case} {one.verdict} {one.measure}" for one in timed if one.verdict is not Verdict.SAME]
        yield (
            f"{len(timed) - len(others)} of {len(timed)} same in "
            f"{time.monotonic() - started:.0f} s; the others: {others}"
        )


def check_rates(driver: str, tries: int, has_reference: bool) -> Iterator[str]:
    """Live nights of the whole suite. Before each, the launch cases get a first night with a slower clFinish."""
    reference, percent, earlier = (driver, 10, 2) if has_reference else (None, 20, WEEK)
    reds, caught, shares = 0, 0, []
    with tempfile.TemporaryDirectory() as scratch:
        library, results = Path(scratch, "nightly.so"), Path(scratch, "results")

        def night(planted: int, patterns: list[str]) -> tuple[list[Judgement], Path]:
            build_faulty(library, "SLOW_FINISH", REAL=library_of(driver), PERCENT=planted)
            request = requests.RunRequest(
                drivers=[f"nightly={library}"],
                reference=reference,
                patterns=patterns,
                results=results,
                machine="made-up",
            )
            _, path = requests.run(request, *QUIET)
            return [one for one in check(results, "made-up").judgements if not one.control], path

        for _ in range(earlier):
            night(0, [])
        for number in range(1, tries + 1):
            planted, path = night(percent, [r"launch\("])
            path.unlink()
            finish, started = next(one for one in planted if one.case == FINISH), time.monotonic()
            judgements, _ = night(0, [])
            red = [f"{one.case} {one.verdict} {one.measure}" for one in judgements if one.is_regression]
            reds, caught = reds + bool(red), caught + finish.is_regression
            shares.append(_share_same(judgements))
            yield (
                f"night {earlier + number}, {time.monotonic() - started:.0f} s: {shares[-1]:.0%} same, red: {red}; "
                f"{percent}% planted: {finish.verdict} {finish.ratio or 0:.2f}"
            )
    yield f"of {tries} nights, {reds} falsely red and {caught} caught; {statistics.mean(shares):.0%} same"
