"""The public API, on real drivers."""

import shutil

import pytest

from tests.conftest import FROZEN, needs_x86

OWN = FROZEN.parent / "own_cases"
DRIVERS = ["pocl", pytest.param("intel", marks=needs_x86)]


@pytest.fixture
def author(user):
    shutil.copytree(OWN, user.folder / "benchmarks", ignore=shutil.ignore_patterns("__pycache__"))
    return user


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_kind_of_case_can_be_written_with_the_public_names(author, driver):
    rows = author.measure(driver, "^kinds")
    assert len(rows) == 9
    assert {(row["outcome"], row["reason"]) for row in rows.values()} == {("ok", "")}
    assert rows["kinds.looping(bits=64)"]["details"].keys() == {"ratio", "steps"}


def test_a_mistake_in_a_case_is_named_and_never_blamed_on_the_driver(author):
    rows = author.measure("pocl", "^mistakes", "kinds.looping", status=1)
    said = {name.partition(".")[2]: (row["outcome"], row["reason"]) for name, row in rows.items()}
    for name, (outcome, words) in {
        "raises": ("error", 'File "mistakes.py", line'),
        "exits": ("error", "SystemExit"),
        "returns_nothing": ("error", "must return Samples"),
        "no_counts": ("error", "must note `instances`"),
        "no_file": ("error", "no kernel file 'absent.cl'"),
        "no_kernel": ("error", "no kernel named 'absent'"),
        "too_few_arguments": ("error", "takes 3 arguments, and was given 1"),
        "wrong_width": ("error", "argument 3 of kernel accumulate cannot be a float64"),
        "uneven_groups": ("error", "do not divide"),
        "does_not_compile": ("build_failed", "kinds.cl:"),
        "wrong_reply": ("wrong", "stale or wrong in round 1"),
        "looping(bits=32)": ("ok", ""),
    }.items():
        assert (said[name][0], words in said[name][1]) == (outcome, True), (name, said[name])
    assert str(author.folder) not in str(said)


def test_plain_asv_benchmarks_run_under_each_driver_and_are_stored(author, plant):
    options = ("--quick", "--driver", f"other={plant(VERSION='12.5')}")
    rows = author.json("run", "--driver", "pocl", "-b", "^plain", "-b", "plain.track", *options)
    by_case = {(row["driver"], row["case"]): row for row in rows}
    assert [by_case[driver, "plain.track_version"]["value"] for driver in ("pocl", "other")] == [7.1, 12.5]
    assert (by_case["pocl", "plain.track_version"]["median_s"], by_case["pocl", "plain.track_version"]["unit"]) == (
        None,
        "version",
    )
    assert by_case["pocl", "plain.track_nothing"]["value"] == 0
    assert 0.004 <= by_case["pocl", "plain.Naps.time_nap(ms=4)"]["median_s"] < 1
    assert by_case["pocl", "plain.Naps.time_nap(ms=0)"]["outcome"] == "unsupported"
    assert "plain.track_version" in author("report", "--format", "text").stdout
    assert [row["case"] for row in author.json("list", "-b", "ms=4")] == ["plain.Naps.time_nap(ms=4)"]


@needs_x86
def test_an_axis_set_to_an_odd_value_is_measured_and_verified(user):
    rows = user.measure(
        "intel",
        "payload.memory=svm",
        "reserve=work_group.*group=256",
        "pipes.(ring|buffer)",
        options=("--quick", "-a", "bytes=300"),
    )
    assert len(rows) >= 7
    assert {(row["outcome"], row["params"]["bytes"]) for row in rows.values()} == {("ok", 300)}
