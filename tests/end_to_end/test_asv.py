"""The real asv command, with no terminal, git or machine file."""

import json
import os
import shutil

import pytest
from asv.util import load_json

from clsyncbench.catalogue.loading import FAMILIES
from clsyncbench.host.cache import cache_folder
from tests.conftest import CASES, FINISH, ROOT, needs_x86
from tests.unit.nights import nights
from tools import synthetic

PATTERN = "roundtrip.*launch.*wait=finish"


def configure(user, *drivers, **changes):
    user("init")
    conf = (
        load_json(str(user.folder / "asv.conf.json"), js_comments=True)
        | {"matrix": {"req": {"driver": drivers}}, "reference": None}
        | changes
    )
    (user.folder / "asv.conf.json").write_text(json.dumps(conf, indent=1))


def published(user, name, folder="html"):
    return json.loads((user.folder / ".asv" / folder / name).read_text())


def test_a_driver_change_is_a_step_in_one_line_in_asv_and_in_check(user, plant):
    configure(user, f"nightly={plant(VERSION='1.9')}")
    # On one core there is no distance between cores, which would give asv a second line.
    core = max(os.sched_getaffinity(0))
    for night in range(11):
        if night == 7:
            plant("SLOW_FINISH", PERCENT=900, VERSION="1.10")
        user.shell("asv", "run", "-b", PATTERN, "--cpu-affinity", core)
    runs = user.runs()
    assert len(runs) == 11

    user.shell("asv", "publish")
    index = published(user, "index.json")
    assert index["tags"] == {"nightly 1.9 → 1.10": 7}
    assert len(index["graph_param_list"]) == 1
    assert str(user.folder) not in json.dumps(index)
    ((name, graph, *_, jumps),) = published(user, "regressions.json")["regressions"]
    assert name == "roundtrip.track_launch(wait=finish)"
    assert 7 in [jump[1] for jump in jumps]
    medians = [run.targets[0].results[0].median_s for run in runs]
    assert [values[0] for _, values in published(user, graph)] == pytest.approx(medians, rel=1e-4)

    (judgement,) = user.json("check", status=1)
    assert judgement["since"] == f"run {runs[7].id}, driver 1.9 → 1.10"
    user("accept")
    user("check")

    assert "+" in user.shell("asv", "compare", "main~4", "main~3").stdout
    assert "wait=finish" in user.shell("asv", "show", "main", "-b", r"roundtrip\.launch").stdout
    user.shell("asv", "publish", "--config", "asv.versions.json")
    assert published(user, "index.json", "versions-html")["tags"] == {"pocl-1.9": 0, "pocl-1.10": 1}
    assert "+" in user.shell("asv", "compare", "--config", "asv.versions.json", "pocl-1.9", "pocl-1.10").stdout


@needs_x86
def test_the_shipped_matrix_runs_on_a_machine_with_no_driver(user):
    user("init")
    said = user.shell(
        "asv",
        "run",
        "--quick",
        "-b",
        "wait=finish.$",
        "-b",
        "protocol=cas",
        "-b",
        "pipes.native",
        "-b",
        "chase",
    ).stdout
    assert "no OpenCL driver is installed" in said
    (run,) = user.runs()
    assert [target.driver for target in run.targets] == ["intel==2025.1.1", "intel==2026.2.1"]
    assert {r.benchmark.partition(".")[0] for r in run.targets[0].results if r.median_s} == set(FAMILIES[:4])
    user.shell("asv", "publish")
    assert published(user, "index.json")["params"]["mode"] == ["quick"]


def test_a_driver_that_cannot_load_is_recorded_and_the_others_run(user, plant):
    configure(user, "gone=./gone.so", f"crashing={plant('CRASH_IN_MAP')}", "pocl")
    said = user.shell("asv", "run", "--quick", "-b", r"launch\(wait=(finish|map)", status=2).stdout
    assert "Driver gone" in said and "signal 11" in said
    assert [target.driver for target in user.runs()[0].targets] == ["crashing", "pocl"]
    user.shell("asv", "run", "--quick", "-b", FINISH, "-E", "pocl", "--dry-run")
    assert len(user.runs()) == 1


def test_each_value_of_a_variable_is_a_line_of_its_own(user):
    configure(user, matrix={"req": {"driver": "pocl>=7,<7.2"}, "env": {"POCL_MAX_PTHREAD_COUNT": [None, "1"]}})
    user.shell("asv", "run", "--quick", "-b", PATTERN)
    user.shell("asv", "run", "--quick", "-b", PATTERN, "-E", "[POCL_MAX_PTHREAD_COUNT=1]")
    sides = ["pocl==7.1", "pocl==7.1[POCL_MAX_PTHREAD_COUNT=1]"]
    assert [[target.driver for target in run.targets] for run in user.runs()] == [sides, sides[1:]]
    user.shell("asv", "publish")
    assert published(user, "index.json")["params"]["driver"] == sides
    user.shell("asv", "publish", "--config", "asv.versions.json")
    assert len(published(user, "index.json", "versions-html")["params"]["driver"]) == 2


def test_asvs_files_follow_the_records_and_a_new_method_drops_the_old(user):
    user("init")
    case = CASES[FINISH]

    def night(number, version, time_s):
        device = synthetic.device(name="<b>Card</b>")
        return synthetic.run(number, synthetic.target([synthetic.result(case, [time_s] * 10, version=version)], device))

    def graph():
        user.shell("asv", "publish")
        (path,) = (user.folder / ".asv/html/graphs").glob("branch-main/**/roundtrip.track_launch.json")
        return [values[0] for _, values in json.loads(path.read_text())]

    paths = user.store(night(0, 1, 1e-6), night(2, 1, 3e-6))
    assert graph() == [1e-6, 3e-6]
    user.store(night(1, 1, 2e-6))
    paths[0].unlink()
    assert graph() == [2e-6, 3e-6]
    shutil.rmtree(user.folder / ".asv")
    user.store(night(3, 2, 9e-6))
    assert graph() == [9e-6]
    assert "<b>" not in json.dumps(published(user, "index.json"))


def test_a_configuration_saved_on_windows_works(user):
    configure(user, "pocl")
    conf = user.folder / "asv.conf.json"
    conf.write_bytes(b"\xef\xbb\xbf" + conf.read_bytes().replace(b"\n", b"\r\n"))
    user.shell("asv", "setup")
    assert "No problems" in user.shell("asv", "check").stdout
    user.shell("asv", "run", "--quick", "-b", PATTERN)
    assert len(user.runs()) == 1


@pytest.mark.parametrize(
    ("changes", "command", "words"),
    [
        ({"matirx": {}}, ["run"], 'unknown key "matirx"; did you mean "matrix"'),
        ({"matrix": {"req": {"drivers": ["pocl"]}}}, ["run"], "'drivers'"),
        ({"matrix": {"req": {"driver": ["intle"]}}}, ["run"], "'intle'"),
        ({"results_dir": "results"}, ["publish"], "keep the two apart"),
        ({"html_dir": "."}, ["publish"], "would delete the records"),
        ({"matrix": {"env": {"A": [1]}}}, ["run"], "a list of strings in quotes"),
        ({"build_command": ["make"]}, ["run"], '"build" is one shell command'),
        ({}, ["run", "main~1"], "past run"),
        ({}, ["continuous", "a", "b"], "clsyncbench compare"),
        ({}, ["publish"], "no runs"),
        ({}, ["publish", "-o", "results/made-up"], "would delete the records"),
        ({"repo": "https://example.invalid/driver.git"}, ["run"], "is a source repository"),
        ({"reference": ["pocl"]}, ["run"], '"reference" must be one driver'),
        ({}, ["run", "--steps", "3"], "does not take --steps"),
        ({}, ["run", "-a", "repeat=3"], "does not take -a repeat"),
        ({}, ["run", "--python=2.7"], "asv's own Python"),
    ],
)
def test_a_mistake_is_named_before_anything_is_measured(user, changes, command, words):
    configure(user, "pocl", **changes)
    assert words in " ".join(user.shell("asv", *command, status=1).stdout.split())
    assert not list(user.results.rglob("*.json"))


def test_records_are_never_written_into_a_source_repository(user):
    user.shell("sh", "-c", "git init -q driver && touch driver/CMakeLists.txt")
    configure(user, "pocl", repo="driver")
    assert "source repository" in " ".join(user.shell("asv", "run", "--quick", "-b", PATTERN, status=1).stdout.split())
    assert not list(user.folder.glob("driver/*/*.json"))


def test_asvs_own_machine_name_affinity_and_python_are_honoured(user):
    configure(user, "pocl")
    user.variables |= {"CLSYNCBENCH_MACHINE": "", "HOME": str(user.folder), "CLSYNCBENCH_CACHE": str(cache_folder())}
    (user.folder / ".asv-machine.json").write_text('{"lab-7": {"machine": "lab-7"}, "version": 1}')
    core = max(os.sched_getaffinity(0))
    user.shell("asv", "run", "--quick", "-b", PATTERN, "--python=same", "--cpu-affinity", core)
    (run,) = user.runs()
    assert (run.machine, run.host.cpus) == ("lab-7", (core,))
    assert "Check of lab-7" in user("check").stdout


def test_each_distance_between_cores_is_a_line_of_its_own(user):
    user("init")
    user.store(*nights([1] * 12, far=[0] * 6 + [10] * 6))
    user.shell("asv", "publish")
    assert published(user, "regressions.json")["regressions"] == []
    assert "440ns apart" in published(user, "index.json")["params"]["cores"]


def test_the_nightly_script_checks_even_when_measuring_fails(user):
    configure(user, "gone=./gone.so")
    assert "Driver gone" in user.shell(ROOT / "recipes" / "nightly.sh", status=1).stdout
    assert (user.folder / "site" / "index.html").exists()
