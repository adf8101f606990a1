"""Commands that lead from a figure or a red verdict to its cause."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from clsyncbench.cli import options
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.reports.console import progress, say, show, show_json


def _output_option(command: str) -> Callable[[Callable[..., int]], Callable[..., int]]:
    folder = click.Path(file_okay=False, path_type=Path)
    return click.option("--output", type=folder, metavar="DIR", help=f"Default: {command}-, and the case's name.")


@click.command()
@click.argument("good")
@click.argument("bad")
@click.option(
    "-b",
    "--bench",
    "patterns",
    multiple=True,
    required=True,
    metavar="REGEX",
    help="The worst of these cases is followed.",
)
@options.axes
@options.build
@click.option("--faster", is_flag=True, help="Look for an improvement.")
@options.device
@options.benchmarks
@options.least_effect
@options.deadline
@options.form
@options.as_json
def bisect(form: str, as_json: bool, **chosen: Any) -> int:
    """Find the first slow or failing commit or release, from GOOD to BAD. Exit status 1 if none can be named.

    An interrupted search goes on when the same command is given again.
    """
    from clsyncbench.reports.bisection import as_dict, bisection_tables
    from clsyncbench.workflows import bisect as bisecting

    found = bisecting.bisect(bisecting.BisectRequest(**chosen), say, progress)
    if as_json or form == "json":
        show_json(as_dict(found))
    else:
        show(bisection_tables(found), markdown=form == "markdown")
    return int(not found.first_bad)


@click.command()
@click.argument("case")
@options.axes
@options.drivers
@options.build
@options.device
@_output_option("inspect")
@click.option(
    "--under", default="", metavar="COMMAND", help="Then run the loop under a tool: 'perf record -g' or 'gdb --args'."
)
@click.option("--seconds", default=5.0, show_default=True, help="How long the loop runs under that tool.")
@options.machine
@options.benchmarks
@options.deadline
def inspect(case: str, output: Path | None, **chosen: Any) -> int:
    """Measure one case, and write a folder for a bug report: kernels, logs, samples, and where it crashed."""
    from clsyncbench.records.schema import has_fault
    from clsyncbench.reports.inspection import files_of, outcome_tables
    from clsyncbench.reports.output import replace_files
    from clsyncbench.workflows import inspection

    found = inspection.inspect(inspection.InspectRequest(patterns=[case], **chosen), say, progress)
    folder = output or Path(f"inspect-{slug(found.case)}")
    show(outcome_tables(found))
    replace_files(folder, files_of(found))
    say(f"Wrote {folder}; start with its README.md. Its logs and command may name your folders.")
    return int(has_fault(found.run.targets, found.run.problems))


@click.command()
@click.argument("case")
@options.axes
@options.drivers
@options.build
@options.device
@_output_option("example")
@options.deadline
def example(case: str, output: Path | None, **chosen: Any) -> int:
    """Write a launch, ping-pong or payload case as a kernel and a C program, set up for this device."""
    from clsyncbench.host.shell import command_line
    from clsyncbench.records.identity import target_title
    from clsyncbench.reports.example import files_of, our_figure
    from clsyncbench.reports.output import replace_files
    from clsyncbench.reports.tables import Table
    from clsyncbench.workflows import example as examples

    found = examples.example(examples.ExampleRequest(patterns=[case], **chosen), say, progress)
    (result,) = found.target.results
    title, folder = f"{result.name} on {target_title(found.target)}", output or Path(f"example-{slug(result.name)}")
    if not found.blueprint:
        show([Table(title, sentences=[result.cause, "So no example was written."])])
        return 1
    if any(folder.glob("*")):  # Its files are there to be edited.
        raise SetupError(f"{folder} is not empty, and is left as it is; choose another --output")
    replace_files(folder, files_of(found))
    said = [f"{our_figure(found)}.", "To build and run the same in C:"]
    show([Table(title, sentences=said, commands=[command_line(["sh", str(folder / "run.sh")])])])
    return 0


COMMANDS = (bisect, inspect, example)
