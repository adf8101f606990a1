"""Commands that give verdicts."""

import re
import shlex
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import click

from clsyncbench.cli import options
from clsyncbench.model.outcomes import SetupError
from clsyncbench.reports.console import progress, say, show, show_json, warn

AGE_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
NOT_INTERLEAVED = (
    "These runs were not interleaved: whatever else changed on the host between them is in the ratios too."
)


def _age(_context: object, _option: object, text: str | None) -> timedelta | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?([smhdw])", text.strip())):
        raise click.BadParameter(f"{text!r} is not an age such as 90m, 36h or 2d")
    return timedelta(seconds=float(found[1]) * AGE_UNITS_S[found[2]])


@click.command()
@click.argument("before")
@click.argument("after")
@click.option(
    "--runs",
    is_flag=True,
    help="BEFORE and AFTER are stored runs: a file, label or id, with @TEXT to pick a driver.",
)
@options.patterns
@options.device
@options.full
@options.least_effect
@options.deadline
@options.results
@click.option("--format", "form", type=click.Choice(["table", "json", "markdown"]), default="table", show_default=True)
@options.as_json
def compare(
    before: str,
    after: str,
    runs: bool,
    patterns: tuple[str, ...],
    device: str,
    full: bool,
    least_effect: float,
    deadline: float,
    results: Path,
    form: str,
    as_json: bool,
) -> int:
    """Measure two drivers now, interleaved, or compare two stored runs. A ratio over 1 means AFTER is slower."""
    from clsyncbench import catalogue
    from clsyncbench.drivers.spec import parse_spec
    from clsyncbench.reports.results import cautions
    from clsyncbench.reports.verdicts import as_dicts, verdict_tables
    from clsyncbench.supervisor.workspace import exclusive_workspace
    from clsyncbench.verdicts.stored import compare_stored, find_side
    from clsyncbench.workflows.compare import compare_drivers

    min_ratio, notes = 1 + least_effect / 100, []
    again = ["clsyncbench", "compare", before, after, *(["--device", device] * bool(device))]
    if runs:
        sides = [find_side(text, device, results, warn) for text in (before, after)]
        judgements = compare_stored(sides[0], sides[1], patterns, min_ratio)
        notes = [
            NOT_INTERLEAVED,
            *dict.fromkeys(c for side in sides for t in side.targets for c in cautions(side.run, t)),
        ]
        again += ["--runs", "--results", str(results)]
    else:
        old, new, chosen = parse_spec(before), parse_spec(after), catalogue.select(patterns, full)
        with exclusive_workspace(say, deadline) as workspace:
            judgements = compare_drivers(workspace, old, new, device, chosen, min_ratio, progress)
    judgements = [
        replace(j, rerun=shlex.join([*again, "-b", j.case])) if j.is_regression and j.case else j for j in judgements
    ]
    if as_json or form == "json":
        show_json(as_dicts(judgements))
    else:
        show(verdict_tables("Comparison", judgements, notes, every_case=True), markdown=form == "markdown")
    return int(any(judgement.is_regression for judgement in judgements))


@click.command()
@options.machine
@click.option("--max-age", callback=_age, metavar="AGE", help="Fail if the newest run is older, such as 36h or 2d.")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML here.")
@click.option("--markdown", type=click.Path(dir_okay=False, path_type=Path), help="Also write a Markdown summary here.")
@click.option("--all", "every_case", is_flag=True, help="Also list the cases that are the same or inconclusive.")
@options.least_effect
@options.results
@options.as_json
def check(
    machine: str,
    max_age: timedelta | None,
    junit: Path | None,
    markdown: Path | None,
    every_case: bool,
    least_effect: float,
    results: Path,
    as_json: bool,
) -> int:
    """Judge this machine's newest run against its history."""
    from clsyncbench.records import store
    from clsyncbench.reports.tables import as_markdown
    from clsyncbench.reports.verdicts import as_dicts, as_junit, verdict_tables
    from clsyncbench.verdicts.check import Checker, unreadable_newest
    from clsyncbench.verdicts.history import History

    history, unreadable = History(), list[store.Unreadable]()
    for run in store.read_runs(results, unreadable.append, machine):
        history.add(run)
    acceptances = store.read_acceptances(results, warn, machine)
    for file in unreadable:
        warn(file)
    newest_id = history.newest.id if history.runs else ""
    judgements = unreadable_newest(unreadable, newest_id)
    if history.runs:
        judgements += Checker(history, acceptances, 1 + least_effect / 100, max_age).judgements()
    elif not judgements:
        raise store.no_runs(results, machine)

    red = any(judgement.is_regression for judgement in judgements)
    notes = ["If this is intended, `clsyncbench accept` makes it the new baseline."] * red
    tables = verdict_tables(f"Check of {machine}, run {newest_id or 'unreadable'}", judgements, notes, every_case)
    for path, content in ((junit, as_junit(judgements)), (markdown, as_markdown(tables).encode())):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    if as_json:
        show_json(as_dicts(judgements))
    else:
        show(tables)
    return int(red)


@click.command()
@options.patterns
@options.machine
@options.results
def accept(patterns: tuple[str, ...], machine: str, results: Path) -> None:
    """Take the newest results as the baseline. Without -b, also accept a missing driver or capability."""
    from collections import deque

    from clsyncbench import catalogue
    from clsyncbench.records import store
    from clsyncbench.records.schema import FORMAT, Acceptance

    catalogue.select(patterns, full=True)
    if not (newest := deque(store.read_runs(results, warn, machine), maxlen=1)):
        raise store.no_runs(results, machine)
    if not newest[0].complete:
        raise SetupError(f"run {newest[0].id} is partial, and is no baseline; run again first")
    path = store.save_acceptance(results, Acceptance(FORMAT, newest[0].id, machine, patterns))
    say(f"Run {newest[0].id} is the new baseline. Keep {path} with the results.")


COMMANDS = (compare, check, accept)
