"""Signals, a full disk, no network, one core, a busy host, and two runs at once."""

import os
import signal
import subprocess
import sys
from datetime import timedelta

import pytest

from clsyncbench.records import store
from tests.conftest import FINISH, wait_until


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_keeps_its_measurements_and_leaves_no_worker(user, number):
    # A shell that starts the tests in the background has them ignore Ctrl-C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with user.start("clsyncbench", "run", "--driver", "pocl", "-b", "pingpong") as process:
        signal.signal(signal.SIGINT, before)
        wait_until(lambda: any(t.results for run in store.read_runs(user.results, print) for t in run.targets))
        process.send_signal(number)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-9 if number == signal.SIGKILL else 130)
    wait_until(lambda: not user.processes())
    (run,) = user.runs()
    assert not run.complete
    assert any(result.median_s for result in run.targets[0].results)
    assert "partial" in user("check", status=1).stdout
    user("devices", "--driver", "pocl")
    assert not list(user.temporary.iterdir())


def test_two_runs_at_once_take_turns_and_both_are_kept(user):
    command = ("clsyncbench", "run", "--driver", "pocl", "-b", FINISH)
    with user.start(*command) as one, user.start(*command) as other:
        said = one.communicate()[1] + other.communicate()[1]
    assert (one.returncode, other.returncode) == (0, 0)
    assert "Waiting for another" in said
    first, second = user.runs()
    assert first.started + timedelta(seconds=first.duration_s - 0.05) <= second.started
    assert first.complete and second.complete


def test_a_full_disk_is_told_in_a_line_and_spoils_no_record(user):
    user.measure("pocl", FINISH)
    before = user.runs()
    said = user.shell(
        "bash", "-c", "ulimit -f 2; exec clsyncbench run --driver pocl --quick -b roundtrip", status=2
    ).stderr
    assert "cannot write" in said.splitlines()[-1]
    after = user.runs()
    assert after[0] == before[0]
    assert not any(run.complete for run in after[1:])
    assert not list(user.results.rglob("*.tmp"))
    user.shell("bash", "-c", "clsyncbench export >/dev/full", status=2)


def test_results_that_cannot_be_stored_are_refused_before_measuring(user):
    (user.folder / "taken").write_text("a file")
    said = user("run", "--driver", "pocl", "--results", "taken", status=2).stderr
    assert "cannot write" in said
    assert "Measuring" not in said


def test_a_cache_that_cannot_be_written_is_done_without(user, pocl):
    user.variables["CLSYNCBENCH_CACHE"] = "/proc/no-such-cache"
    assert user.measure(pocl, FINISH)[FINISH]["outcome"] == "ok"
    assert "CLSYNCBENCH_CACHE" in user("run", "--driver", "pocl", status=2).stderr


def test_without_a_network_cached_drivers_run_and_a_download_leaves_nothing(user, pocl):
    user.variables |= {"UV_OFFLINE": "1"}
    rows = user.measure("pocl", FINISH, options=("--quick", "--driver", "intel==2021.4.0"), status=1)
    assert rows[FINISH]["outcome"] == "ok"
    (problem,) = user.runs()[0].problems
    assert (problem.driver, problem.expected) == ("intel==2021.4.0", False)
    assert "cannot be installed" in problem.reason


def test_what_a_killed_download_left_is_no_driver(user, pocl):
    prefix = user.folder / "cache" / "drivers" / "intel-2026.2.1"
    (prefix / "lib").mkdir(parents=True)
    (prefix / "lib" / "libintelocl.so").symlink_to(pocl)
    user.variables |= {"CLSYNCBENCH_CACHE": str(user.folder / "cache"), "UV_OFFLINE": "1"}
    assert "cannot be installed" in user("run", "--driver", "intel", status=2).stderr
    assert not prefix.exists()


def test_on_one_core_spinning_cases_say_why_they_cannot_run(user):
    core = str(min(os.sched_getaffinity(0)))
    patterns = ("-b", "roundtrip.launch", "-b", "pingpong.(atomic|host)", "-b", "group_pingpong")
    user.shell("taskset", "-c", core, "clsyncbench", "run", "--driver", "pocl", "--quick", *patterns)
    results = user.runs()[0].targets[0].results
    assert {r.params["wait"] for r in results if r.median_s} == {"finish", "event", "read", "map"}
    assert all("one usable core" in r.reason for r in results if not r.median_s)


def test_a_busy_host_is_flagged(user):
    hogs = [subprocess.Popen([sys.executable, "-c", "for _ in range(10**10): pass"]) for _ in os.sched_getaffinity(0)]
    try:
        said = user("run", "--driver", "pocl", "-b", FINISH).stdout
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert "Noisy" in said
