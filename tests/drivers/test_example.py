"""`example` writes programs that build without a warning, run, and notice a driver's fault."""

import re

import pytest

from tests.conftest import FINISH, needs_x86

ATOMIC = "pingpong.atomic(memory={}, protocol={}, order={}, lines=1, polling={}, bits={})"
PAYLOAD = "pingpong.payload(memory=mapped, bytes=64)"


def built_and_run(user, case, driver, *options, status=0):
    user.variables["CFLAGS"] = "-Wall -Wextra -Werror"
    user("example", case, "--driver", driver, "--output", "my example", *options)
    return user.shell("sh", "my example/run.sh", status=status)


@pytest.mark.parametrize(
    "case",
    [
        *(f"roundtrip.launch(wait={wait})" for wait in ("finish", "poll", "read", "map", "flag_usm")),
        "roundtrip.cpu_time(wait=callback, kernel_us=100)",
        ATOMIC.format("svm", "cas", "seq_cst", "plain", 32),
        ATOMIC.format("system", "loadstore", "relaxed", "plain", 32),
    ],
)
def test_each_sort_of_case_runs_in_c(user, case):
    printed = built_and_run(user, case, "pocl").stdout
    assert float(re.search(r"([\d.]+) ns (elapsed )?per (launch|round trip)", printed)[1]) > 0


@needs_x86
def test_a_payload_of_any_size_runs_on_intels_runtime(user):
    assert "per round trip" in built_and_run(user, "payload.memory=svm", "intel", "-a", "bytes=40004").stdout


@pytest.mark.parametrize(
    ("model", "case", "source"),
    [
        ("ROCM", PAYLOAD, "CL_MEM_USE_HOST_PTR with CL_MEM_SVM_ATOMICS"),
        ("NEO", ATOMIC.format("mapped", "loadstore", "relaxed", "calibrated", 32), "best * PLACE_WORDS"),
    ],
)
def test_a_gpus_example_has_its_route_and_its_calibration(user, plant, model, case, source):
    assert "per round trip" in built_and_run(user, case, plant(model)).stdout
    assert source in (user.folder / "my example" / "host.c").read_text()


def test_the_program_checks_every_word_and_never_waits_for_ever(user):
    built_and_run(user, "pingpong.payload(memory=svm, bytes=4096)", "pocl")
    for find, replace, told in (
        ("= ~fetched[k];", "= fetched[k];", "differing"),
        ("mailbox_answer(&box, 1);", "return;", "give_up"),
    ):
        kernel = user.folder / "my example" / "messages.cl"
        kernel.write_text(kernel.read_text().replace(find, replace))
        assert told in user.shell("sh", "my example/run.sh", status=1).stderr
    assert "is not empty" in user("example", FINISH, "--driver", "pocl", "--output", "my example", status=2).stderr
    assert "return;" in kernel.read_text()


def test_the_script_keeps_the_libraries_that_the_user_had(user):
    user.variables["LD_LIBRARY_PATH"] = "/inherited"
    user("example", FINISH, "--driver", "pocl[LD_LIBRARY_PATH=/given]", "--output", "mine")
    (program := user.folder / "mine" / "host").write_text('#!/bin/sh\necho "$LD_LIBRARY_PATH"')
    program.chmod(0o755)
    searched = user.shell("sh", "mine/run.sh").stdout.strip().split(":")
    assert (searched[0], searched[-1]) == ("/given", "/inherited")


def test_it_says_why_there_is_no_example(user, plant):
    assert "these have: roundtrip.launch" in user("example", "pipes.ring", status=2).stderr
    assert "takes one case" in user("example", "roundtrip.launch", status=2).stderr
    assert "wrong: clFinish returned" in user("example", FINISH, "--driver", plant("EARLY_FINISH"), status=1).stdout
    assert not list(user.folder.glob("example-*"))
