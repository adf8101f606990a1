"""Litmus tests, on sound drivers and on compilers that break an order."""

import json

import pytest

from tests.conftest import needs_x86
from tools.faults import library_of

BUFFERING = "ordering.host(memory=svm, test=store_buffering, order={})"
FENCE = "primitives.fence(scope={})"


def by_case(rows):
    return {row["case"]: row for row in rows}


@needs_x86
def test_x86_shows_store_buffering_only_where_it_is_allowed_and_a_pass_says_what_it_shows(user):
    printed = user("run", "--driver", "intel", "-b", "ordering.host.memory=svm, test=(store_buffering|message)").stdout
    rows = by_case(json.loads(user("export", "--format", "json").stdout))
    relaxed, fenced = (rows[BUFFERING.format(order)]["details"] for order in ("relaxed", "fence"))
    assert relaxed["weak"] > 0 and (fenced["weak"], fenced["baseline_weak"]) == (0, relaxed["weak"])
    assert f"no weak result in {fenced['instances']:,.0f}, so under 1 in" in printed
    assert f"order=relaxed gave {relaxed['weak']:,.0f}" in printed
    assert "this shows little, since order=relaxed gave none either" in printed
    report = user("report", "--format", "text").stdout
    assert "A load passes an earlier store: seen with relaxed" in report and "A flag is seen" not in report


@needs_x86
def test_a_dropped_fence_is_wrong_and_so_is_its_timing_even_alone(user, plant):
    find = "#define FENCE(order, scope) atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, scope)"
    driver = plant("MISCOMPILE", REAL=library_of("intel"), FIND=find, REPLACE="#define FENCE(order, scope)")
    groups = "ordering.groups(test=store_buffering, order=fence)"
    rows = user.measure(driver, groups, *map(BUFFERING.format, ("fence", "seq_cst")), status=1, options=())
    assert {case: row["outcome"] for case, row in rows.items()} == {
        groups: "wrong",
        BUFFERING.format("fence"): "wrong",
        BUFFERING.format("seq_cst"): "ok",
    }
    rows = user.measure(driver, FENCE.format("device"), FENCE.format("all_devices"), status=1, options=())
    assert [(row["outcome"], "that a fence forbids" in row["reason"]) for row in rows.values()] == [("wrong", True)] * 2


@pytest.mark.parametrize("model", ["MISCOMPILE", "MALI"])
@pytest.mark.parametrize(
    ("test", "order", "find", "replace"),
    [
        ("message_passing", "acq_rel", "shared_store(one, number); between(); shared_store", "shared_store"),
        ("coherence", "relaxed", "second = shared_load(two); break;\n    }", "second = 0; break;\n    }"),
        ("load_buffering", "acq_rel", "first = shared_load(one);  between(); shared_store", "shared_store"),
    ],
)
def test_each_test_knows_its_weak_result_between_groups_on_a_cpu_and_on_a_gpu(
    user, plant, model, test, order, find, replace
):
    case = f"ordering.groups(test={test}, order={order})"
    (row,) = user.measure(plant(model, FIND=find, REPLACE=replace), case, status=1, options=()).values()
    assert row["outcome"] == "wrong" and f"instances of {test} between work-groups" in row["reason"]


def test_counts_are_summed_over_processes_and_judged_like_any_case(user, plant):
    driver, case = plant("MALI"), "ordering.groups(test=message_passing, order=acq_rel)"
    for _ in range(2):
        (row,) = user.measure(driver, case, options=()).values()
    assert (row["value"], row["details"]["instances"]) == (0, row["processes"] * 16 * 131072)
    assert [one["verdict"] for one in user.json("check")] == ["same"]
