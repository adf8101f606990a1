"""The real asv command, with no terminal, git or machine file."""

import json
import shutil

import pytest
from asv.util import load_json
from msgspec.structs import replace

from clsyncbench import catalogue
from tests.conftest import FINISH, ROOT, needs_x86
from tools import synthetic

PATTERN = "roundtrip.*launch.*wait=finish"


def configure(user, *drivers, **changes):
    user("init")
    conf = (
        load_json(str(user.folder / "asv.conf.json"), js_comments=True)
        | {"matrix": {"req": {"driver": drivers}}}
        | changes
    )
    (user.folder / "asv.conf.json").write_text(json.dumps(conf, indent=1))


def published(user, name, folder="html"):
    return json.loads((user.folder / ".asv" / folder / name).read_text())


def test_a_driver_change_is_a_step_in_one_line_in_asv_and_in_check(user, plant):
    configure(user, f"nightly={plant(VERSION='1.9')}")
    for night in range(11):
        if night == 7:
            plant("SLOW_FINISH", PERCENT=3000, VERSION="1.10")
        user.shell("asv", "run", "-b", PATTERN)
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
    assert {r.benchmark.partition(".")[0] for r in run.targets[0].results if r.median_s} == set(catalogue.FAMILIES[:4])
    user.shell("asv", "publish")
    assert published(user, "index.json")["params"]["mode"] == ["quick"]


def test_a_driver_that_cannot_load_is_recorded_and_the_others_run(user, plant):
    configure(user, "gone=./gone.so", f"crashing={plant('CRASH_IN_MAP')}", "pocl")
    said = user.shell("asv", "run", "--quick", "-b", r"launch\(wait=(finish|map)", status=2).stdout
    assert "Driver gone" in said and "signal 11" in said
    assert [target.driver for target in user.runs()[0].targets] == ["crashing", "pocl"]
    user.shell("asv", "run", "--quick", "-b", FINISH, "-E", "pocl", "--dry-run")
    assert len(user.runs()) == 1


def test_asvs_files_follow_the_records_and_a_new_method_drops_the_old(user):
    user("init")
    case = catalogue.by_name()[FINISH]

    def night(number, version, time_s):
        device = replace(synthetic.DEVICE, name="<b>Card</b>")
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
        ({}, ["run", "main~1"], "past run"),
        ({}, ["continuous", "a", "b"], "clsyncbench compare"),
        ({}, ["publish"], "no runs"),
    ],
)
def test_a_mistake_is_named_before_anything_is_measured(user, changes, command, words):
    configure(user, "pocl", **changes)
    assert words in " ".join(user.shell("asv", *command, status=1).stdout.split())
    assert not list(user.results.rglob("*.json"))


def test_the_nightly_script_checks_even_when_measuring_fails(user):
    configure(user, "gone=./gone.so")
    assert "Driver gone" in user.shell(ROOT / "recipes" / "nightly.sh", status=1).stdout
    assert (user.folder / "site" / "index.html").exists()
