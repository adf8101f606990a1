"""The clsyncbench command. Each command imports what it needs when it runs, which keeps --help quick."""

import gc
import os
import sys

import click

from clsyncbench.cli import caching, judging, listing, measuring, publishing, tracing
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.version import __version__
from clsyncbench.reports.console import say, treat_termination_as_interrupt

INTERRUPTED, PIPE_CLOSED = 130, 141


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="clsyncbench")
def commands() -> None:
    """What it costs an OpenCL host and device to wait for each other.

    Exit status: 0 fine, 1 a failed case or a regression, 2 a usage or set-up error.
    """


for module in (measuring, judging, tracing, publishing, listing, caching):
    for command in module.COMMANDS:
        commands.add_command(command)


def main() -> None:
    treat_termination_as_interrupt()
    # Nothing here needs BLAS, whose threads take time to start and then spin beside the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A long history is millions of objects and no cycles, which the collector would go through again and again.
    gc.set_threshold(200_000, 50, 50)
    try:
        # Not commands.main, which would turn a closed pipe into status 1: that of a regression.
        with commands.make_context("clsyncbench", sys.argv[1:]) as context:
            status = commands.invoke(context) or 0
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        status = done.exit_code
    except click.ClickException as error:
        error.show()
        status = 2
    except (click.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except (SetupError, OSError) as error:
        is_closed = isinstance(error, BrokenPipeError)  # By `head`, say, which is no error worth a word.
        if not is_closed:
            say(f"clsyncbench: {error}")
        # Output that could not be written would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        status = PIPE_CLOSED if is_closed else 2
    sys.exit(status)
