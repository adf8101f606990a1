"""Messages and progress go to standard error, results to standard output."""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterable
from typing import TextIO

import click

from clsyncbench.model.text import log_safe, one_line
from clsyncbench.reports.tables import Table, as_markdown, as_text

REDRAW_S = 0.2
PLAIN_SIGNS = {"µ": "u", "×": "x", "–": "-", "→": ">"}  # Of one character each, so that columns stay straight.


def treat_termination_as_interrupt() -> None:
    """A batch system's time limit or a closed terminal must keep what was measured, as Ctrl-C does."""
    for number in (number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _fitted(text: str, stream: TextIO) -> str:
    """For a terminal or pipe that is not UTF-8."""
    for sign, plain in PLAIN_SIGNS.items():
        if not sign.encode(stream.encoding or "utf-8", "ignore"):
            text = text.replace(sign, plain)
    return text.encode(stream.encoding or "utf-8", "backslashreplace").decode(stream.encoding or "utf-8")


def say(message: object) -> None:
    click.echo(_fitted(log_safe(str(message)), sys.stderr), err=True)


def warn(message: object) -> None:
    say(f"warning: {one_line(str(message))}")


def show_text(text: str) -> None:
    click.echo(_fitted(log_safe(text), sys.stdout))


def show(tables: Iterable[Table], markdown: bool = False) -> None:
    """Markdown is a file's content, and always UTF-8."""
    if markdown:
        click.echo(log_safe(as_markdown(tables)).encode())
    else:
        show_text(as_text(tables))


def show_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False).replace("##", "#\\u0023"))  # See log_safe.


def progress(title: str, steps: int) -> Callable[[], None]:
    """Drawn only between cases: a thread that animated it would take the processor from them."""
    if not sys.stderr.isatty():
        say(f"Measuring {one_line(title)}")
        return lambda: None
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    bar = Progress(*columns, console=console)
    task, drawn_at = bar.add_task(one_line(title)[:40], total=steps), 0.0

    def step() -> None:
        nonlocal drawn_at
        bar.advance(task)
        if bar.finished or time.monotonic() - drawn_at > REDRAW_S:
            with console.capture() as drawn:
                console.print(bar.get_renderable())
            click.echo(_fitted(f"\r{drawn.get().rstrip()}    ", sys.stderr), err=True, nl=bar.finished)
            drawn_at = time.monotonic()

    return step
