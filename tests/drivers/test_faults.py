"""Each planted fault must end in its own outcome, with no number, and spoil no other case."""

import re
import time

import pytest

from clsyncbench.stats import histogram
from tests.conftest import CONTROL, EVENT, FINISH, needs_x86
from tools.faults import library_of

RING = "pipes.ring(bytes=4, group=256, batch=1)"
SVM = "pingpong.atomic(memory=svm, protocol=loadstore, order=relaxed, lines=1, polling=plain, bits=32)"
STAGE = "roundtrip.stage(stage=queued_to_start)"
STORE = "out[get_group_id(0) * BLOCK_CHUNKS + index] = block[index];"


def miscompile(find, replace):
    return "MISCOMPILE", {"FIND": find, "REPLACE": replace}


FAULTS = {
    "early wait": (("EARLY_FINISH", {}), FINISH, "wrong", "returned after"),
    "early wait under a kernel's time": (("EARLY_FINISH", {}), RING, "wrong", "clFinish returned after"),
    "early only after a flush": (
        ("EARLY_AFTER_FLUSH", {}),
        FINISH,
        "wrong",
        "after a clFlush, clFinish returned after",
    ),
    "early callback": (("EARLY_CALLBACK", {}), "roundtrip.launch(wait=callback)", "wrong", "returned after"),
    "early map": (("EARLY_MAP", {}), "roundtrip.launch(wait=map)", "wrong", "stale count"),
    "early flag": (
        miscompile(
            "shared_store(flag, count_after(iterations, counter));",
            "shared_store(flag, *counter + 1); count_after(iterations, counter);",
        ),
        "roundtrip.launch(wait=flag)",
        "wrong",
        "returned after",
    ),
    "user event ignored": (("NO_WAIT_LISTS", {}), "roundtrip.user_event", "wrong", "before its user event"),
    "starts before it is queued": (("MOVED_STAMP", {"STAMP": 2, "EVERY": 20}), STAGE, "wrong", "not in the order"),
    "submitted before it is queued": (("MOVED_STAMP", {"STAMP": 1, "EVERY": 20}), STAGE, "wrong", "not in the order"),
    "ends before it starts": (("MOVED_STAMP", {"STAMP": 3, "EVERY": 20}), STAGE, "wrong", "not in the order"),
    "number not handed over": (
        ("DROP_WRITES", {}),
        "pingpong.relaunch(memory=buffer)",
        "wrong",
        "number back plus one",
    ),
    "ring out of step": (
        miscompile(
            "    if (!taken.valid)\n        device_add(&ring[BROKEN], 1);",
            "if (taken.ticket == 3 * ring[MASK] / 2 + 9) ring[BROKEN] = 1;",
        ),
        RING,
        "wrong",
        "stamp never came",
    ),
    "refused packets": (
        miscompile(
            "&& !ring_commit(ring, side, *granted))",
            "&& (!ring_commit(ring, side, *granted) || status[TRANSFER] == 1))",
        ),
        RING,
        "wrong",
        "were refused",
    ),
    "new kernel not run": (
        miscompile("*out = SALT;", "*out = 0;"),
        "roundtrip.startup(step=build)",
        "wrong",
        "did not run",
    ),
    "skipped reads": (
        miscompile("*next = at;", "*next = at + 100;"),
        "pingpong.device_read(memory=svm)",
        "wrong",
        "skipped reads",
    ),
    "rounds miscounted": (
        miscompile("    report[0] = rounds;\n}\n\n#endif", "    report[0] = rounds + 1;\n}\n#endif"),
        SVM,
        "wrong",
        "the host counted",
    ),
    "no report": (miscompile("    report[0] = rounds;\n}\n\n#endif", "}\n#endif"), SVM, "wrong", "never ran"),
    "skipped stores": (
        miscompile("*counter = ++count;", "*counter = count;"),
        "primitives.fence(scope=device)",
        "wrong",
        "skipped stores",
    ),
    "lost increments": (
        miscompile("atomic_inc(&tallies[get_local_id(0) * spread + (i & mask)]);", ";"),
        "primitives.atomic(space=local, contended=yes)",
        "wrong",
        "increments",
    ),
    "a step ahead": (
        miscompile("neighbours[VALUES + (step & 1)] + 1;", "neighbours[VALUES + (step & 1)] + 2;"),
        "primitives.device_barrier(via=relaunch)",
        "wrong",
        "a step ahead",
    ),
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
    "packet doubled in one transfer only": (
        miscompile("block[index] = first +", "block[index] = first - (transfer == 1 && index == 7) +"),
        RING,
        "wrong",
        "exactly once",
    ),
    "never full": (
        miscompile("device_add(&status[REFUSED], GROUP_PACKETS);", ";"),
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
        miscompile("= ~fetched[k];", "= ~fetched[k]; data[9]++;"),
        "pingpong.payload(memory=svm, bytes=4096)",
        "wrong",
        "stale",
    ),
    "stale small message": (
        miscompile("~values[k]);", "~values[k] + (k == 15));"),
        "pingpong.payload(memory=svm, bytes=64)",
        "wrong",
        "stale",
    ),
    "stale stream": (
        miscompile("SHARE(k) * CHUNK_WORDS)", "SHARE(k) * CHUNK_WORDS + (SHARE(k) == 0))"),
        "pipes.stream(memory=svm, bytes=64)",
        "wrong",
        "stale",
    ),
    "stale word in the last part": (
        miscompile(
            "invert(mailbox_data(&box) + at, length);",
            "invert(mailbox_data(&box) + at, length - (at + length == words));",
        ),
        "pingpong.payload(memory=svm, bytes=65536)",
        "wrong",
        "stale",
    ),
    "copies not made": (("DROP_WRITES", {}), "pingpong.copies(bytes=4096)", "wrong", "did not come back inverted"),
    "callback never comes": (("HANG_IN_CALLBACK", {}), "load.callback_release", "timeout", "in measurement"),
    "other queue idle": (
        miscompile(
            "out[get_global_id(0)] = churn(get_global_id(0), iterations);",
            "out[0] = churn(get_global_id(0), iterations);",
        ),
        "load.beside_kernel(busy=all, priority=default)",
        "wrong",
        "did not run",
    ),
    "litmus instances skipped": (
        miscompile(
            "outcomes[number - 1] = play(roles >> 4 * (~number & 1)", "outcomes[0] = play(roles >> 4 * (~number & 1)"
        ),
        "ordering.host(memory=svm, test=coherence, order=relaxed)",
        "wrong",
        "skipped instances",
    ),
    "wrong load": (
        miscompile("sum += FETCH(table, at[k]);", "sum += FETCH(table, at[k] ^ (k == 1 && i == 0));"),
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


@pytest.mark.parametrize(
    ("fault", "case"), [("EARLY_FINISH", FINISH), ("EARLY_AFTER_FLUSH", FINISH), ("EARLY_EVENT", EVENT)]
)
def test_one_early_return_in_a_hundred_is_caught(user, plant, fault, case):
    (row,) = user.measure(plant(fault, EVERY=100), case, status=1, options=()).values()
    assert (row["outcome"], "returned after" in row["reason"]) == ("wrong", True)


def test_a_slow_wait_is_tried_less_often_and_so_is_not_taken_for_a_hang(user, plant):
    (row,) = user.measure(plant("STALL", PERCENT=11000), FINISH).values()
    assert (row["outcome"], row["median_s"] > 0.11) == ("ok", True)


def test_one_timed_event_in_a_hundred_out_of_order_is_caught(user, plant):
    (row,) = user.measure(plant("MOVED_STAMP", STAMP=2, EVERY=100), STAGE, status=1, options=()).values()
    assert row["outcome"] == "wrong"


@needs_x86
@pytest.mark.parametrize(
    ("fault", "case", "words"),
    [
        (("NO_WAIT_LISTS", {}), "roundtrip.chain(link=two_queues)", "the (chain returned|kernel counted)"),
        (
            miscompile("& (PACKETS - 1)] = held;", "& (PACKETS - 1) ^ 1] = held;"),
            "pipes.ordered(bytes=4)",
            "not put back in order",
        ),
    ],
)
def test_a_fault_that_only_intels_runtime_can_show(user, plant, fault, case, words):
    """PoCL has no pipes, and orders kernels that share a buffer by itself."""
    (row,) = user.measure(plant(fault[0], REAL=library_of("intel"), **fault[1]), case, status=1, options=()).values()
    assert (row["outcome"], bool(re.search(words, row["reason"]))) == ("wrong", True)


def test_a_read_that_does_not_block_is_wrong(user, plant):
    (row,) = user.measure(plant("EARLY_READ"), "roundtrip.launch(wait=read)", status=1).values()
    assert (row["outcome"], "stale count" in row["reason"]) == ("wrong", True)


def test_a_fault_in_one_order_of_calls_fails_no_case_that_uses_the_other(user, plant):
    rows = user.measure(plant("EARLY_AFTER_FLUSH"), FINISH, RING, status=1)
    assert [row["outcome"] for row in rows.values()] == ["wrong", "ok"]


def test_a_wait_that_is_merely_slow_makes_nothing_wrong(user, plant):
    rows = user.measure(plant("SLOW_FINISH", PERCENT=300), "roundtrip.(launch|chain|user_event)")
    assert sum(row["outcome"] == "ok" for row in rows.values()) == 14


@pytest.mark.parametrize(
    ("case", "find", "changed", "words"),
    [
        ("primitives.lock", "state[GUARDED]++;", "state[GUARDED] += ticket != 5;", "held the lock at once"),
        ("primitives.group_pingpong", "*steps = round;", "*steps = round - (round > 0);", "skipped rounds"),
    ],
)
def test_an_unpromised_case_that_gives_a_wrong_result_is_wrong(user, plant, case, find, changed, words):
    driver = plant("MISCOMPILE", FIND=find, REPLACE=changed)
    for _ in range(20):  # On a busy machine the two work-groups may never meet.
        with user.start("clsyncbench", "run", "--driver", driver, "--quick", "-b", case) as process:
            if "unsupported" not in (said := process.communicate()[0]):
                break
    assert (process.returncode, "wrong: " in said and words in said) == (1, True)


@pytest.mark.parametrize(
    ("fault", "words"), [("MAP_IS_A_COPY", "do not see each other"), ("CACHING_GPU", "its own cache")]
)
def test_a_read_that_does_not_reach_the_hosts_memory_is_no_floor(user, plant, fault, words):
    (row,) = user.measure(plant(fault), "pingpong.device_read(memory=mapped)").values()
    assert (row["outcome"], words in row["reason"]) == ("unsupported", True)


@pytest.mark.parametrize("change", ["if (number >= packets / 2)", "if (0)"], ids=["false alarm", "blind"])
def test_a_broken_audit_kernel_is_replaced_by_the_host(user, plant, change):
    driver = plant(
        "MISCOMPILE",
        FIND="if (differing || number >= packets)\n        device_add(&status[SPOILED], 1);\n    else if",
        REPLACE=f"{change}\n device_add(&status[SPOILED], 1);\n else if (number < packets) if",
    )
    assert user.measure(driver, RING)[RING]["outcome"] == "ok"


def test_the_hosts_audit_finds_lost_packets_too(user, plant):
    # Half of the packets are never written, and the audit kernel counts nothing.
    driver = plant(
        "MISCOMPILE",
        FIND="#define GROUP_PACKETS",
        REPLACE="#define get_local_id(d) (get_local_id(d) & ~1ul)\n"
        "#undef device_add\n#define device_add(at, value) 0\n#define GROUP_PACKETS",
    )
    (row,) = user.measure(driver, "pipes.buffer(bytes=4, group=256, batch=1)", status=1).values()
    assert (row["outcome"], "stale or damaged" in row["reason"]) == ("wrong", True)


def soaked(user, driver, case, seconds=2):
    (row,) = user.measure(driver, case, options=("--soak", str(seconds))).values()
    assert (row["mode"], row["processes"]) == ("soak", 1)
    return row["details"]


def test_a_soak_counts_stalls_and_drift(user, plant):
    stalling = soaked(user, plant("STALL", EVERY=40, PERCENT=20_000), FINISH, 4)
    assert stalling["soak_rounds"] / 200 < stalling["soak_stalls"] < stalling["soak_rounds"] / 5
    assert stalling["soak_longest_s"] >= 0.2
    drifting = plant("DRIFT", PERCENT=1000, SINCE=time.clock_gettime(time.CLOCK_MONOTONIC))
    assert soaked(user, drifting, FINISH, 10)["soak_drift"] > 1.5


def test_a_soak_watches_a_ping_pongs_batches_too_and_builds_anew_each_time(user):
    # Its rounds are too long for the clock to disturb, so the single ones are kept on any processor.
    watched_s = soaked(user, "pocl", "pingpong.payload(memory=svm, bytes=65536)")["soak_watched_s"]
    # Single rounds get a third of the time, however little of it a busy host leaves.
    edges_s, counts = histogram.expand(user.runs()[0].targets[0].results[0].histogram)
    assert watched_s > 2 * (edges_s[:-1] @ counts) > 0
    built = soaked(user, "pocl", "roundtrip.startup(step=build)", 1)
    assert built["soak_watched_s"] < 60 and built["soak_rounds"] < 100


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


def test_compare_counts_a_lost_capability(user, plant, pocl):
    (judgement,) = user.json("compare", pocl, plant("NO_SVM_ATOMICS"), "-b", SVM, status=1)
    assert (judgement["verdict"], judgement["reason"]) == (
        "lost",
        "unsupported: the driver does not advertise SVM atomics",
    )
