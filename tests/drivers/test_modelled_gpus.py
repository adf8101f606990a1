"""GPUs that we lack, as tests/modelled_gpus.h has them. Each must end in true outcomes."""

import pytest

from tests.conftest import FINISH, needs_x86
from tests.drivers.test_real_drivers import not_ok
from tools.faults import library_of

ECHO = "pingpong.atomic(memory={}, protocol=loadstore, order=relaxed, lines=1, polling=plain, bits=32)"
SHARING = [ECHO.format(memory) for memory in ("svm", "usm", "mapped")]
MAPPED = [
    "wait=flag_mapped.$",
    "slots.memory=mapped, slots=16",
    "payload.memory=mapped, bytes=(64|65536).$",
    "copies.bytes=65536",
    "stream.memory=mapped",
]


@pytest.mark.parametrize(
    ("model", "route"),
    [
        ("ROCM", "CL_MEM_USE_HOST_PTR with CL_MEM_SVM_ATOMICS"),
        ("NEO", "CL_MEM_FORCE_HOST_MEMORY_INTEL"),
        ("RUSTICL", "CL_MEM_USE_HOST_PTR"),
        ("MALI", "CL_MEM_ALLOC_HOST_PTR"),
    ],
)
def test_each_gets_a_ping_pong_by_its_own_route(user, plant, model, route):
    rows = user.measure(plant(model), *SHARING, *MAPPED, "launch.wait=map")
    svm, usm, mapped = map(rows.get, SHARING)
    assert not_ok(rows).keys() == {svm["case"], *([] if model == "NEO" else [usm["case"]])}
    assert mapped["note"].endswith(f"; made by {route}") and mapped["device_kind"] == "gpu"
    assert (mapped["guaranteed"], usm["guaranteed"]) == (False, False)
    assert rows["pingpong.payload(memory=mapped, bytes=65536)"]["details"]["part_bytes"] in (16384, 32768, 65536)


def test_a_queue_gets_high_priority_where_that_is_offered(user, plant):
    assert not_ok(user.measure(plant("MALI"), "beside_kernel.*priority=high")) == {}


def test_with_no_live_route_no_case_has_to_stall(user, plant):
    driver = plant("CLVK")
    rows = user.measure(driver, "mapped(?!.*bits=64)")
    assert len(rows) > 10
    (reason,) = {row["reason"] for row in rows.values()}
    assert reason.endswith("mapped buffer (tried: CL_MEM_ALLOC_HOST_PTR, CL_MEM_USE_HOST_PTR)")
    findings = user.json("doctor", "--driver", driver)["targets"][0]["findings"]
    assert (findings["mapped_route"]["answer"], findings["visibility/mapped/atomic"]["answer"]) == ("none", "neither")


@needs_x86
def test_slow_pipes_get_less_work_and_a_1_2_device_none(user, plant):
    log, intel = user.folder / "long kernels", library_of("intel")
    log.touch()
    (row,) = user.measure(plant("ROCM", REAL=intel, FILE_=str(log)), "native.reserve=plain, bytes=4,").values()
    assert (row["outcome"], row["details"]["packets"] <= 8192, log.read_text()) == ("ok", True, "")
    rows = user.measure(
        plant("GFX8", REAL=intel), FINISH, "device_enqueue", "native.reserve=plain, bytes=4,", SHARING[2]
    )
    assert sorted(not_ok(rows).values()) == [
        f"the driver does not advertise {one}" for one in ("device-side enqueue", "pipes")
    ]


@pytest.mark.parametrize(
    ("case", "kernel", "find", "replace"),
    [
        (SHARING[2], "echo", "word seen = shared_load(ping);", "word seen = shared_load(ping) & 0;"),
        ("slots.memory=mapped, slots=256", "echo_slots", "!ended; polls++)", "!ended; polls++, seen = rounds)"),
        ("payload.memory=mapped, bytes=64", "invert_small", "(uint)seen == box->answered + 1", "false"),
        ("primitives.group_pingpong", "group_pingpong", "device_release(&state[PONG], round);", ""),
    ],
)
def test_a_kernel_that_waits_in_vain_ends_before_a_watchdog(user, plant, case, kernel, find, replace):
    log = user.folder / "long kernels"
    driver = plant("MALI", FILE_=str(log), FIND=find, REPLACE=replace)
    for _ in range(2):  # PoCL compiles inside a first launch.
        log.write_text("")
        (row,) = user.measure(driver, case).values()
    assert row["outcome"] == "unsupported"
    assert [line for line in log.read_text().splitlines() if float(line.split()[1]) > 0.5] == []


def test_a_device_with_no_compiler_supports_nothing(user, plant):
    rows = user.measure(plant("NO_COMPILER"), FINISH, "pipes.buffer")
    assert {(row["outcome"], row["reason"]) for row in rows.values()} == {("unsupported", "the device has no compiler")}


@pytest.mark.parametrize(
    ("fault", "call"),
    [
        ("CRASH_IN_GET_BINARY", "asking for a program's binary"),
        ("CRASH_IN_LOAD_BINARY", "loading a program's binary"),
        ("CRASH_IN_UUID", "asking for the UUID"),
    ],
)
def test_an_optional_call_that_crashes_costs_no_case(user, plant, fault, call):
    rows = user.json("run", "--driver", plant(fault), "--reference", "pocl", "-b", FINISH, "--least-effect", "500")
    assert [(row["outcome"], row["processes"] >= 10) for row in rows] == [("ok", True)] * 2
    assert [problem.reason.partition(" is left out")[0] for problem in user.runs()[0].problems] == [call]


@needs_x86
def test_a_promise_depends_on_forward_progress_but_stale_data_is_never_excused(user, plant):
    cases = [SHARING[0], SHARING[1], "roundtrip.launch(wait=flag)"]
    for driver, promised in (("pocl", True), ("intel", False)):
        rows = user.measure(driver, *cases)
        assert [(rows[case]["outcome"], rows[case]["guaranteed"]) for case in cases[::2]] == [
            ("ok", promised),
            ("ok", True),
        ]
        assert rows[cases[1]]["outcome"] == "ok"
    stale = plant("MISCOMPILE", REAL=library_of("intel"), FIND="= ~fetched[k];", REPLACE="= fetched[k];")
    (row,) = user.measure(stale, "payload.memory=svm, bytes=4096", status=1).values()
    assert row["outcome"] == "wrong"
