import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clsyncbench.catalogue.loading import FAMILIES
from tests.conftest import CATALOGUE, FINISH, OCLGRIND, ROOT, needs_x86
from tools.faults import library_of

URGENT = "load.beside_kernel(busy=all, priority=high)"
SVM_CAS = "pingpong.atomic(memory=svm, protocol=cas, order=relaxed, lines=1, polling=plain, bits=32)"


def old_pocl():
    found = list(Path("/usr/lib").glob("*/libpocl.so.2.10.*"))
    return found[0] if found else pytest.skip("it needs Debian 12's libpocl2")


def not_ok(rows):
    """Work-groups that wait for each other are at the scheduler's mercy, so on a busy machine they may say so."""
    crowded_out = ("ran at the same time", "gave up waiting for another", "no echo of write")
    return {
        name: row["reason"]
        for name, row in rows.items()
        if row["outcome"] != "ok"
        and not (row["outcome"] == "unsupported" and any(why in row["reason"] for why in crowded_out))
    }


@needs_x86
def test_intel_runs_the_whole_default_suite_and_its_known_fault_fails_no_run(user):
    rows = user.measure("intel")
    assert list(rows) == [case.name for case in CATALOGUE.select()]
    known = rows.pop("pipes.native(reserve=sub_group, bytes=4, group=256, batch=1)")
    assert (known["outcome"], "cannot link" in known["known_fault"]) == ("build_failed", True)
    assert "sub_group_reserve_write_pipe" in known["reason"]
    assert not_ok(rows) == {
        "roundtrip.chain(link=semaphore)": "the driver does not advertise semaphores",
        URGENT: "the driver does not advertise priority hints for queues",
    }
    assert rows["pipes.ordered(bytes=4)"]["details"]["in_place"] == 1
    # With fewer small packets, most of a transfer's time would be that of its two launches.
    small, large = (rows[f"pipes.buffer(bytes={size}, group=256, batch=1)"]["details"]["packets"] for size in (4, 64))
    assert small == 16 * large
    narrow, wide = (rows[f"pointers.chase(bits={bits}, live=1, kib=512)"] for bits in (32, 64))
    assert wide["details"]["ratio"] == pytest.approx(wide["median_s"] / narrow["median_s"], rel=1e-3)
    assert [one["verdict"] for one in user.json("check") if one["case"] == known["case"]] == ["known"]


@needs_x86
def test_a_compiler_that_breaks_our_checker_makes_no_sound_case_wrong(user):
    """On AMD's family 26 this version gets vector division wrong, as in the audit kernel."""
    assert {
        row["outcome"] for row in user.measure("intel==2024.2.1", "pipes.buffer", "primitives.barrier").values()
    } == {"ok"}


@pytest.mark.parametrize("driver", ["pocl", pytest.param("intel", marks=needs_x86)])
def test_what_depends_on_the_scheduler_works_at_least_once(user, driver):
    waiting = {
        case.name for case in CATALOGUE.select(["primitives.lock", "group_pingpong", "via=barrier", "second_queue"])
    }
    for _ in range(20):
        waiting -= {name for name, row in user.measure(driver, *waiting).items() if row["outcome"] == "ok"}
        if not waiting:
            break
    assert waiting == set()


@needs_x86
def test_a_second_queue_works_on_a_host_with_some_other_work(user):
    script = (
        "import time\nfor _ in range(60000):\n end = time.monotonic() + 0.004\n while "
        "time.monotonic() < end: pass\n time.sleep(0.006)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as other:
        try:
            rows = user.measure("intel", "second_queue", options=())
        finally:
            other.kill()
    assert [(row["outcome"], row["reason"]) for row in rows.values()] == [("ok", "")] * 2


def test_a_user_event_is_tried_on_a_device_that_runs_kernels_inside_the_enqueue(user):
    """Debian 12's PoCL 3.1 really hangs there."""
    user.variables["POCL_DEVICES"] = "basic"
    assert user.measure("pocl", "user_event")["roundtrip.user_event"]["outcome"] == "ok"
    (row,) = user.measure(old_pocl(), "user_event", status=1, options=("--quick", "--deadline", "3")).values()
    assert (row["driver_version"][:3], row["outcome"]) == ("3.1", "timeout")


def test_pocl_runs_all_but_what_it_does_not_advertise(user):
    missing = not_ok(user.measure("pocl"))
    pipes = {case.name for case in CATALOGUE.select([r"pipes\.(native|ordered)"])}
    assert missing.keys() == pipes | {
        "roundtrip.chain(link=semaphore)",
        "roundtrip.chain(link=device_enqueue)",
        URGENT,
    }
    assert {missing[name] for name in pipes} == {"the driver does not advertise pipes"}


def test_a_device_that_runs_kernels_inside_the_enqueue_has_no_ping_pong(user):
    user.variables["POCL_DEVICES"] = "basic"
    rows = user.measure("pocl")
    assert rows[FINISH]["outcome"] == "ok"
    assert rows[SVM_CAS]["outcome"] == "unsupported"
    assert "inside the enqueue" in rows[SVM_CAS]["reason"]


def test_rusticl_ends_every_case_in_a_true_outcome(user):
    user.variables |= {"LP_CL": "1", "RUSTICL_ENABLE": "llvmpipe"}
    (user.vendors / "rusticl.icd").write_text("libRusticlOpenCL.so.1\n")
    rows = user.measure("system")
    early = rows.pop(FINISH)
    assert (early["outcome"], "after a clFlush" in early["known_fault"]) == ("wrong", True)
    assert {row["outcome"] for row in rows.values()} == {"ok", "unsupported"}
    assert {name.partition(".")[0] for name, row in rows.items() if row["outcome"] == "ok"} == set(FAMILIES) - {
        "ordering"
    }
    assert "65,535" in rows["ordering.host(memory=mapped, test=coherence, order=relaxed)"]["reason"]
    assert "65,535" in rows[SVM_CAS.replace("svm", "mapped")]["reason"]


def test_oclgrind_finds_no_race_and_no_stray_access(user, plant):
    """Each worker overwrites Oclgrind's log, so it is a pipe's other end that collects them."""
    log = user.folder / "oclgrind.log"
    os.mkfifo(log)
    user.variables |= {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_CHECK_API": "0", "OCLGRIND_LOG": str(log)}

    def logged(driver, *patterns):
        with (user.folder / "collected").open("w+b") as collected, log.open("r+b", buffering=0) as held_open:
            reader = subprocess.Popen(["cat", log], stdout=collected)
            rows = user.measure(driver, *patterns, options=("--quick", "--deadline", "120"))
            held_open.close()
            reader.wait(60)
            collected.seek(0)
            return rows, collected.read().decode()

    # Using a buffer while it is mapped is undefined on purpose, and marked so.
    assert "Invalid write to mapped buffer" in logged(OCLGRIND, "launch.wait=flag_mapped")[1]
    rows, complaints = logged(OCLGRIND, "^(?!.*(mapped|user_event))")
    assert complaints == ""
    assert sum(row["outcome"] == "ok" for row in rows.values()) > 50
    assert {row["device_kind"] for row in rows.values()} == {"simulator"}

    racy = plant(
        "MISCOMPILE",
        REAL=OCLGRIND,
        FIND="device_add(&counters[get_global_id(0) * spread], 1)",
        REPLACE="counters[0]++",
    )
    _, complaints = logged(racy, "primitives.atomic(space=global, contended=yes)")
    assert "data race" in complaints


def test_oclgrinds_two_hangs_are_known(user):
    rows = user.measure(OCLGRIND, "launch.wait=callback", "user_event", options=("--quick", "--deadline", "5"))
    assert [(row["outcome"], "Oclgrind" in row["known_fault"]) for row in rows.values()] == [("timeout", True)] * 2


def test_a_default_run_has_ten_processes_an_interval_and_a_tail(user):
    (row,) = user.measure("pocl", FINISH, options=()).values()
    assert row["processes"] == 10
    assert row["ci_low_s"] <= row["median_s"] <= row["ci_high_s"] <= row["max_s"]
    assert row["cpu_s"] > 0
    text = next(user.results.rglob("*.json")).read_text()
    assert str(Path.home()) + "/" not in text
    assert str(user.folder) not in text


def test_tails_are_of_the_medians_population_and_cpu_time_has_no_python_in_it(user):
    rows = user.measure("pocl", r"pingpong.atomic\(memory=svm", "after_idle", options=())
    assert all(row["p99_s"] > 0.9 * row["median_s"] for row in rows.values() if row["p99_s"])
    # A thread cannot use more CPU time than passes, but for the two readings of its clock.
    woken = rows["roundtrip.after_idle(idle_ms=5)"]
    assert woken["cpu_s"] < woken["median_s"] + 10e-6


@pytest.mark.parametrize("driver", ["pocl", pytest.param("intel", marks=needs_x86)])
def test_the_ring_delivers_exactly_once_while_both_sides_run(user, driver):
    user.variables |= {"OCL_ICD_VENDORS": library_of(driver), "PYTHONPATH": str(ROOT)}
    assert "exactly once" in user.shell(sys.executable, Path(__file__).with_name("ring_stress.py")).stdout


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
def test_nvidia_has_stand_ins_that_say_so(user):
    (user.vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    rows = user.measure("system")
    mapped = rows[SVM_CAS.replace("svm", "mapped").replace("cas", "loadstore")]
    assert (mapped["outcome"], mapped["guaranteed"]) == ("ok", False)
    assert "stands in" in rows["pipes.ring(bytes=4, group=256, batch=1)"]["note"]
