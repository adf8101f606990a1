import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from clsyncbench import catalogue
from tests.conftest import FINISH, OCLGRIND, ROOT, library_of, needs_x86

SVM_CAS = "pingpong.atomic(memory=svm, protocol=cas, order=relaxed, lines=1, polling=plain, bits=32)"


def not_ok(rows):
    """Work-groups that wait for each other are at the scheduler's mercy, so on a busy machine they may say so."""
    crowded_out = ("work-groups ran at the same time", "gave up waiting for another", "no echo of write")
    return {
        name: row["reason"]
        for name, row in rows.items()
        if row["outcome"] != "ok"
        and not (row["outcome"] == "unsupported" and any(why in row["reason"] for why in crowded_out))
    }


@needs_x86
def test_intel_runs_the_whole_default_suite(user):
    rows = user.measure("intel")
    assert list(rows) == [case.name for case in catalogue.select()]
    assert not_ok(rows) == {"roundtrip.chain(link=semaphore)": "the driver does not advertise semaphores"}
    assert all(row["median_s"] > 0 for row in rows.values() if row["outcome"] == "ok")
    assert rows["pipes.ordered(bytes=4)"]["details"]["in_place"] == 1
    assert rows["pointers.chase(bits=64, live=1, kib=512)"]["details"]["ratio"] > 0


@needs_x86
def test_an_advertised_feature_that_does_not_build_shows_its_log(user):
    (row,) = user.measure("intel", "pipes.native(reserve=sub_group, bytes=4, group=256, batch=1)", status=1).values()
    assert row["outcome"] == "build_failed"
    assert "sub_group_reserve_write_pipe" in row["reason"]


def test_pocl_runs_all_but_what_it_does_not_advertise(user):
    missing = not_ok(user.measure("pocl"))
    pipes = {case.name for case in catalogue.select([r"pipes\.(native|ordered)"])}
    assert missing.keys() == pipes | {
        "roundtrip.chain(link=semaphore)",
        "roundtrip.chain(link=device_enqueue)",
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
    assert {row["outcome"] for row in rows.values()} == {"ok", "unsupported"}
    assert {name.partition(".")[0] for name, row in rows.items() if row["outcome"] == "ok"} == set(catalogue.FAMILIES)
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
    rows, complaints = logged(OCLGRIND, "^(?!.*mapped)")
    assert complaints == ""
    assert sum(row["outcome"] == "ok" for row in rows.values()) > 50
    assert {row["device_kind"] for row in rows.values()} == {"simulator"}

    racy = plant(
        "MISCOMPILE",
        REAL=OCLGRIND,
        FIND="atomic_inc(&counters[get_global_id(0) * spread])",
        REPLACE="counters[0]++",
    )
    _, complaints = logged(racy, "primitives.atomic(space=global, contended=yes)")
    assert "data race" in complaints


def test_a_default_run_has_ten_processes_an_interval_and_a_tail(user):
    (row,) = user.measure("pocl", FINISH, options=()).values()
    assert row["processes"] == 10
    assert row["ci_low_s"] <= row["median_s"] <= row["ci_high_s"] <= row["max_s"]
    assert row["cpu_s"] > 0
    text = next(user.results.rglob("*.json")).read_text()
    assert str(Path.home()) + "/" not in text
    assert str(user.folder) not in text


def test_a_soak_reports_stalls_and_drift(user):
    (row,) = user.measure("pocl", FINISH, options=("--soak", "1")).values()
    assert (row["mode"], row["processes"]) == ("soak", 1)
    assert row["details"]["soak_rounds"] > row["details"]["soak_stalls"] >= 0
    assert row["details"]["soak_drift"] > 0


@pytest.mark.parametrize("driver", ["pocl", pytest.param("intel", marks=needs_x86)])
def test_the_ring_delivers_exactly_once_while_both_sides_run(user, driver):
    user.variables |= {"OCL_ICD_VENDORS": library_of(driver), "PYTHONPATH": str(ROOT)}
    assert "exactly once" in user.shell(sys.executable, ROOT / "tests" / "ring_stress.py").stdout


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
def test_nvidia_has_stand_ins_that_say_so(user):
    (user.vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    rows = user.measure("system")
    mapped = rows[SVM_CAS.replace("svm", "mapped").replace("cas", "loadstore")]
    assert (mapped["outcome"], mapped["guaranteed"]) == ("ok", False)
    assert "stands in" in rows["pipes.ring(bytes=4, group=256, batch=1)"]["note"]
