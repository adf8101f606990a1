"""Commands for the cache."""

from datetime import timedelta

import click

from clsyncbench.cli import options
from clsyncbench.reports.console import say, show


@click.group(invoke_without_command=True)
@click.pass_context
def cache(context: click.Context) -> None:
    """List the downloads and builds in the cache, or prune them."""
    from clsyncbench.drivers.cached import everything
    from clsyncbench.reports.cache import cache_table

    if not context.invoked_subcommand:
        show([cache_table("The cache holds", everything())])


@cache.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--unused-for", callback=options.age, metavar="AGE", help="Only what has lain unused so long. Without a NAME: 30d."
)
def prune(names: tuple[str, ...], unused_for: timedelta | None) -> None:
    """Remove what has not been used lately, or what is named. A name may have wildcards: '*' is all."""
    from clsyncbench.reports.cache import cache_table
    from clsyncbench.workflows import cache as caching

    show([cache_table("Removed", caching.prune(names, unused_for, say))])


COMMANDS = (cache,)
