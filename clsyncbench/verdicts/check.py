"""Judge a machine's newest results against its history."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from msgspec.structs import replace

from clsyncbench.model.capabilities import in_words
from clsyncbench.model.declaration import Tag
from clsyncbench.model.names import matches
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.published import published
from clsyncbench.records.registry import HistoryKey
from clsyncbench.records.schema import Acceptance, Result, Run
from clsyncbench.stats.historical import Levels
from clsyncbench.verdicts.circumstances import Circumstances, what_else_changed
from clsyncbench.verdicts.history import CaseHistory, DeviceHistory, History
from clsyncbench.verdicts.judgement import FURTHER_MEASURES, MEDIAN, MIN_RATIO, Judgement, Verdict
from clsyncbench.verdicts.outcomes import judge_outcome, may_be_bad_luck
from clsyncbench.verdicts.timeline import (
    MIN_HISTORY,
    PAIRED_PRIOR,
    Rules,
    Timeline,
    Trend,
    further_figures,
    judge_newest,
)

# The chance of any false red in one night, were noise normal. Real noise has longer tails, and the target is 1 in 100.
ERROR_RATE = 0.005
NO_EARLIER_RUN = "too little history to judge its timing: this is its first default run"
SHORT_HISTORY = f"too little history to rule a small change out: that takes {MIN_HISTORY} earlier runs, or a reference"


def subject_of(key: HistoryKey) -> str:
    return f"{key.device} with {key.driver}"


def _is_all_unsupported(run: Run) -> bool:
    return all(result.outcome is Outcome.UNSUPPORTED for target in run.targets for result in target.results)


@dataclass(frozen=True)
class Checker:
    """With `now`, the newest run of the machine's regular job may be `max_age` old at most."""

    history: History
    acceptances: Sequence[Acceptance] = ()
    min_ratio: float = MIN_RATIO
    max_age: timedelta | None = None
    now: datetime | None = None

    def _accepted(self, key: HistoryKey, case: CaseHistory | None = None) -> int:
        """The number of the last accepted run that covers it, or -1. Only an `accept` without -b covers a device."""
        names = case.declaration.case_names(case.latest.params) if case else ()
        covering = (
            one.accepts
            for one in self.acceptances
            if key.driver in (one.drivers or [key.driver])
            and key.device in (one.devices or [key.device])
            and (not one.patterns or any(matches(pattern, *names) for pattern in one.patterns))
        )
        return max(map(self.history.number_of, covering), default=-1)

    def _circumstances(self, device: DeviceHistory, number: int) -> Circumstances:
        return self.history.runs[number].host, self.history.runs[number].clsyncbench, device.packages[number]

    def _since(self, judgement: Judgement, device: DeviceHistory, runs: Sequence[int], number: int) -> Judgement:
        """Name the run where it began, and all that differed from the one of `runs` before."""
        build, began = device.builds[number], f"run {self.history.runs[number].id}"
        if not (place := bisect.bisect_left(runs, number)):
            return replace(judgement, since=f"{began}, driver {build.version} (its first run)")
        change = build.change_from(device.builds[runs[place - 1]]) or f"{build.version} (unchanged)"
        builds = (device.builds[runs[place - 1]].version, build.version)
        others = what_else_changed(self._circumstances(device, runs[place - 1]), self._circumstances(device, number))
        return replace(judgement, since=f"{began}, driver {change}", builds=builds).saying(others)

    def _whole_run(self) -> Iterator[Judgement]:
        history, newest = self.history, self.history.newest
        broken = Judgement(f"Run {newest.id}", "", Verdict.BROKEN)
        if not newest.complete:
            yield broken.saying("it is partial: it was interrupted, or is still going")
        elif not newest.targets:
            yield broken.saying("it measured no device")
        elif history.job and history.job.number == len(history.runs) - 1 and _is_all_unsupported(newest):
            yield broken.saying("none of its cases could run")
        job = history.runs[history.job.number if history.job else -1]
        if self.max_age and self.now and (age := self.now - job.started) > self.max_age:
            stale = replace(broken, subject=f"Run {job.id}").saying(
                f"it is {age / timedelta(hours=1):.1f} hours old, past --max-age"
            )
            yield (
                stale
                if job.id == newest.id
                else stale.saying(
                    "later runs were quick or measured only a part of it; if that is "
                    "the job now, `clsyncbench accept` says so"
                )
            )
        for problem in history.problems:
            accepted = self._accepted(HistoryKey("", "", problem.driver))
            if accepted < 0 or not all(problem.driver in mark.failed_drivers for mark in history.runs[accepted:]):
                yield Judgement(
                    f"Driver {problem.driver}", "", Verdict.MISSING, reason=problem.reason, log=problem.build_log or ""
                )

    def _outcome(self, base: Judgement, device: DeviceHistory, case: CaseHistory, accepted: int) -> Judgement | None:
        last, result = len(case.runs) - 1, case.latest
        if case.default and case.default[1].outcome is not Outcome.OK and not result.outcome.failed:
            last, result = case.default  # One short process proves nothing about what ten have found.
        if result.outcome is Outcome.OK:
            return None
        start = bisect.bisect_right(case.runs, accepted) - 1
        began = last
        while (
            began > max(start, 0)
            and case.outcomes[began - 1] is not Outcome.OK
            and case.outcomes[began - 1].failed == result.outcome.failed
        ):
            began -= 1
        if start >= last or (start >= began and case.outcomes[start] is result.outcome):
            judgement = judge_outcome(base, result.outcome, result)
            return judgement and (judgement.saying("accepted") if result.outcome.failed else judgement)
        was_ok = Outcome.OK in case.outcomes[max(start, 0) : last]
        # A failure that became `unsupported` is no repair. Only `ok`, or `accept`, ends it.
        had_failed = (
            any(outcome.failed for outcome in case.outcomes[start + 1 : last]) and not case.previous.known_fault
        )
        judgement = judge_outcome(base, Outcome.OK if was_ok else None, result)
        assert judgement is not None
        if (
            judgement.verdict is Verdict.LOST
            and not result.guaranteed
            and self._may_be_crowded_out(device, case, began, last)
        ):
            return replace(judgement, verdict=Verdict.UNJUDGED).saying("red if it lasts for two runs on a quiet host")
        if judgement.verdict is Verdict.UNJUDGED and had_failed and result.guaranteed:
            judgement = replace(judgement, verdict=Verdict.LOST).saying("it was advertised before, and failed")
        return self._since(judgement, device, case.runs, case.runs[began]) if judgement.is_regression else judgement

    @staticmethod
    def _may_be_crowded_out(device: DeviceHistory, case: CaseHistory, began: int, last: int) -> bool:
        """What OpenCL does not promise often depends on the scheduler."""
        quiet = [number for number in case.runs[began : last + 1] if number not in device.noisy_runs]
        return len(quiet) < 2 or (len(quiet) == 2 and may_be_bad_luck(case.previous))

    def _trend(
        self, base: Judgement, device: DeviceHistory, case: CaseHistory, start: int, cases: int
    ) -> tuple[Trend, Timeline]:
        """By its ratio to the reference where it has had one for two runs, and otherwise by its own times."""
        any_distance, rules = case.has(Tag.ANY_DISTANCE), Rules(ERROR_RATE / cases, self.min_ratio)
        own, paired = case.own, case.paired
        if len(paired.runs) < 2 or paired.runs[-1] != own.runs[-1] or paired.runs[-1] <= start:
            return judge_newest(base, own, start, rules, any_distance), own
        # A slowdown that was there before this reference came is inside the ratio's baseline.
        if paired.runs[0] > max(start, own.runs[0]):
            unpaired = judge_newest(base, own, start, rules, any_distance)
            if unpaired.judgement.verdict is Verdict.SLOWER and unpaired.since <= paired.runs[0]:
                return unpaired, own
        trend = judge_newest(
            base, paired, start, replace(rules, prior=PAIRED_PRIOR, levels=Levels.of_processes), any_distance
        )
        return replace(trend, judgement=_in_own_figures(trend.judgement, published(case.timed, any_distance))), paired

    def _timing(
        self, base: Judgement, device: DeviceHistory, case: CaseHistory, accepted: int, cases: int
    ) -> Judgement:
        runs, start = case.own.runs, max(accepted, case.restart)
        if not runs:
            return base.saying("the timings of quick, soak and partial runs are not judged")
        if len(runs) == 1:
            return base.saying(NO_EARLIER_RUN)
        if runs[-1] <= start:
            return base.saying(
                "it is the accepted baseline"
                if start == accepted
                else "its code or kernel changed, so it is the new baseline"
            )
        trend, timeline = self._trend(base, device, case, start, cases)
        judgement, first = trend.judgement, timeline.runs[max(0, bisect.bisect_right(timeline.runs, start) - 1)]
        if judgement.verdict is Verdict.SLOWER:
            judgement = self._since(judgement, device, timeline.runs, trend.since)
            return (
                judgement.saying("the host was busy")
                if runs[-1] in device.noisy_runs and timeline is case.own
                else judgement
            )
        if judgement.verdict is Verdict.SAME and device.builds[trend.first].change_from(device.builds[first]):
            return replace(judgement, verdict=Verdict.INCONCLUSIVE).saying(
                "the driver changed as the host's cores moved, so its older runs "
                "give no ratio: `compare` the two builds"
            )
        is_short = timeline is case.own and len(runs) <= MIN_HISTORY and judgement.verdict is Verdict.INCONCLUSIVE
        return judgement.saying(SHORT_HISTORY) if is_short and not judgement.reason else judgement

    def _device(self, key: HistoryKey, device: DeviceHistory, cases: int) -> Iterator[Judgement]:
        whole, accepted, numbers = (
            Judgement(subject_of(key), "", Verdict.LOST),
            self._accepted(key),
            list(device.builds),
        )
        if device.missing_in:
            if accepted < device.missing_in[0]:
                since = (
                    f"run {self.history.runs[device.missing_in[0]].id}, after "
                    f"driver {device.builds[numbers[-1]].version}"
                )
                yield replace(
                    whole, verdict=Verdict.MISSING, reason="it was asked for, and is no longer there", since=since
                )
            return
        for capability, number in device.last_advertised.items():
            if accepted <= number < numbers[-1]:
                lost = whole.saying(f"it no longer advertises {in_words(capability)}")
                yield self._since(lost, device, numbers, numbers[bisect.bisect_right(numbers, number)])
        judgements = []
        for case in (case for case in device.cases.values() if not case.is_retired):
            control = device.is_reference or case.has(Tag.CONTROL)
            base = Judgement(
                whole.subject,
                case.latest.name,
                Verdict.UNJUDGED,
                outcome=Outcome.OK,
                unit=case.latest.unit,
                control=control,
            )
            accepted = self._accepted(key, case)
            judgement = self._outcome(base, device, case, accepted) or self._timing(base, device, case, accepted, cases)
            # A regression stands until it is fixed or accepted, even through runs that leave its case out.
            if judgement.is_regression or case.runs[-1] >= device.job_number:
                judgements.append(judgement)
        control_ratio = next((one.ratio for one in judgements if one.control and (one.low or 0) > 1), None)
        for judgement in judgements:
            is_doubtful = control_ratio and judgement.verdict is Verdict.SLOWER and not judgement.control
            yield (
                judgement.saying(f"the driver-free control is at {control_ratio:.2f}× too")
                if is_doubtful
                else judgement
            )

    def judgements(self) -> list[Judgement]:
        devices = {key: device for key, device in self.history.devices.items() if not device.is_retired}
        judged = (device for device in devices.values() if not device.is_reference)
        cases = max(1, sum(case.latest.outcome is Outcome.OK for device in judged for case in device.cases.values()))
        return [
            *self._whole_run(),
            *(one for key, device in devices.items() for one in self._device(key, device, cases)),
        ]

    def notes(self) -> Iterator[str]:
        """What a reader needs to know of the baselines."""
        job = self.history.job
        for key, device in self.history.devices.items():
            numbers, references = list(device.builds), list(device.references.values())
            if device.is_retired:
                if job and numbers[-1] >= job.number - MIN_HISTORY:
                    yield f"{subject_of(key)} is out of the job, and is no longer judged."
            elif numbers[-1] in device.references:
                _, driver, build = references[-1]
                said = f"{subject_of(key)} is judged by its ratio to the reference, {driver}"
                if len(references) == 1:
                    yield f"{said}, from the next run on."
                elif (
                    change := f"it was {references[-2][1]}"
                    if references[-2][1] != driver
                    else build.change_from(references[-2][2])
                ):
                    yield f"{said}. That has changed ({change}), so this run starts a new baseline."
                else:
                    yield f"{said}."
            elif (
                numbers[-1] == len(self.history.runs) - 1
                and self.history.newest.reference
                and self.history.newest.mode == "default"
                and device.target.spec != self.history.newest.reference
            ):
                yield f"{subject_of(key)} has no reference on its device, and is judged by its own times."


def _in_own_figures(judgement: Judgement, result: Result) -> Judgement:
    """In place of two ratios to the reference: tonight's figure, and what the baseline's ratio would have made it."""
    figures = dict(zip((measure.name for measure in FURTHER_MEASURES), further_figures(result), strict=True))
    floor = next((measure.floor for measure in FURTHER_MEASURES if measure.name == judgement.measure), 0)
    after = result.figure if judgement.measure == MEDIAN.name else figures.get(judgement.measure)
    if not (after and judgement.ratio):
        return replace(judgement, before=None, after=None)
    return replace(judgement, before=max(0.0, after / judgement.ratio - floor), after=after - floor)
