"""The commands on Windows. On Linux they run under Wine, whose timings mean nothing."""

import json
import shutil
import subprocess
import sys
from contextlib import nullcontext

import psutil
import pytest

from clsyncbench.catalogue.loading import FAMILIES
from tests.conftest import FINISH, FROZEN, User, wait_until
from tests.drivers.test_real_drivers import URGENT, not_ok
from tests.other_systems import wine

IS_WINDOWS = sys.platform == "win32"
pytestmark = pytest.mark.skipif(not (IS_WINDOWS or shutil.which("wine")), reason="it needs Windows or Wine")
TROUBLE = """
import ctypes, os, pathlib, time
from clsyncbench import case

@case()
def hang(device):
    pathlib.Path(f"hanging-{os.getpid()}").touch()
    time.sleep(600)

@case()
def crash(device):
    ctypes.memset(0, 0, 1)
"""


class WindowsUser(User):
    """Its pipes have Windows' usual code page, and not UTF-8."""

    def start(self, module, *arguments):
        python = [sys.executable] if IS_WINDOWS else ["wine", wine.PYTHON]
        return subprocess.Popen(
            [*python, "-m", module, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment | ({} if IS_WINDOWS else wine.VARIABLES),
            encoding="cp1252",
            errors="replace",
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )

    def workers(self):
        found = psutil.process_iter(["cmdline", "cwd"])
        return [one for one in found if "start.py" in str(one.info["cmdline"]) and one.info["cwd"] == str(self.folder)]


@pytest.fixture(scope="module")
def system():
    with nullcontext() if IS_WINDOWS else wine.running():
        yield


@pytest.fixture
def user(system, tmp_path):
    (tmp_path / "Änn's work" / "benchmarks").mkdir(parents=True)
    (tmp_path / "Änn's work" / "benchmarks" / "trouble.py").write_text(TROUBLE)
    return WindowsUser(tmp_path / "Änn's work")


def test_every_family_verifies_and_is_reported_beside_linuxs_records(user):
    rows = user.measure("intel", "^(?!trouble)", options=("--quick", "--deadline", "60"))
    uncounted = {name for name, row in rows.items() if "does not count CPU time" in row["reason"]}
    assert uncounted == (set() if IS_WINDOWS else {name for name in rows if ".cpu_" in name})
    expected = {
        "roundtrip.chain(link=semaphore)",
        "pipes.native(reserve=sub_group, bytes=4, group=256, batch=1)",
        URGENT,
    }
    assert {name: why for name, why in not_ok(rows).items() if name not in expected | uncounted} == {}
    assert {name.partition(".")[0] for name, row in rows.items() if row["outcome"] == "ok"} == set(FAMILIES)
    (run,) = user.runs()
    assert (run.host.architecture, run.host.kernel.split()[0], bool(run.host.cpu)) == ("x86_64", "Windows", True)
    assert "Z:" not in next(user.results.rglob("*.json")).read_text("utf-8")

    shutil.copytree(FROZEN / "format1" / "h100-host", user.results / "h100-host")
    assert {row["machine"] for row in json.loads(user("export").stdout)} == {"made-up", "h100-host"}
    assert " µs" in user("report", "--format", "text").stdout
    user("report")
    assert "made-up" in (front := (user.folder / "site" / "index.html").read_text("utf-8")) and "H100" in front
    assert (user.folder / "site" / "asv" / "index.json").exists()


def test_a_hang_and_a_crash_cost_only_their_cases(user):
    rows = user.measure("intel", "trouble", FINISH, status=1, options=("--quick", "--deadline", "10"))
    assert [rows[name]["outcome"] for name in ("trouble.hang", "trouble.crash", FINISH)] == ["timeout", "crashed", "ok"]
    assert "failed" in user("check", status=1).stdout
    user("accept")
    user("inspect", "trouble.hang", "--driver", "intel", "--output", "bug", "--deadline", "5", status=1)
    assert "in hang" in (user.folder / "bug" / "stacks.txt").read_text("utf-8", "replace")
    assert user.workers() == []


def test_two_sides_take_turns_and_none_outlives_a_kill(user):
    said = user("compare", "intel", "intel[A=1]", "-b", FINISH, "--least-effect", "900").stdout
    assert "(2026.2.1) > " in said and "1 same" in said and "whole processes" not in said
    with user.start("clsyncbench", "compare", "intel", "intel", "-b", "trouble.hang", "--deadline", "500") as process:
        wait_until(lambda: list(user.folder.glob("hanging-*")))
        assert len(user.workers()) == 2
        process.kill()
    wait_until(lambda: not user.workers())


@pytest.mark.skipif(IS_WINDOWS, reason="it changes the registry")
def test_a_registered_driver_is_the_systems_and_asv_measures_it(user):
    user("devices", "--driver", "intel")
    library = wine.as_windows_has_it(next(wine.FOLDER.glob("cache/drivers/*/Library/bin/intelocl64.dll")))
    key = r"HKLM\SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}\0007"

    def registry(*arguments):
        subprocess.run(
            ["wine", "reg", *arguments, "/f"], env=user.environment | wine.VARIABLES, check=True, **wine.QUIET
        )

    registry("add", key, "/v", "OpenCLDriverName", "/d", library)
    registry("add", r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors", "/v", r"C:\gone.dll", "/t", "REG_DWORD", "/d", "0")
    try:
        said = user("doctor", "--deadline", "60", status=1).stdout
        assert "with system:intel" in said and "system:gone.dll: it cannot be loaded" in said
        registry("delete", r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors", "/va")
        user("init")
        conf = user.folder / "asv.conf.json"
        conf.write_text("".join(line for line in conf.read_text().splitlines(True) if "intel==" not in line))
        assert "wait=finish" in user.shell("asv", "run", "--quick", "-b", "launch.wait=finish").stdout
        assert [target.driver for target in user.runs()[0].targets] == ["system:intel"]
    finally:
        registry("delete", key)
        registry("delete", r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors", "/va")
