"""Each planted fault must end in its own outcome, with no number, and spoil no other case."""

import pytest

from tests.conftest import FINISH

EVENT, CONTROL = "roundtrip.launch(wait=event)", "pingpong.host_threads"
RING = "pipes.ring(bytes=4, group=256, batch=1)"
SVM = "pingpong.atomic(memory=svm, protocol=loadstore, order=relaxed, lines=1, polling=plain, bits=32)"
STORE = "out[get_group_id(0) * BLOCK_CHUNKS + index] = block[index];"


def miscompile(find, replace):
    return "MISCOMPILE", {"FIND": find, "REPLACE": replace}


FAULTS = {
    "early wait": (("EARLY_FINISH", {}), FINISH, "wrong", "returned after"),
    "early wait under a kernel's time": (("EARLY_FINISH", {}), RING, "wrong", "clFinish returned after"),
    "lost packet": (
        miscompile(STORE, f"if (get_global_id(0) != 7) {STORE}"),
        RING,
        "wrong",
        "stale or damaged",
    ),
    "doubled packet": (
        miscompile("= block[index];", "= block[index - (index == 7)];"),
        RING,
        "wrong",
        "exactly once",
    ),
    "packet doubled in one pass only": (
        miscompile("block[index] = first +", "block[index] = first - (pass == 1 && index == 7) +"),
        RING,
        "wrong",
        "exactly once",
    ),
    "never full": (
        miscompile("atomic_add(&status[REFUSED], GROUP_PACKETS);", ";"),
        RING,
        "wrong",
        "were due",
    ),
    "hang": (("HANG_IN_CALLBACK", {}), "roundtrip.launch(wait=callback)", "timeout", "in measurement"),
    "crash": (("CRASH_IN_MAP", {}), "roundtrip.launch(wait=map)", "crashed", "signal 11"),
    "error code": (("ERROR_IN_MID_LOOP", {}), "roundtrip.launch(wait=poll)", "crashed", "OUT_OF_RESOURCES"),
    "timestamps": (("WRONG_TIMESTAMPS", {}), "roundtrip.stage(stage=run)", "wrong", "device's clock"),
    "advertised but absent": (("BROKEN_SVM", {}), SVM, "crashed", "clSVMAlloc"),
    "advertised but deaf": (
        miscompile(
            "atomic_store_explicit(AS_ATOMIC(at), value,",
            "atomic_store_explicit(AS_ATOMIC(at), min(value, (word)2),",
        ),
        SVM,
        "timeout",
        "host never saw the kernel's write in round 3, slot 0",
    ),
    "one slot unserved": (
        miscompile("shared_store(pong, ++rounds);", "shared_store(pong, ++rounds * (get_local_id(0) != 255));"),
        "pingpong.slots(memory=svm, slots=256)",
        "timeout",
        "round 1, slot 255",
    ),
    "stale payload": (
        miscompile("= ~data[index];", "= ~data[index] + (index == 9);"),
        "pingpong.payload(memory=svm, bytes=64)",
        "wrong",
        "stale",
    ),
    "stale stream": (
        miscompile("!= place;", "!= place + (place == 99);"),
        "pipes.stream(memory=svm, bytes=64)",
        "wrong",
        "stale",
    ),
    "wrong load": (
        miscompile("sum += FETCH(table, at[k]);", "sum += FETCH(table, at[k] ^ (k == 1 && turn == 0));"),
        "pointers.gather(bits=64, live=2, kib=16, lanes=scattered)",
        "wrong",
        "checksums",
    ),
    "short chase": (
        miscompile("nodes[k] = NODE(table, at[k]);", "nodes[k] = table[at[k]];"),
        "pointers.chase(bits=32, live=1, kib=16)",
        "wrong",
        "node",
    ),
    "no barrier": (
        miscompile("#define meet() barrier(CLK_LOCAL_MEM_FENCE)", "#define meet()"),
        "primitives.barrier(scope=work_group)",
        "wrong",
        "barrier",
    ),
    "build error": (
        miscompile("#define GROUP_PACKETS", "planted nonsense;\n#define GROUP_PACKETS"),
        RING,
        "build_failed",
        "planted",
    ),
}


@pytest.mark.parametrize(("fault", "case", "outcome", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_ends_its_case_alone(user, plant, fault, case, outcome, words):
    rows = user.measure(plant(fault[0], **fault[1]), case, EVENT, status=1)
    assert (rows[case]["outcome"], rows[case]["median_s"], rows[case]["p99_s"]) == (outcome, None, None)
    assert words in rows[case]["reason"]
    assert rows[EVENT]["outcome"] == "ok"
    assert user.processes() == []


def test_dropped_launches_are_wrong_and_never_fast(user, plant):
    rows = user.measure(plant("DROP_LAUNCHES"), FINISH, RING, "chain.link=in_order", CONTROL, status=1)
    assert rows.pop(CONTROL)["outcome"] == "ok"
    assert {(row["outcome"], row["median_s"]) for row in rows.values()} == {("wrong", None)}


def test_a_method_that_opencl_does_not_promise_is_unsupported_where_it_fails(user, plant):
    deaf = plant("MISCOMPILE", FIND="word seen = shared_load(ping);", REPLACE="word seen = shared_load(ping) & 0;")
    (row,) = user.measure(deaf, SVM.replace("svm", "mapped")).values()
    assert row["outcome"] == "unsupported"
    assert "kernel never saw the host's write" in row["reason"]


@pytest.mark.parametrize("fault", ["CHATTY", "FORK_UNSAFE"])
def test_a_driver_with_bad_manners_is_measured_all_the_same(user, plant, fault):
    assert {row["outcome"] for row in user.measure(plant(fault), FINISH, SVM).values()} == {"ok"}
    assert user.processes() == []


@pytest.mark.parametrize("fault", ["HANG_IN_EVERY_LAUNCH", "HANG_IN_EVERY_FINISH"])
def test_a_driver_that_always_hangs_does_not_cost_a_deadline_for_each_case(user, plant, fault):
    rows = user.measure(plant(fault), "roundtrip.launch", "primitives", status=1, options=("--deadline", "3"))
    assert {row["outcome"] for row in rows.values()} == {"timeout"}
    assert 1 <= sum("not tried" not in row["reason"] for row in rows.values()) <= 5 < len(rows) / 2
    assert user.processes() == []


def test_compare_catches_a_planted_slowdown_and_gives_a_command_for_it(user, plant, pocl):
    (judgement,) = user.json("compare", pocl, plant("SLOW_FINISH", PERCENT=900), "-b", FINISH, status=1)
    assert judgement["verdict"] == "slower"
    assert judgement["rerun"].endswith(f"-b '{FINISH}'")
    assert not user.results.exists()


def test_compare_counts_a_lost_capability(user, plant, pocl):
    (judgement,) = user.json("compare", pocl, plant("NO_SVM_ATOMICS"), "-b", SVM, status=1)
    assert (judgement["verdict"], judgement["reason"]) == (
        "lost",
        "unsupported: the driver does not advertise SVM atomics",
    )
