"""Verdicts as tables, as JSON and as JUnit XML."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

from clsyncbench.model.text import printable
from clsyncbench.reports import units
from clsyncbench.reports.tables import Table
from clsyncbench.verdicts.judgement import Judgement, Verdict


def _by_subject(judgements: Sequence[Judgement]) -> dict[str, list[Judgement]]:
    groups: dict[str, list[Judgement]] = {}
    for judgement in sorted(judgements, key=lambda judgement: judgement.badness):
        groups.setdefault(judgement.subject, []).append(judgement)
    return groups


def ratio_of(judgement: Judgement) -> str:
    return "" if judgement.ratio is None else units.ratio(judgement.ratio, judgement.low, judgement.high)


def explanation(judgement: Judgement) -> str:
    return "; ".join(filter(None, (judgement.since and f"since {judgement.since}", judgement.reason)))


def _is_news(judgement: Judgement) -> bool:
    return bool(judgement.rerun) or judgement.verdict not in (
        Verdict.SAME,
        Verdict.INCONCLUSIVE,
        Verdict.UNJUDGED,
    )


def verdict_tables(title: str, judgements: Sequence[Judgement], notes: Sequence[str], every_case: bool) -> list[Table]:
    regressions = sum(judgement.is_regression for judgement in judgements)
    headline = f"{regressions} regression{'s' * (regressions != 1)}." if regressions else "No regression."
    tables = [Table(title, sentences=[headline, *notes])]
    for subject, group in _by_subject(judgements).items():
        counts = ", ".join(f"{count} {verdict}" for verdict, count in Counter(j.verdict for j in group).items())
        shown = [j for j in group if _is_news(j) or (every_case and j.verdict is not Verdict.UNJUDGED)]
        left_out = Counter(j.reason for j in group if j.verdict is Verdict.UNJUDGED)
        sentences = [f"{counts}.", *(f"{count} unjudged: {reason}" for reason, count in left_out.items())]
        rows = [[j.verdict, ratio_of(j) or "no ratio", j.case or "as a whole", explanation(j)] for j in shown]
        tables.append(Table(subject, ["verdict", "ratio", "case", ""] if rows else [], rows, sentences))
    if reruns := [j.rerun for group in _by_subject(judgements).values() for j in group if j.rerun]:
        tables.append(Table("To measure one case again", commands=reruns))
    return tables


def as_dicts(judgements: Sequence[Judgement]) -> list[dict[str, Any]]:
    ordered = sorted(judgements, key=lambda judgement: judgement.badness)
    return [{**dataclasses.asdict(judgement), "regression": judgement.is_regression} for judgement in ordered]


def as_junit(judgements: Sequence[Judgement]) -> bytes:
    root = ElementTree.Element("testsuites", name="clsyncbench")
    for subject, group in _by_subject(judgements).items():
        undecided = [j for j in group if j.verdict in (Verdict.INCONCLUSIVE, Verdict.UNJUDGED)]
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
                message = printable(" ".join(filter(None, (j.verdict, ratio_of(j), explanation(j)))))
                ElementTree.SubElement(
                    test, "failure" if j.is_regression else "skipped", message=message
                ).text = printable(j.rerun)
    content: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return content
