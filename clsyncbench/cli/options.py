"""Options that several commands share."""

import math
import platform
from pathlib import Path
from typing import Any

import click

from clsyncbench.model.text import one_line

MAX_NAME_CHARACTERS = 200


class Name(click.ParamType):  # type: ignore[type-arg]
    name = "text"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        if len(value) > MAX_NAME_CHARACTERS:
            self.fail(f"it has {len(value)} characters, and at most {MAX_NAME_CHARACTERS} are kept", param, ctx)
        return one_line(value)


class Positive(click.FloatRange):
    def __init__(self, most: float) -> None:
        super().__init__(0, most, min_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = super().convert(value, param, ctx)
        if math.isnan(number):
            self.fail("it is not a number", param, ctx)
        return number


def this_machine(_context: object, _option: object, name: str | None) -> str:
    return name or platform.node() or "unnamed"


results = click.option(
    "--results",
    type=click.Path(path_type=Path),
    default="results",
    show_default=True,
    metavar="DIR",
    help="The folder of run records.",
)
patterns = click.option(
    "-b",
    "--bench",
    "patterns",
    multiple=True,
    metavar="REGEX",
    help="Only cases whose name contains this. Repeatable.",
)
drivers = click.option(
    "--driver",
    "drivers",
    multiple=True,
    metavar="SPEC",
    help="system, intel[==VERSION], pocl[==VERSION], a path, or NAME=PATH. Repeatable. "
    "Default: system, or a downloaded driver on a machine that never had one.",
)
device = click.option(
    "--device", default="", type=Name(), help="Only devices whose name, kind or PCI address contains this."
)
machine = click.option(
    "--machine",
    envvar="CLSYNCBENCH_MACHINE",
    type=Name(),
    callback=this_machine,
    metavar="NAME",
    help="This machine's name in records. Default: $CLSYNCBENCH_MACHINE, or the host name.",
)
full = click.option("--full", is_flag=True, help="Add the wide sweeps.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
deadline = click.option(
    "--deadline",
    type=Positive(3600),
    default=10.0,
    show_default=True,
    metavar="SECONDS",
    help="How long a case may be silent. A build gets six times as long.",
)
least_effect = click.option(
    "--least-effect",
    type=Positive(1000),
    default=5.0,
    show_default=True,
    metavar="PERCENT",
    help="A smaller change is never called slower or faster.",
)
