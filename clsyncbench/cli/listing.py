"""Commands that need neither a driver nor results."""

from pathlib import Path

import click

from clsyncbench.cli import options
from clsyncbench.model.capabilities import in_words
from clsyncbench.model.outcomes import SetupError
from clsyncbench.reports.console import say, show_json, show_text


@click.command("list")
@options.patterns
@options.axes
@options.full
@options.benchmarks
@options.as_json
def list_cases(
    patterns: tuple[str, ...], axes: tuple[str, ...], full: bool, benchmarks: Path | None, as_json: bool
) -> None:
    """Name the cases."""
    from clsyncbench.catalogue.loading import load_catalogue, users_folder
    from clsyncbench.catalogue.selection import parse_axes

    chosen = load_catalogue(users_folder(benchmarks)).select(patterns, full, parse_axes(axes))
    if not as_json:
        return show_text("\n".join(case.name for case in chosen))
    return show_json(
        [
            {
                "case": case.name,
                "benchmark": case.benchmark.name,
                "params": case.params,
                "per": case.benchmark.per,
                "method_version": case.benchmark.version,
                "default": not case.wide,
                "needs": list(map(in_words, case.needs)),
                "guaranteed": case.is_guaranteed(),
                "guaranteed_only_with": list(
                    map(in_words, case.benchmark.declaration.lacks_promise_of(case.params, ()))
                ),
                "description": case.benchmark.declaration.description,
            }
            for case in chosen
        ]
    )


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option("--git", "repository", metavar="REPOSITORY", help="Make this driver repository's commits asv's x axis.")
@options.build
@click.option("--recipes", is_flag=True, help="Write the jobs for cron, Slurm and GitHub Actions instead.")
def init(folder: Path, repository: str | None, build: str, recipes: bool) -> None:
    """Write asv's configuration and an example case into FOLDER (default: here)."""
    from clsyncbench.workflows import init as initializing

    if (repository and recipes) or (build and not repository):
        raise SetupError("--build goes with --git, and --recipes with neither")
    configuration = initializing.git_configuration(repository, build, folder, say) if repository else None
    written = initializing.init(folder, recipes, configuration)
    advice = "Choose the drivers in asv.conf.json, then `asv run`."
    if recipes or repository:
        advice = "Each says at its top what to change." if recipes else "`asv run` measures the newest commit."
    say(f"Wrote {', '.join(written)}. {advice}" if written else "All its files are there already.")


COMMANDS = (list_cases, init)
