"""Commands that give verdicts."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import click

from clsyncbench.cli import options
from clsyncbench.model.text import one_line
from clsyncbench.reports.console import progress, say, show, show_json, warn
from clsyncbench.reports.tables import Table, as_markdown

ACCEPT_ADVICE = (
    "If this is intended, `clsyncbench accept` makes it the new baseline; -b, --driver and --device narrow that."
)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


@click.command()
@click.argument("sides", nargs=-1, required=True, metavar="SPEC SPEC [SPEC]...")
@click.option(
    "--runs", is_flag=True, help="Compare stored runs: each a file, label or id, with @TEXT to pick a driver."
)
@options.patterns
@options.axes
@options.build
@options.device
@options.full
@options.benchmarks
@options.least_effect
@options.deadline
@options.results
@options.form
@options.as_json
def compare(form: str, as_json: bool, **chosen: Any) -> int:
    """Measure drivers side by side, or compare stored runs. A ratio over 1 means slower than the first."""
    from clsyncbench.reports.results import cautions
    from clsyncbench.reports.verdicts import as_dicts, verdict_tables
    from clsyncbench.workflows import compare as comparing

    comparison = comparing.compare(comparing.CompareRequest(**chosen), say, progress)
    notes = [*comparison.notes, *(caution for side in comparison.stored for caution in cautions(*side))]
    if as_json or form == "json":
        show_json(as_dicts(comparison.judgements))
        for note in dict.fromkeys(notes):
            say(note)
    else:
        show(verdict_tables("Comparison", comparison.judgements, notes, every_case=True), markdown=form == "markdown")
    return int(any(judgement.is_regression for judgement in comparison.judgements))


@click.command()
@options.machine
@click.option(
    "--max-age", callback=options.age, metavar="AGE", help="Fail if the job's newest run is older, such as 36h or 2d."
)
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Also write JUnit XML here.")
@click.option("--markdown", type=click.Path(dir_okay=False, path_type=Path), help="Also write a Markdown summary here.")
@click.option("--all", "every_case", is_flag=True, help="Also list the cases that are the same or inconclusive.")
@options.least_effect
@options.results
@options.as_json
def check(
    machine: str | None,
    max_age: timedelta | None,
    junit: Path | None,
    markdown: Path | None,
    every_case: bool,
    least_effect: float,
    results: Path,
    as_json: bool,
) -> int:
    """Judge this machine's newest run against its history."""
    from clsyncbench.reports.verdicts import as_dicts, as_junit, verdict_tables
    from clsyncbench.workflows import check as checking
    from clsyncbench.workflows.settings import machine_name, min_ratio_of

    min_ratio_of(least_effect)
    found = checking.check(results, machine_name(machine), least_effect, max_age)
    for file in found.unreadable:
        warn(file)
    red = any(judgement.is_regression for judgement in found.judgements)
    notes = [*found.notes, ACCEPT_ADVICE] if red else found.notes
    tables = verdict_tables(
        f"Check of {found.machine}, run {found.newest_id or 'unreadable'}", found.judgements, notes, every_case
    )
    if junit:
        _write(junit, as_junit(found.judgements))
    if markdown:
        _write(markdown, as_markdown(tables).encode())
    if as_json:
        show_json(as_dicts(found.judgements))
        for note in found.notes:
            say(note)
    else:
        show(tables)
    return int(red)


@click.command()
@options.patterns
@click.option("--driver", default="", metavar="NAME", help="Only this driver, by its name in records.")
@click.option(
    "--device", default="", help="Only the device of this name, or those whose name, kind or PCI address contains it."
)
@options.machine
@options.results
def accept(patterns: tuple[str, ...], driver: str, device: str, machine: str | None, results: Path) -> None:
    """Take the newest results as the baseline. Without -b, also accept a missing device, driver or capability."""
    from clsyncbench.reports.verdicts import explanation, ratio_of
    from clsyncbench.workflows import check as checking
    from clsyncbench.workflows.settings import machine_name

    done = checking.accept(results, machine_name(machine), patterns, driver, device)
    scope = ", ".join((*done.acceptance.devices, *done.acceptance.drivers)) or "all devices and drivers"
    rows = [
        [f"{j.verdict} {ratio_of(j)}", j.subject, j.case or "as a whole", one_line(explanation(j))[:200]]
        for j in done.cleared
    ]
    sentences = [
        f"Run {done.acceptance.accepts} is the new baseline of {done.cases} cases, for {scope}.",
        f"Keep {done.path} with the results.",
        "These were red, and no longer are:" if rows else "That clears no regression.",
    ]
    show([Table("Accepted", ["", "", "", ""], rows, sentences)])


COMMANDS = (compare, check, accept)
