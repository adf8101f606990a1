"""Build a driver that is a real one with a fault planted in it. tests/faulty_driver.c lists the faults."""

import json
import subprocess
from pathlib import Path

from clsyncbench.drivers.download import installed_prefix
from clsyncbench.drivers.locate import libraries_at
from clsyncbench.drivers.spec import parse_spec

SOURCE = Path(__file__).parents[1] / "tests" / "faulty_driver.c"


def library_of(spec: str) -> str:
    parsed = parse_spec(spec)
    return libraries_at(parsed.path or installed_prefix(parsed, print))[0]


def build_faulty(library: Path, fault: str, **settings: object) -> Path:
    defines = [f"-D{name}={json.dumps(value)}" for name, value in settings.items()]
    unfinished = library.with_suffix(".part")
    subprocess.run(
        ["cc", "-O1", "-shared", "-fPIC", "-w", f"-DFAULT={fault}", *defines, "-o", unfinished, SOURCE], check=True
    )
    return unfinished.replace(library)
