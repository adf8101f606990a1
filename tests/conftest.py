import json
import os
import platform
import re
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from clsyncbench.catalogue.loading import built_in
from clsyncbench.records import store
from tools.faults import build_faulty, library_of

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
FROZEN = ROOT / "tests" / "records"
CATALOGUE = built_in()
CASES = CATALOGUE.cases
FINISH, EVENT, CONTROL = "roundtrip.launch(wait=finish)", "roundtrip.launch(wait=event)", "pingpong.host_threads"
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="Intel's runtime needs an x86-64 processor")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@dataclass
class User:
    """Someone at a shell in an empty folder, on a machine whose system drivers are those in `vendors`."""

    folder: Path
    variables: dict = field(default_factory=dict)

    def __post_init__(self):
        self.results, self.vendors, self.temporary = (self.folder / name for name in ("results", "vendors", "tmp"))
        self.vendors.mkdir()
        self.temporary.mkdir()

    @property
    def environment(self):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OCL_ICD", "POCL", "PYTHONUNBUFFERED"))
        }
        own = {
            "OCL_ICD_VENDORS": str(self.vendors),
            "CLSYNCBENCH_MACHINE": "made-up",
            "TMPDIR": str(self.temporary),
            "FAULTY_POCL_CACHE": str(self.folder.parent / "pocl-cache"),
        }
        return {**inherited, "PATH": f"{BIN}:{os.environ['PATH']}", **own, **self.variables}

    def start(self, *command):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*map(str, command)], cwd=self.folder, env=self.environment, text=True, **pipes)

    def shell(self, *command, status=0):
        with self.start(*command) as process:
            try:
                out, err = process.communicate(timeout=1200)
            finally:
                process.kill()
        # A result's reason may hold the traceback of a case, but none of ours may be printed.
        assert "Traceback" not in err and not re.search(r"(?m)^Traceback", out), out + err
        failures = re.findall(r'"outcome":"(?!ok|unsupported).*?"median_s"', out)
        assert process.returncode == status, f"{failures or out[-2000:]}\n{err[-2000:]}"
        return subprocess.CompletedProcess(command, status, out, err)

    def __call__(self, *arguments, status=0):
        return self.shell("clsyncbench", *arguments, status=status)

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def measure(self, driver, *patterns, status=0, options=("--quick",)):
        chosen = [argument for pattern in patterns for argument in ("-b", pattern)]
        return {row["case"]: row for row in self.json("run", "--driver", driver, *chosen, *options, status=status)}

    def runs(self):
        return list(store.read_runs(self.results, lambda file: pytest.fail(str(file))))

    def store(self, *runs):
        return [store.save(self.results, run) for run in runs]

    def processes(self):
        """Whatever is still alive of what this user started."""
        alive = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMPDIR", "").startswith(str(self.temporary)):
                    alive.append(process)
        return alive


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


def wait_until(condition):
    give_up = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


@pytest.fixture(scope="session")
def pocl():
    return library_of("pocl")


@pytest.fixture
def plant(tmp_path, pocl):
    """Build a driver that is PoCL with one fault, always at the same path."""

    def build(fault="NONE", **settings):
        return build_faulty(tmp_path / "libfaulty.so", fault, **{"REAL": pocl, **settings})

    return build
