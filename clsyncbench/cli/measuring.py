"""Commands that load drivers."""

import dataclasses
import shutil
import sys
from pathlib import Path
from typing import Any

import click

from clsyncbench.cli import options
from clsyncbench.model.capabilities import in_words
from clsyncbench.reports.console import progress, say, show, show_json, show_text


@click.command()
@options.patterns
@options.axes
@options.drivers
@options.build
@click.option(
    "--reference", metavar="SPEC", help="A driver that does not change. `check` follows the others' ratios to it."
)
@options.device
@click.option("--quick", is_flag=True, help="One short process: shows what works, not how fast.")
@options.full
@click.option("--soak", type=float, metavar="SECONDS", help="Run one case this long, for stalls and drift.")
@options.machine
@click.option("--device-name", default="", metavar="NAME", help="The history that this device belongs to.")
@click.option("--label", help="Kept with the run, such as a commit. Default: $CLSYNCBENCH_LABEL.")
@click.option(
    "--python32",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A 32-bit Python: also measure its drivers.",
)
@options.benchmarks
@options.deadline
@options.least_effect
@options.results
@click.option("--all", "every_table", is_flag=True, help="Print every table, as with -b, and not a summary.")
@options.as_json
def run(every_table: bool, as_json: bool, **chosen: Any) -> int:
    """Measure, and store the run."""
    from clsyncbench.records.rows import write_json
    from clsyncbench.records.schema import has_fault
    from clsyncbench.reports.results import closing_tables
    from clsyncbench.reports.summary import summary_text
    from clsyncbench.workflows import requests

    record, path = requests.run(requests.RunRequest(**chosen), say, progress)
    if as_json:
        write_json([record], sys.stdout.buffer)
    elif every_table or chosen["patterns"] or chosen["axes"]:
        show(closing_tables(record))
    else:
        show_text(summary_text(record, shutil.get_terminal_size().columns))
    say(f"Stored in {path}")
    return int(has_fault(record.targets, record.problems))


@click.command()
@options.drivers
@options.build
@options.machine
@options.results
@options.as_json
def devices(drivers: tuple[str, ...], build: str, machine: str | None, results: Path, as_json: bool) -> int:
    """List the devices of each driver."""
    from clsyncbench.drivers.resolve import Resolver
    from clsyncbench.records.identity import driver_version, hardware_name
    from clsyncbench.reports.results import problem_table
    from clsyncbench.reports.tables import Table
    from clsyncbench.supervisor.discovery import survey_drivers
    from clsyncbench.supervisor.workspace import exclusive_workspace
    from clsyncbench.workflows.run import had_system_driver
    from clsyncbench.workflows.settings import machine_name

    specs = Resolver(say, build).drivers(drivers)
    with exclusive_workspace(say) as workspace:
        survey = survey_drivers(workspace, specs, lambda: had_system_driver(results, machine_name(machine)))
    if as_json:
        show_json(
            [
                {
                    "device": hardware_name(found.device),
                    "driver": found.driver,
                    **dataclasses.asdict(found.device),
                    "capabilities": list(map(in_words, found.device.capabilities)),
                }
                for found in survey.devices
            ]
        )
        for problem in survey.problems:
            say(f"{problem.driver}: {problem.reason}")
    else:
        tables = [
            Table(
                found.title,
                sentences=[
                    f"{found.device.kind}, {found.device.compute_units} compute units {found.device.pci_address}",
                    f"{found.device.platform}, {found.device.version}",
                    f"driver {driver_version(found.device)}, libraries {found.description.build.hash}",
                    f"advertises {', '.join(map(in_words, found.device.capabilities)) or 'nothing optional'}",
                ],
            )
            for found in survey.devices
        ]
        show([*tables, *problem_table(survey.problems)])
    return 2 if not survey.devices else int(any(not problem.expected for problem in survey.problems))


@click.command()
@options.drivers
@options.build
@options.device
@options.machine
@options.deadline
@options.results
@options.as_json
def doctor(
    drivers: tuple[str, ...],
    build: str,
    device: str,
    machine: str | None,
    deadline: float,
    results: Path,
    as_json: bool,
) -> int:
    """Explain what works on each device, and why a kernel may hang."""
    import msgspec

    from clsyncbench.drivers.resolve import Resolver
    from clsyncbench.records.schema import has_fault
    from clsyncbench.reports.doctor import doctor_tables
    from clsyncbench.supervisor.workspace import exclusive_workspace
    from clsyncbench.workflows.doctor import diagnose
    from clsyncbench.workflows.run import had_system_driver
    from clsyncbench.workflows.settings import MAX_DEADLINE_S, checked_number, machine_name

    specs = Resolver(say, build).drivers(drivers)
    with exclusive_workspace(say, checked_number("--deadline", deadline, MAX_DEADLINE_S)) as workspace:
        diagnosis = diagnose(
            workspace, specs, device, lambda: had_system_driver(results, machine_name(machine)), progress
        )
    if as_json:
        # Without the options, which may hold paths.
        show_json({name: part for name, part in msgspec.to_builtins(diagnosis).items() if name != "options"})
    else:
        show(doctor_tables(diagnosis))
    return 2 if not diagnosis.targets else int(has_fault(diagnosis.targets, diagnosis.problems))


COMMANDS = (run, devices, doctor)
