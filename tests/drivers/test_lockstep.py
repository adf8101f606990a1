"""Real drivers side by side, with slowdowns and mishaps planted in them."""

import shutil
import time

import pytest

from tests.conftest import EVENT, FINISH, wait_until


def test_two_copies_of_a_driver_that_slows_down_by_the_clock_are_published_alike(user, plant):
    first = plant("DRIFT", PERCENT=100, SINCE=time.clock_gettime(time.CLOCK_MONOTONIC))
    second = shutil.copy(first, first.with_name("copy.so"))
    user("run", "--driver", first, "--driver", second, "-b", FINISH)
    ours, theirs = (target.results[0] for target in user.runs()[0].targets)
    # The delay is a multiple of the launch's own time, so the last processes are far slower than the first.
    assert max(ours.medians_s[5:]) > 1.3 * min(ours.medians_s[:5])
    assert ours.ci_low_s / 1.05 <= theirs.median_s <= ours.ci_high_s * 1.05
    (judgement,) = user.json(
        "compare", "--runs", *(f"{user.runs()[0].id}@{one.driver}" for one in user.runs()[0].targets)
    )
    assert judgement["low"] < 1.05 and judgement["high"] > 0.95


@pytest.mark.parametrize(
    ("fault", "settings", "measures"),
    [
        ("SLOW_FINISH", {"PERCENT": 900}, {"median"}),
        ("STALL", {"EVERY": 40, "PERCENT": 3000}, {"p99"}),
        ("LEAK", {}, {"memory growth", "median"}),
    ],
)
def test_compare_catches_what_was_planted(user, plant, pocl, fault, settings, measures):
    (judgement,) = user.json("compare", pocl, plant(fault, **settings), "-b", FINISH, "--least-effect", "50", status=1)
    assert (judgement["verdict"], judgement["measure"] in measures) == ("slower", True)
    assert judgement["rerun"].endswith(f"--least-effect 50 -b '{FINISH}'")
    assert not user.results.exists()


def test_with_a_reference_the_first_slow_night_is_red_and_its_command_works_when_pasted(user, plant):
    user.results = user.folder / "the results"
    stored = ("--results", user.results, "--least-effect", "100")
    for settings in ({"PERCENT": 0}, {"PERCENT": 900}):
        user(
            "run",
            "--driver",
            f"nightly={plant('SLOW_FINISH', **settings)}",
            "--reference",
            "pocl",
            "-b",
            FINISH,
            *stored,
        )
    (judgement,) = (one for one in user.json("check", *stored, status=1) if one["regression"])
    assert (judgement["subject"].endswith("with nightly"), judgement["ratio"] > 3) == (True, True)
    assert user.runs()[-1].targets[0].results[0].processes > 10
    user.shell("sh", "-c", judgement["rerun"])
    assert [target.driver for target in user.runs()[2].targets] == ["nightly", "pocl"]


def test_a_device_that_cannot_be_open_twice_is_compared_by_whole_processes(user, plant):
    driver = plant("EXCLUSIVE", FILE_=str(user.folder / "lock"))
    said = user(
        "run", "--driver", f"a={driver}", "--driver", f"b={driver}", "--quick", "-b", FINISH, "-b", EVENT
    ).stdout
    assert said.count("2 ok") == said.count("cannot be open twice") == 2


def test_no_suspended_worker_outlives_a_kill(user, pocl):
    with user.start("clsyncbench", "run", "--driver", "pocl", "--driver", pocl) as process:
        wait_until(lambda: "stopped" in [one.status() for one in user.processes()])
        process.kill()
    wait_until(lambda: not user.processes())


def test_one_failed_start_in_the_tenth_process_costs_no_sample(user, plant):
    # Discovery makes the first context.
    driver = plant("FAIL_START", FILE_=str(user.folder / "count"), NTH=11)
    (row,) = user.measure(driver, FINISH, options=()).values()
    assert (row["outcome"], row["processes"]) == ("ok", 10)
    assert "one worker did not start" in user.runs()[0].problems[0].reason


def test_a_device_that_vanishes_is_not_replaced_by_its_neighbour(user, plant):
    user.variables["POCL_DEVICES"] = "basic pthread"
    driver = plant("VANISH", FILE_=str(user.folder / "count"), NTH=1)
    first, second = user.json("run", "--driver", driver, "--quick", "-b", FINISH, status=1)
    assert (first["outcome"], "no longer offers the device" in first["reason"]) == ("crashed", True)
    assert (second["outcome"], "single-threaded" in second["device"]) == ("ok", False)


def test_a_library_replaced_in_mid_run_is_not_measured_under_the_old_hash(user, plant):
    count = user.folder / "count"
    slow = plant("SLOW_FINISH", PERCENT=900).rename(user.folder / "slow.so")
    driver = plant("FAIL_START", FILE_=str(count), NTH=1000)
    with user.start("clsyncbench", "run", "--driver", driver, "-b", "roundtrip.launch") as process:
        wait_until(lambda: count.exists() and count.stat().st_size > 2)
        slow.replace(driver)
        process.communicate()
    (run,) = user.runs()
    assert (process.returncode, "files were replaced during the run" in run.problems[0].reason) == (1, True)
    assert run.targets[0].results[0].processes < count.stat().st_size < 11


def test_a_damaged_cache_heals(user, pocl):
    cache = user.folder / "cache"
    user.variables["CLSYNCBENCH_CACHE"] = str(cache)
    user.measure(pocl, FINISH)
    files = [path for path in cache.rglob("*") if path.is_file()]
    assert {path.relative_to(cache).parts[0] for path in files} >= {"loops", "pocl", "digests"}
    for path in files:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert user.measure(pocl, FINISH)[FINISH]["outcome"] == "ok"
    assert len({run.targets[0].library_hash for run in user.runs()}) == 1


def test_a_download_with_a_truncated_library_is_fetched_again(user):
    prefix = user.folder / "cache" / "drivers" / "intel-2026.2.1"
    (prefix / "lib").mkdir(parents=True)
    (prefix / "lib" / "libintelocl.so").write_text("cut")
    (prefix / ".complete").write_text('{"lib/libintelocl.so": 1000}')
    user.variables |= {"CLSYNCBENCH_CACHE": str(user.folder / "cache"), "UV_OFFLINE": "1"}
    assert "Downloading" in user("devices", "--driver", "intel", status=2).stderr
