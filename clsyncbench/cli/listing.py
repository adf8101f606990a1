"""Commands that need neither a driver nor results."""

import shutil
from pathlib import Path

import click

from clsyncbench.cli import options
from clsyncbench.host.folders import SHIPPED
from clsyncbench.model.outcomes import SetupError
from clsyncbench.reports.console import say, show_json

ASV_FILES = ("asv.conf.json", "asv.versions.json", "benchmarks/__init__.py")


@click.command("list")
@options.patterns
@options.full
@options.as_json
def list_cases(patterns: tuple[str, ...], full: bool, as_json: bool) -> None:
    """Name the cases."""
    from clsyncbench import catalogue

    chosen = catalogue.select(patterns, full)
    if not as_json:
        return click.echo("\n".join(case.name for case in chosen))
    return show_json(
        [
            {
                "case": case.name,
                "benchmark": case.benchmark.name,
                "params": case.params,
                "per": case.benchmark.per,
                "method_version": case.benchmark.version,
                "default": not case.wide,
                "needs": case.needs,
                "guaranteed": case.guaranteed,
                "description": case.benchmark.description,
            }
            for case in chosen
        ]
    )


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write the files that `asv run` needs into FOLDER (default: here)."""
    changed = [
        name
        for name in ASV_FILES
        if (folder / name).exists() and (folder / name).read_bytes() != (SHIPPED / name).read_bytes()
    ]
    if changed:
        raise SetupError(f"{folder / changed[0]} is already there, and is left as it is; use another folder")
    for name in ASV_FILES:
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(SHIPPED / name, folder / name)
    say(f"Wrote {', '.join(ASV_FILES)}. Choose the drivers in asv.conf.json, then `asv run`.")


COMMANDS = (list_cases, init)
