"""Options that several commands share. Their limits are checked where Python callers meet them too."""

import re
from datetime import timedelta
from pathlib import Path

import click

AGE_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def age(_context: object, _option: object, text: str | None) -> timedelta | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,7}(?:\.\d+)?) ?([smhdw])", text.strip())):
        raise click.BadParameter(f"{text!r} is not an age such as 90m, 36h or 2d")
    return timedelta(seconds=float(found[1]) * AGE_UNITS_S[found[2]])


results = click.option(
    "--results",
    type=click.Path(path_type=Path),
    default="results",
    show_default=True,
    metavar="DIR",
    help="The folder of run records.",
)
patterns = click.option(
    "-b", "--bench", "patterns", multiple=True, metavar="REGEX", help="Only cases whose name contains this. Repeatable."
)
axes = click.option(
    "-a",
    "--axis",
    "axes",
    multiple=True,
    metavar="AXIS=VALUE",
    help="Only cases with this axis, set to this value. Repeatable.",
)
benchmarks = click.option(
    "--benchmarks",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder of your own cases. Default: benchmarks.",
)
drivers = click.option(
    "--driver",
    "drivers",
    multiple=True,
    metavar="SPEC",
    help="system, intel, pocl==7.1, pocl>=6, a path, NAME=PATH or git:REPOSITORY@REVISION, each with any "
    "[VAR=VALUE,...] after it. Repeatable. "
    "Default: system, or a downloaded driver on a machine that never had one.",
)
build = click.option(
    "--build", default="", metavar="COMMAND", help="For git: drivers. It runs in a checkout, and installs into $PREFIX."
)
form = click.option(
    "--format", "form", type=click.Choice(["table", "json", "markdown"]), default="table", show_default=True
)
device = click.option("--device", default="", help="Only devices whose name, kind or PCI address contains this.")
machine = click.option(
    "--machine",
    metavar="NAME",
    help="This machine's name in records. Default: $CLSYNCBENCH_MACHINE, asv's, or the host name.",
)
full = click.option("--full", is_flag=True, help="Add the wide sweeps.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
deadline = click.option(
    "--deadline",
    default=10.0,
    show_default=True,
    metavar="SECONDS",
    help="How long a case may be silent. A build gets six times as long.",
)
least_effect = click.option(
    "--least-effect",
    default=5.0,
    show_default=True,
    metavar="PERCENT",
    help="A smaller change is never called slower or faster.",
)
