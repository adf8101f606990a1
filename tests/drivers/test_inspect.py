"""The folder for a bug report."""

import csv
import json
import statistics

import pytest

from tests.conftest import FINISH


def test_it_holds_the_kernel_the_drivers_words_and_every_sample(user):
    user.variables |= {"POCL_DEBUG": "llvm", "POCL_CACHE_DIR": str(user.folder / "kept")}
    tool = "sh -c 'echo under the tool; exec \"$@\"' sh"
    said = user("inspect", FINISH, "--driver", "pocl", "--output", "bug", "--under", tool, "--seconds", "0.2").stdout
    assert "under the tool\nThe case ended as ok" in said
    folder = user.folder / "bug"
    (source,) = folder.glob("kernels/*.cl")
    assert "kernel void count(" in source.read_text() and "-DCOUNT" in source.with_suffix(".options").read_text()
    assert source.with_suffix(".bin").stat().st_size > 1000 and source.with_suffix(".log").exists()
    assert "LLVM" in (folder / "driver-output.txt").read_text() and list(user.folder.glob("kept/**/*.so"))
    (result,) = json.loads((folder / "record.json").read_text())["targets"][0]["results"]
    rows = list(csv.DictReader((folder / "samples.csv").read_text().splitlines()))
    by_slice = {}
    for row in rows:
        by_slice.setdefault((int(row["process"]), int(row["slice"])), []).append(float(row["value"]))
    medians = list(map(statistics.median, by_slice.values()))
    assert list(by_slice) == sorted(by_slice) and min(medians) / 1.001 < result["median_s"] < max(medians) * 1.001
    assert (folder / "samples.png").read_bytes().startswith(b"\x89PNG") and not user.results.exists()
    assert (folder / "command.txt").read_text() == f"clsyncbench inspect '{FINISH}' --driver pocl\n"


@pytest.mark.parametrize(
    ("fault", "settings", "case", "places"),
    [
        ("CRASH_IN_MAP", {}, "launch.wait=map", ["SIGSEGV", " map (", "clEnqueueMapBuffer", "in run_loop"]),
        ("HANG_IN_CALLBACK", {}, "launch.wait=callback", ["pause", "clSetEventCallback", "in run_loop"]),
        ("FAIL_START", {"EVERY": 99}, FINISH, ["SIGABRT", "clCreateContext"]),
    ],
)
def test_it_finds_the_place_of_a_crash_or_hang(user, plant, fault, settings, case, places):
    user("inspect", case, "--driver", plant(fault, **settings), "--output", "bug", "--deadline", "3", status=1)
    stacks = (user.folder / "bug" / "stacks.txt").read_text()
    assert [place for place in places if place not in stacks] == []


def test_a_kernel_that_does_not_build_comes_with_its_log(user, plant):
    driver = plant("MISCOMPILE", FIND="uint count = *counter;", REPLACE="no_such_type count;")
    user("inspect", FINISH, "--driver", driver, "--output", "bug", status=1)
    (log,) = user.folder.glob("bug/kernels/*.log")
    assert "no_such_type" in log.read_text() and log.with_suffix(".cl").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["roundtrip"], "takes one case"),
        ([FINISH, "--under", "no-such-tool"], "there is no program"),
        ([FINISH, "--under", "true", "--driver", "pocl", "--driver", "pocl[A=1]"], "one driver"),
    ],
)
def test_a_mistake_is_named(user, arguments, words):
    assert words in user("inspect", *arguments, status=2).stderr
