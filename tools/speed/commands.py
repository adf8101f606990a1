"""How long each command takes, and how much memory."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.synthetic import write_history

BIN = Path(sys.executable).parent
MANY_MACHINES = 200


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def cost(*command: str, folder: str | Path = ".") -> Cost:
    """The memory is that of the largest process among the command and its workers."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [BIN / command[0], *command[1:]], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024)


def suite(driver: str, device: str) -> Iterator[str]:
    from asv import util  # Only here, so that the other sections run where asv is not installed.

    with tempfile.TemporaryDirectory() as folder:
        cost("clsyncbench", "init", folder=folder)
        conf = Path(folder, "asv.conf.json")
        conf.write_text(
            json.dumps(
                util.load_json(conf, js_comments=True) | {"matrix": {"req": {"driver": [driver]}}, "reference": None}
            )
        )
        Path(folder, "benchmarks", "example.py").unlink()
        choice = ("--driver", driver, "--device", device)
        cost("clsyncbench", "run", "--quick", *choice, folder=folder)
        for options, limit in (((), "60 s"), (("--quick",), "10 s"), (("-b", r"launch\("), "none")):
            ours, asv = (
                cost("clsyncbench", "run", *options, *choice, folder=folder),
                cost("asv", "run", *options, folder=folder),
            )
            yield f"run {' '.join(options)}: {ours} (target: {limit})"
            yield f"    asv run: {asv}, {asv.seconds / ours.seconds:.2f}× (target: 1.25)"
        yield f"doctor: {cost('clsyncbench', 'doctor', *choice, folder=folder)} (target: 15 s)"
        yield f"devices: {cost('clsyncbench', 'devices', '--driver', driver, folder=folder)}"
        largest = max(path.stat().st_size for path in Path(folder, "results").rglob("*.json"))
        yield f"a record: {largest / 1e3:.0f} kB, so {365 * largest / 1e6:.0f} MB a year (target: 50 MB)"


def startup() -> Iterator[str]:
    for argument in ("--help", "list"):
        yield f"{argument}: {sorted(cost('clsyncbench', argument).seconds for _ in range(9))[4]:.2f} s (target: 0.3 s)"


def scale(counts: Sequence[int]) -> Iterator[str]:
    for count, machines in itertools.product(counts, (1, MANY_MACHINES)):
        if count < machines:
            continue
        with tempfile.TemporaryDirectory() as folder:
            write_history(Path(folder, "results"), count, machines)
            first, *_, last = map(str, sorted(Path(folder, "results").rglob("*.json")))
            for command in (
                ("clsyncbench", "check", "--machine", "made-up"),
                ("clsyncbench", "export", "--format", "json"),
                ("clsyncbench", "export", "--format", "csv"),
                ("clsyncbench", "report", "--no-asv"),
                ("clsyncbench", "compare", "--runs", first, last),
                ("clsyncbench", "accept", "--machine", "made-up"),
                ("python", "-c", "import clsyncbench; clsyncbench.load()"),
            ):
                name = " ".join(word for word in command[1:] if word not in (first, last))
                yield f"{count} default runs, {machines} machines, {name}: {cost(*command, folder=folder)}"
