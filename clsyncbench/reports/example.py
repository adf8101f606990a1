"""The folder that `example` writes."""

import os
import shlex
from pathlib import Path

import jinja2

from clsyncbench.drivers.variables import is_secret
from clsyncbench.host.folders import KERNELS
from clsyncbench.model.text import one_line
from clsyncbench.records.identity import target_title
from clsyncbench.reports.results import interval_of, median_of, remarks
from clsyncbench.reports.tables import Table, as_markdown
from clsyncbench.workflows.example import Example

BUILD_COMMAND = "cc -O3 -march=native host.c -o host -lOpenCL"


def _script(example: Example) -> str:
    driver = example.found.loadable
    variables = {name: value for name, value in driver.variables if not is_secret(name, value)}
    exports = {name: shlex.quote(value) for name, value in variables.items()}
    if searched := [*filter(None, [variables.get("LD_LIBRARY_PATH")]), *map(str, driver.search_path)]:
        exports["LD_LIBRARY_PATH"] = shlex.quote(":".join(searched)) + '"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"'
    lines = [
        "#!/bin/sh",
        "# Build the program, and run it on the very driver that was measured.",
        "set -e",
        'cd "$(dirname "$0")"',
        f"[ host -nt host.c ] || {BUILD_COMMAND} $CFLAGS",
        "mkdir -p vendors",
        f"printf '%s\\n' {shlex.quote(driver.library)} >vendors/driver.icd",
        "unset OCL_ICD_FILENAMES",
        'export OCL_ICD_VENDORS="$PWD/vendors/"',
        *(f"export {name}={quoted}" for name, quoted in exports.items()),
        f"exec ./host 0 {example.found.index}",
    ]
    return "\n".join(lines) + "\n"


def our_figure(example: Example) -> str:
    (result,) = example.target.results
    apart = f"cores {result.core_trip_ns} ns apart" if result.core_trip_ns else ""
    about = "; ".join(filter(None, [interval_of(result), apart, remarks(result, example.declared[result.benchmark])]))
    return f"{median_of(result)} per {result.per} (95% interval: {about})"


def files_of(example: Example) -> dict[str, bytes]:
    (result,), plan = example.target.results, example.blueprint
    assert plan is not None
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates" / "example"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    program = templates.get_template("host.c").render(
        plan=plan,
        case=result.name,
        build=BUILD_COMMAND,
        placement=example.found.placement,
        on_host_cores=example.target.device.kind in ("cpu", "simulator"),
    )
    about = [
        one_line(example.declared[result.benchmark].description),
        f"clsyncbench measured {our_figure(example)} on {target_title(example.target)}, over {result.processes} "
        "processes. This program is one process, so run it several times.",
        *([] if result.guaranteed else ["OpenCL does not guarantee that this works on that device."]),
        "It needs a C compiler and OpenCL's headers and loader. The first command uses the driver that was measured. "
        "The others use any that is installed; the two numbers are the platform and the device.",
    ]
    files = {
        "host.c": program,
        "run.sh": _script(example),
        "README.md": as_markdown(
            [Table(result.name, sentences=about, commands=["sh run.sh", BUILD_COMMAND, "./host 0 0"])]
        ),
    }
    written = {name: os.fsencode(text) if name == "run.sh" else text.encode() for name, text in files.items()}
    return written | {name: (KERNELS / name).read_bytes() for name in plan.files}
