"""Verdicts as tables, as JSON and as JUnit XML."""

import statistics
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any
from xml.etree import ElementTree

import msgspec
from msgspec.structs import replace

from clsyncbench.model.declaration import SECONDS
from clsyncbench.model.outcomes import Outcome
from clsyncbench.model.text import printable
from clsyncbench.reports import units
from clsyncbench.reports.tables import Table
from clsyncbench.verdicts.judgement import MEDIAN, Judgement, Verdict

MIN_WIDESPREAD, MIN_WIDESPREAD_SHARE, STANDS_OUT = 10, 0.25, 1.5


def _by_subject(judgements: Sequence[Judgement]) -> dict[str, list[Judgement]]:
    groups: dict[str, list[Judgement]] = {}
    for judgement in sorted(judgements, key=lambda judgement: judgement.badness):
        groups.setdefault(judgement.subject, []).append(judgement)
    return groups


def ratio_of(judgement: Judgement) -> str:
    return "" if judgement.ratio is None else units.ratio(judgement.ratio, judgement.low, judgement.high)


def figures_of(judgement: Judgement) -> str:
    if judgement.before is None or judgement.after is None:
        return ""
    both = " → ".join(units.amount(figure, judgement.unit) for figure in (judgement.before, judgement.after))
    return both if judgement.measure in ("", MEDIAN.name) else f"{judgement.measure} {both}"


def explanation(judgement: Judgement) -> str:
    high = judgement.high if judgement.verdict is Verdict.INCONCLUSIVE else None
    hiding = high and high > 1.005 and f"a slowdown of up to {units.slowdown(high)} could be hiding"
    is_host = judgement.control and judgement.verdict is Verdict.SLOWER
    parts = (
        judgement.since and f"since {judgement.since}",
        judgement.reason,
        hiding,
        is_host and "a control, which shows the host and is no regression",
    )
    return "; ".join(part for part in parts if part)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _as_one(alike: Sequence[Judgement], group: Sequence[Judgement]) -> list[Judgement]:
    """Cases that are far worse than the rest stay findings of their own."""
    worst, timed = (
        alike[0],
        sum(one.outcome is not None and not one.control for one in group if one.is_regression or one.measure),
    )
    if worst.verdict is not Verdict.SLOWER:
        return [replace(worst, case=f"{worst.case} and {len(alike) - 1} more cases")]
    if len(alike) < MIN_WIDESPREAD_SHARE * timed:
        return list(alike)
    typical = statistics.median(one.ratio or 1 for one in alike)
    apart = [one for one in alike if (one.ratio or 1) > STANDS_OUT * typical]
    rest = [one for one in alike if (one.ratio or 1) <= STANDS_OUT * typical]
    is_host = any(one.control and one.verdict is Verdict.SLOWER for one in group)
    cause = "so is the control, which uses no driver: the whole host is slower" if is_host else "look for one cause"
    reason = f"the ratio is their median; the worst is {rest[0].case}; {cause}"
    whole = Judgement(worst.subject, f"{len(rest)} cases together", Verdict.SLOWER, typical, reason=reason)
    told = {name: getattr(rest[0], name) for name in ("since", "rerun", "bisect", "inspect", "builds")}
    also = next((part for part in rest[0].reason.split("; ") if part.startswith("also changed")), "")
    return [*apart, replace(whole, **told).saying(also)]


def as_findings(judgements: Sequence[Judgement]) -> list[Judgement]:
    """Many cases that went wrong in one way, and at one time, are one finding."""
    findings = []
    for group in _by_subject(judgements).values():
        alike: dict[object, list[Judgement]] = {}
        for one in group:
            way = one.verdict, one.since, one.verdict is Verdict.SLOWER or one.outcome
            alike.setdefault(way if one.is_regression and one.case else id(one), []).append(one)
        for some in alike.values():
            findings += _as_one(some, group) if len(some) >= MIN_WIDESPREAD else some
    return findings


def headline(judgements: Sequence[Judgement]) -> str:
    """Never "No regression" without saying among how many cases, and never for none."""
    regressions = sum(judgement.is_regression for judgement in judgements)
    # A case that the device does not support, or is known to fail, has nothing to decide.
    cases = [
        one for one in judgements if one.case and (one.is_regression or (one.outcome is Outcome.OK and not one.control))
    ]
    # A count, such as a litmus test's, is nearly always decided, and must not pass for a look at the timings.
    cases = [one for one in cases if one.is_regression or one.unit in ("", SECONDS)] or cases
    decided = sum(judgement.is_decided for judgement in cases)
    if regressions:
        findings = sum(one.is_regression for one in as_findings(judgements))
        extent = f", in {regressions} cases" if findings < regressions else ""
        return f"{_counted(findings, 'regression')}{extent}. {decided} of {_counted(len(cases), 'case')} decided."
    if not cases:
        return "Nothing was decided: no new failure, but no case gave a figure to judge."
    if not decided:
        return f"Nothing was decided: no new failure, but no verdict on the timing of {_counted(len(cases), 'case')}."
    left = f" {len(cases) - decided} could not be decided." if decided < len(cases) else ""
    return f"No regression in the {decided} of {_counted(len(cases), 'case')} that were decided.{left}"


def _is_news(judgement: Judgement) -> bool:
    is_quiet = judgement.verdict in (Verdict.SAME, Verdict.INCONCLUSIVE, Verdict.UNJUDGED) and not judgement.suspicious
    return judgement.is_regression or not (is_quiet or judgement.control)


def _group_sentences(group: Sequence[Judgement], shown: Sequence[Judgement]) -> list[str]:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(one.verdict for one in group).items())
    sentences = [f"{counts}."]
    if {one.control for one in group if one.case} == {True}:
        sentences.append("Its times are a control: they show what the host did, and are no regression.")
    hidden = [one for one in group if one not in shown and one.verdict in (Verdict.UNJUDGED, Verdict.INCONCLUSIVE)]
    reasons = Counter((one.verdict, one.reason) for one in hidden if one.reason)
    sentences += [f"{count} {verdict}: {reason}" for (verdict, reason), count in reasons.items()]
    if highs := sorted(one.high for one in hidden if one.high and one.high > 1):
        typical, largest = (units.slowdown(high) for high in (highs[len(highs) // 2], highs[-1]))
        sentences.append(f"An inconclusive case could hide a slowdown of typically {typical}, and at most {largest}.")
    return sentences


def judgement_table(title: str, judgements: Sequence[Judgement], sentences: Sequence[str] = ()) -> Table:
    rows = [
        [j.verdict, ratio_of(j) or "no ratio", figures_of(j), j.case or "as a whole", explanation(j)]
        for j in judgements
    ]
    headers = ["verdict", "ratio", "before → after", "case", ""] if rows else []
    return Table(title, headers, rows, sentences, [j.log for j in judgements if j.log])


def _command_tables(groups: Collection[Sequence[Judgement]]) -> list[Table]:
    """One bisection for each step of a driver, and one report for each driver: both of the worst case."""
    steps = {(one.subject, one.builds): one.bisect for group in groups for one in reversed(group) if one.bisect}
    commands = {
        "To measure one case again": [one.rerun for group in groups for one in group],
        "To find the first bad commit or release": list(steps.values()),
        "For a bug report": [next((one.inspect for one in group if one.inspect), "") for group in groups],
    }
    return [Table(title, commands=[*filter(None, given)]) for title, given in commands.items() if any(given)]


def verdict_tables(title: str, judgements: Sequence[Judgement], notes: Sequence[str], every_case: bool) -> list[Table]:
    tables, groups = [Table(title, sentences=[headline(judgements), *dict.fromkeys(notes)])], _by_subject(judgements)
    told = []
    for subject, group in groups.items():
        findings = group if every_case else as_findings(group)
        # Beside a slowdown of most cases, those that only look slower are no news.
        is_widespread = len(findings) < len(group)
        shown = [
            one
            for one in findings
            if (_is_news(one) and not (is_widespread and one.suspicious))
            or (every_case and one.verdict is not Verdict.UNJUDGED)
        ]
        tables.append(judgement_table(subject, shown, _group_sentences(group, shown)))
        told.append(shown)
    return tables + _command_tables(told)


def as_dicts(judgements: Sequence[Judgement]) -> list[dict[str, Any]]:
    ordered = sorted(judgements, key=lambda judgement: judgement.badness)
    return [{**msgspec.to_builtins(judgement), "regression": judgement.is_regression} for judgement in ordered]


def as_junit(judgements: Sequence[Judgement]) -> bytes:
    root = ElementTree.Element("testsuites", name="clsyncbench")
    for subject, group in _by_subject(judgements).items():
        undecided = [j for j in group if not j.is_decided]
        counts = {
            "tests": len(group),
            "failures": sum(j.is_regression for j in group),
            "skipped": len(undecided),
        }
        suite = ElementTree.SubElement(
            root, "testsuite", {key: str(n) for key, n in counts.items()}, name=printable(subject)
        )
        for j in group:
            test = ElementTree.SubElement(
                suite, "testcase", classname=printable(subject), name=printable(j.case or j.reason)
            )
            if j.is_regression or j in undecided:
                message = printable(" ".join(filter(None, (j.verdict, ratio_of(j), figures_of(j), explanation(j)))))
                ElementTree.SubElement(
                    test, "failure" if j.is_regression else "skipped", message=message
                ).text = printable(j.rerun)
    content: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return content
