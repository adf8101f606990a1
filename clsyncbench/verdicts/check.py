"""Judge a machine's newest run against its history."""

import bisect
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from clsyncbench.catalogue import matcher
from clsyncbench.drivers.spec import SYSTEM
from clsyncbench.model.names import CONTROL, asv_benchmark_name
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.identity import HistoryKey
from clsyncbench.records.schema import Acceptance
from clsyncbench.records.store import RECORD_NAME, Unreadable
from clsyncbench.verdicts.history import CaseHistory, DeviceHistory, History
from clsyncbench.verdicts.judgement import Judgement, Verdict
from clsyncbench.verdicts.nights import MIN_HISTORY, judge_latest, nights_of

# The chance of a false red in one night, over all cases, were noise normal. Real noise makes it a few times that.
ERROR_RATE = 0.001
TOO_LITTLE_HISTORY = f"too little history to judge its timing: that takes {MIN_HISTORY} earlier default runs"


def unreadable_newest(unreadable: Sequence[Unreadable], newest_id: str) -> list[Judgement]:
    """An older run must not pass in the place of a newer one that cannot be read."""
    return [
        Judgement("The newest run", "", Verdict.BROKEN, reason=f"{file.path.name} cannot be read: {file.reason}")
        for file in unreadable
        if (named := RECORD_NAME.match(file.path.name)) and named[0] > newest_id
    ]


@dataclass(frozen=True)
class Checker:
    history: History
    acceptances: Sequence[Acceptance]
    min_ratio: float
    max_age: timedelta | None = None

    def _accepted(self, case: str = "") -> int:
        """The number of the last accepted run that covers a case, or -1. Only a plain `accept` covers a driver."""
        names = case, asv_benchmark_name(case)
        covering = (
            a.accepts for a in self.acceptances if not a.patterns or (case and any(map(matcher(a.patterns), names)))
        )
        return bisect.bisect_right(self.history.runs, max(covering, default=""), key=lambda mark: mark.id) - 1

    def _began(self, track: DeviceHistory, number: int) -> str:
        earlier = [build for run, build in track.builds.items() if run < number]
        build = track.builds[number]
        change = build.change_from(earlier[-1]) if earlier else ""
        return f"run {self.history.runs[number].id}, driver {change or f'{build.version} (unchanged)'}"

    def _rerun(self, line: HistoryKey, track: DeviceHistory, case: str) -> str:
        target = track.target
        known = target.spec == SYSTEM or target.package_version
        spec = target.spec if known else "PATH" if target.spec.startswith("path-") else f"{target.spec}=PATH"
        device = target.device.pci_address or target.device.name.strip()
        return shlex.join(
            [
                "clsyncbench",
                "run",
                "--machine",
                line.machine,
                "--driver",
                spec,
                "--device",
                device,
                "-b",
                case,
            ]
        )

    def _whole_run(self) -> Iterator[Judgement]:
        newest, subject = self.history.newest, f"Run {self.history.newest.id}"
        if not newest.complete:
            yield Judgement(subject, "", Verdict.BROKEN, reason="it is partial: it was interrupted, or is still going")
        if self.max_age is not None and (age := datetime.now(UTC) - newest.started) > self.max_age:
            yield Judgement(
                subject,
                "",
                Verdict.BROKEN,
                reason=f"it is {age / timedelta(hours=1):.1f} hours old, past --max-age",
            )
        accepted = self.history.runs[self._accepted()].failed_drivers if self._accepted() >= 0 else ()
        for problem in newest.problems:
            if not problem.expected and problem.driver not in accepted:
                yield Judgement(f"Driver {problem.driver}", "", Verdict.MISSING, reason=problem.reason)
        if newest.complete and not newest.targets:
            yield Judgement(subject, "", Verdict.BROKEN, reason="it measured no device")

    def _outcome(self, subject: str, track: DeviceHistory, name: str, series: CaseHistory) -> Judgement:
        latest = series.latest
        start = max(0, bisect.bisect_right(series.runs, self._accepted(name)) - 1)
        reason = f"{latest.outcome}: {latest.reason}"
        # A data race that usually works may lose now and then on any driver.
        if latest.failed_unpromised and series.outcomes[start:][-2:-1] == [Outcome.OK]:
            return Judgement(subject, name, Verdict.UNJUDGED, reason=f"{reason}; red if the next run has it too")
        for index in reversed(range(start, len(series.runs) - 1)):
            if (was := series.outcomes[index]) is Outcome.OK or (latest.outcome.failed and not was.failed):
                verdict = Verdict.FAILED if latest.outcome.failed else Verdict.LOST
                return Judgement(
                    subject, name, verdict, reason=reason, since=self._began(track, series.runs[index + 1])
                )
        return Judgement(subject, name, Verdict.UNJUDGED, reason=reason)

    def _timing(self, subject: str, track: DeviceHistory, name: str, series: CaseHistory, cases: int) -> Judgement:
        unjudged = Judgement(subject, name, Verdict.UNJUDGED, reason=TOO_LITTLE_HISTORY)
        if len(series.timed_runs) <= MIN_HISTORY:
            return unjudged
        nights = nights_of(series)
        trend = judge_latest(nights, self._accepted(name), ERROR_RATE / cases, self.min_ratio)
        if trend is None:
            return (
                unjudged if len(nights.runs) <= MIN_HISTORY else replace(unjudged, reason="it is the accepted baseline")
            )
        judgement = Judgement(subject, name, trend.verdict, trend.ratio, trend.low, trend.high)
        if trend.verdict is Verdict.SLOWER:
            return replace(judgement, since=self._began(track, trend.since))
        if series.timed_runs[-1] != series.runs[-1]:
            return replace(unjudged, reason="the timings of --quick and --soak runs are not judged")
        if nights.runs[-1] != series.runs[-1]:
            return replace(
                unjudged,
                verdict=Verdict.INCONCLUSIVE,
                reason="the host's cores have rarely been this far apart",
            )
        return (
            replace(judgement, reason="slower once; the next run, or a rerun, decides")
            if trend.unconfirmed
            else judgement
        )

    def _line(self, line: HistoryKey, track: DeviceHistory, cases: int) -> Iterator[Judgement]:
        subject, accepted, last = f"{line.device} with {line.driver}", self._accepted(), max(track.builds)
        if track.missing_in:
            if accepted < track.missing_in[0]:
                since = f"run {self.history.runs[track.missing_in[0]].id}, after driver {track.builds[last].version}"
                yield Judgement(
                    subject,
                    "",
                    Verdict.MISSING,
                    reason="it was asked for, and is no longer there",
                    since=since,
                )
            return
        for capability, number in track.last_advertised.items():
            if accepted <= number < last:
                since = self._began(track, min(run for run in track.builds if run > number))
                yield Judgement(subject, "", Verdict.LOST, reason=f"it no longer advertises {capability}", since=since)
        judgements = {
            name: self._timing(subject, track, name, series, cases)
            if series.latest.outcome is Outcome.OK
            else self._outcome(subject, track, name, series)
            for name, series in track.series.items()
        }
        control = judgements.get(CONTROL)
        doubts = ["the host was busy"] * track.noisy
        if control and control.low and control.low > 1:
            doubts.append(f"the driver-free control is at {control.ratio:.2f}× too")
        for name, judgement in judgements.items():
            if judgement.verdict is Verdict.SLOWER:
                judgement = replace(judgement, reason="; ".join(doubts))
            if judgement.is_regression or (judgement.ratio and judgement.reason):
                judgement = replace(judgement, rerun=self._rerun(line, track, name))
            # A regression stands until it is fixed or accepted, even through runs that leave its case out.
            if judgement.is_regression or track.series[name].runs[-1] == len(self.history.runs) - 1:
                yield judgement

    def judgements(self) -> list[Judgement]:
        tracks = self.history.tracks
        cases = max(1, sum(len(track.series) for track in tracks.values()))
        return [
            *self._whole_run(),
            *(j for line, track in tracks.items() for j in self._line(line, track, cases)),
        ]
