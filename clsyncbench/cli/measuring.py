"""Commands that load drivers."""

import sys
from pathlib import Path

import click

from clsyncbench.cli import options
from clsyncbench.model.outcomes import SetupError
from clsyncbench.reports.console import progress, say, show, show_json


@click.command()
@options.patterns
@options.drivers
@options.device
@click.option("--quick", is_flag=True, help="One short process: shows what works, not how fast.")
@options.full
@click.option(
    "--soak",
    type=options.Positive(7 * 86400),
    metavar="SECONDS",
    help="Run one case this long, for stalls and drift.",
)
@options.machine
@click.option(
    "--device-name",
    default="",
    type=options.Name(),
    metavar="NAME",
    help="The history that this device belongs to.",
)
@click.option(
    "--label",
    default="",
    envvar="CLSYNCBENCH_LABEL",
    type=options.Name(),
    help="Kept with the run, such as a commit.",
)
@click.option(
    "--python32",
    type=click.Path(exists=True, dir_okay=False),
    help="A 32-bit Python: also measure its drivers.",
)
@options.deadline
@options.results
@options.as_json
def run(
    patterns: tuple[str, ...],
    drivers: tuple[str, ...],
    device: str,
    quick: bool,
    full: bool,
    soak: float | None,
    machine: str,
    device_name: str,
    label: str,
    python32: str | None,
    deadline: float,
    results: Path,
    as_json: bool,
) -> int:
    """Measure, and store the run."""
    from clsyncbench import catalogue
    from clsyncbench.drivers.spec import parse_specs
    from clsyncbench.records.rows import write_json
    from clsyncbench.records.schema import has_fault
    from clsyncbench.reports.results import closing_tables
    from clsyncbench.supervisor.workspace import exclusive_workspace
    from clsyncbench.workflows.run import Plan, measure, refuse_if_empty

    if quick + full + bool(soak) > 1:
        raise SetupError("choose one of --quick, --full and --soak")
    chosen = catalogue.select(patterns, full)
    if soak and len(chosen) > 1:
        raise SetupError(f"--soak takes one case, and {len(chosen)} are chosen; try -b '{chosen[0].name}'")
    plan = Plan(
        chosen,
        parse_specs(drivers),
        results,
        machine,
        label=label,
        quick=quick,
        soak_s=soak or 0,
        examine=not (patterns or quick),
        device=device,
        device_name=device_name,
        python32=python32 and str(Path(python32).absolute()),
    )
    with exclusive_workspace(say, deadline) as workspace:
        record, path = measure(workspace, plan, progress)
    refuse_if_empty(record)
    if as_json:
        write_json([record], sys.stdout.buffer)
    else:
        show(closing_tables(record))
    say(f"Stored in {path}")
    return int(has_fault(record.targets, record.problems))


@click.command()
@options.drivers
@options.machine
@options.results
@options.as_json
def devices(drivers: tuple[str, ...], machine: str, results: Path, as_json: bool) -> int:
    """List the devices of each driver."""
    import msgspec

    from clsyncbench.drivers.spec import parse_specs
    from clsyncbench.records.identity import driver_version, hardware_name
    from clsyncbench.reports.results import problem_table
    from clsyncbench.reports.tables import Table
    from clsyncbench.supervisor.discovery import survey_drivers
    from clsyncbench.supervisor.workspace import exclusive_workspace
    from clsyncbench.workflows.run import had_system_driver

    specs = parse_specs(drivers)
    with exclusive_workspace(say) as workspace:
        survey = survey_drivers(workspace, specs, lambda: had_system_driver(results, machine))
    if as_json:
        show_json(
            [
                {
                    "device": hardware_name(found.info),
                    "driver": found.alias,
                    **msgspec.structs.asdict(found.info),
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
                    f"{found.info.kind}, {found.info.compute_units} compute units {found.info.pci_address}",
                    f"{found.info.platform}, {found.info.version}",
                    f"driver {driver_version(found.info)}, libraries {found.library_hash}",
                    f"advertises {', '.join(found.info.capabilities) or 'nothing optional'}",
                ],
            )
            for found in survey.devices
        ]
        show([*tables, *problem_table(survey.problems)])
    return 2 if not survey.devices else int(any(not problem.expected for problem in survey.problems))


@click.command()
@options.drivers
@options.device
@options.machine
@options.deadline
@options.results
@options.as_json
def doctor(drivers: tuple[str, ...], device: str, machine: str, deadline: float, results: Path, as_json: bool) -> int:
    """Explain what works on each device, and why a kernel may hang."""
    import msgspec

    from clsyncbench.drivers.spec import parse_specs
    from clsyncbench.records.schema import has_fault
    from clsyncbench.reports.doctor import doctor_tables
    from clsyncbench.supervisor.workspace import exclusive_workspace
    from clsyncbench.workflows.doctor import examine
    from clsyncbench.workflows.run import had_system_driver

    specs = parse_specs(drivers)
    with exclusive_workspace(say, deadline) as workspace:
        diagnosis = examine(workspace, specs, device, lambda: had_system_driver(results, machine), progress)
    if as_json:
        show_json(msgspec.to_builtins(diagnosis))
    else:
        show(doctor_tables(diagnosis))
    return 2 if not diagnosis.targets else int(has_fault(diagnosis.targets, diagnosis.problems))


COMMANDS = (run, devices, doctor)
