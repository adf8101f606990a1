"""What a bisection found."""

from typing import Any

import msgspec

from clsyncbench.records.identity import short_commit
from clsyncbench.reports import units
from clsyncbench.reports.tables import Table
from clsyncbench.reports.verdicts import as_dicts, judgement_table
from clsyncbench.workflows.bisect import Bisection

MAX_SUSPECTS_SHOWN = 20


def _answer(found: Bisection) -> Table:
    def named(revision: str) -> str:
        return f"{short_commit(revision)} {found.subjects.get(revision, '')}".strip()

    if not found.symptom:
        return Table("Nothing to bisect", sentences=[found.reason])
    followed = f"Followed: {found.symptom.case or 'whether the driver gives a device'}."
    if found.first_bad:
        return Table(
            f"First bad: {found.first_bad}", sentences=[*filter(None, [found.subjects[found.first_bad]]), followed]
        )
    suspects = [[named(one)] for one in found.range] if len(found.range) <= MAX_SUSPECTS_SHOWN else []
    title = (
        f"Cannot tell: the first bad one is among {len(found.range)}, from "
        f"{named(found.range[0])} to {named(found.range[-1])}"
    )
    return Table(title, [""], suspects, [found.reason, followed])


def bisection_tables(found: Bisection) -> list[Table]:
    tables = [_answer(found)]
    if found.confirmation and found.confirmation != found.ends:
        tables.append(judgement_table(found.confirmation[0].subject, found.confirmation))
    tables.append(judgement_table(f"The ends: {found.ends[0].subject}", found.ends))
    rows = [
        [
            step.state,
            short_commit(step.revision),
            units.ratio(step.ratio, step.low, step.high) if step.ratio else "",
            "; ".join(filter(None, (found.subjects.get(step.revision), step.reason))),
        ]
        for step in found.steps
    ]
    tables += [Table("Steps", ["", "revision", "ratio to the good end", ""], rows)] if rows else []
    return tables + ([Table("For a bug report", commands=[found.inspect])] if found.inspect else [])


def as_dict(found: Bisection) -> dict[str, Any]:
    return {
        **{name: getattr(found, name) for name in ("first_bad", "last_good", "range", "reason", "good", "bad")},
        "case": found.symptom.case if found.symptom else None,
        "steps": msgspec.to_builtins(found.steps),
        "ends": as_dicts(found.ends),
        "confirmation": as_dicts(found.confirmation),
        "inspect": found.inspect,
    }
