import json
import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import settings

from clsyncbench.drivers.download import installed_prefix
from clsyncbench.drivers.locate import libraries_at
from clsyncbench.drivers.spec import parse_spec
from clsyncbench.records import store

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
FINISH = "roundtrip.launch(wait=finish)"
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
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OCL_ICD", "POCL"))}
        own = {
            "OCL_ICD_VENDORS": str(self.vendors),
            "CLSYNCBENCH_MACHINE": "made-up",
            "TMPDIR": str(self.temporary),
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
        assert "Traceback" not in out + err, out + err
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
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if os.fsencode(f"TMPDIR={self.temporary}") in (process / "environ").read_bytes():
                    alive.append(int(process.name))
            except OSError:
                continue
        return alive


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


def library_of(spec):
    return libraries_at(installed_prefix(parse_spec(spec), print))[0]


@pytest.fixture(scope="session")
def pocl():
    return library_of("pocl")


@pytest.fixture
def plant(tmp_path, pocl):
    """Build a driver that is PoCL with one fault, always at the same path."""

    def build(fault="NONE", **settings):
        defines = [f"-D{name}={json.dumps(value)}" for name, value in {"REAL": pocl, **settings}.items()]
        library = tmp_path / "libfaulty.so"
        library.unlink(missing_ok=True)
        source = ROOT / "tests" / "faulty_driver.c"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-w", f"-DFAULT={fault}", *defines, "-o", library, source], check=True
        )
        return library

    return build
