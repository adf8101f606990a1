"""Commands that turn stored runs into something else. They need no driver."""

import itertools
import sys
from pathlib import Path

import click
from click.core import ParameterSource

from clsyncbench.cli import options
from clsyncbench.model.outcomes import SetupError
from clsyncbench.reports.console import say, show, warn


@click.command()
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="site",
    show_default=True,
    metavar="DIR",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["html", "markdown", "text"]),
    default="html",
    show_default=True,
    help="markdown and text print each device's report, and write no site.",
)
@click.option(
    "--device", "shown", multiple=True, metavar="TEXT", help="Only devices, drivers or machines named so. Repeatable."
)
@click.option("--hide", "hidden", multiple=True, metavar="TEXT", help="Leave out those named so. Repeatable.")
@click.option(
    "--rename",
    "renames",
    nargs=2,
    multiple=True,
    metavar="OLD NEW",
    help="Show a device, driver or machine by another name.",
)
@click.option("--asv/--no-asv", "with_asv", default=True, show_default=True, help="Build asv's own sites too.")
@options.results
def report(
    output: Path,
    form: str,
    shown: tuple[str, ...],
    hidden: tuple[str, ...],
    renames: tuple[tuple[str, str], ...],
    with_asv: bool,
    results: Path,
) -> None:
    """Build the static site, or print per-device reports."""
    from clsyncbench.reports.archive import read_archive
    from clsyncbench.reports.device import device_reports
    from clsyncbench.reports.selection import Selection

    if form != "html" and click.get_current_context().get_parameter_source("output") is not ParameterSource.DEFAULT:
        raise SetupError(f"--output is the site's folder, and --format {form} prints; redirect it with >")
    selection = Selection(results, renames, shown, hidden)
    if form != "html":
        reports = device_reports(read_archive(selection, warn).current)
        return show([table for one in reports for table in one.tables], markdown=form == "markdown")

    from clsyncbench.reports.output import replace_files
    from clsyncbench.reports.site import site_files

    files, lines = site_files(selection, with_asv, warn)
    if with_asv and lines:  # asv cannot publish nothing.
        from clsyncbench.airspeed import sites

        files |= sites.sites_of(results) if selection.is_plain else sites.sites_of_some(selection.runs_of(lines))
    replace_files(output, files)
    return say(f"Open {output / 'index.html'}")


@click.command()
@click.option("--format", "form", type=click.Choice(["json", "csv"]), default="json", show_default=True)
@options.results
def export(form: str, results: Path) -> None:
    """Print a row per run, device, driver and case."""
    from clsyncbench.records import rows, store

    runs = store.read_runs(results, warn)
    if (first := next(runs, None)) is None:
        raise store.open_shelf(results).no_runs()
    (rows.write_json if form == "json" else rows.write_csv)(itertools.chain([first], runs), sys.stdout.buffer)


COMMANDS = (report, export)
