"""From an installed copy and the manual alone, outside the checkout."""

import json
import re
import shutil
import sys

import pytest

from tests.conftest import BIN, FINISH, FROZEN, ROOT, needs_x86

MANUAL = (ROOT / "docs" / "your-own-cases.md").read_text()


def from_the_manual(language, containing):
    return next(block for block in re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL) if containing in block)


def install(user, way):
    source, venv = user.folder / "source", user.folder / "venv"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "site"))
    if way == "wheel":
        user.shell(BIN / "uv", "build", "--wheel", "--out-dir", "dist", source)
        (wanted,) = user.folder.glob("dist/*.whl")
    else:
        identity = "-c user.name=test -c user.email=test@example.invalid"
        user.shell("sh", "-c", f"cd source && git init -q && git add . && git {identity} commit -qm test")
        wanted = f"git+{source.as_uri()}"
    user.shell(sys.executable, "-m", "venv", venv)
    user.shell(venv / "bin" / "pip", "install", "--quiet", "--no-compile", wanted)
    shutil.rmtree(source)
    user.variables |= {"PATH": f"{venv}/bin:/usr/bin:/bin", "PYTHONPYCACHEPREFIX": str(user.folder / "bytecode")}
    return venv


def write_the_manuals_case(user):
    (user.folder / "benchmarks" / "mine.py").write_text(from_the_manual("python", "def scale"))
    (user.folder / "benchmarks" / "mine.cl").write_text(from_the_manual("c", "kernel void scale"))


@needs_x86
def test_a_kernel_of_ones_own_is_measured_on_two_drivers_checked_and_published(user):
    venv = install(user, "wheel")
    installed = {path: path.stat().st_mtime_ns for path in venv.glob("lib/*/site-packages/clsyncbench/**/*")}
    user("init")
    write_the_manuals_case(user)
    assert user("list", "-b", "mine").stdout.split() == ["mine.scale(items=1024)", "mine.scale(items=65536)"]
    rows = user.json("run", "--driver", "intel", "--driver", "pocl", "-b", "example")
    assert [(row["outcome"], row["processes"] >= 10) for row in rows] == [("ok", True)] * 4
    assert all(
        row["details"]["ratio_low"] <= row["details"]["ratio"] <= row["details"]["ratio_high"] for row in rows[1::2]
    )

    small = ("-b", r"scale\(items=1024")
    user.shell("asv", "run", *small)
    kernel = user.folder / "benchmarks" / "mine.cl"
    kernel.write_text(kernel.read_text().replace("{", "{ for (volatile int i = 0; i < 2000; i++);", 1))
    user.shell("asv", "run", *small)
    before, after = (run.targets[1].results[0].median_s for run in user.runs()[1:])
    assert after > 3 * before
    assert {one["reason"] for one in user.json("check") if "scale" in one["case"]} == {
        "its code or kernel changed, so it is the new baseline"
    }

    user("report")
    assert "One launch of my kernel" in (user.folder / "site" / "catalogue.html").read_text()
    assert sum("mine.scale" in page.read_text() for page in user.folder.glob("site/devices/*.html")) == 2
    assert json.loads((user.folder / "site" / "asv" / "regressions.json").read_text())["regressions"] == []
    assert "mine.track_scale" in (user.folder / "site" / "asv" / "index.json").read_text()
    user("init", "--recipes")
    assert "asv run" in (user.folder / ".github" / "workflows" / "nightly.yml").read_text()
    # It wrote nothing into its own folder, so a read-only install works too.
    assert installed == {path: path.stat().st_mtime_ns for path in venv.glob("lib/*/site-packages/clsyncbench/**/*")}
    shutil.rmtree(venv)


def test_a_copy_installed_from_git_does_the_main_job(user):
    venv = install(user, "git")
    assert {row["outcome"] for row in user.measure("pocl", FINISH, "pipes.ring.bytes=64").values()} == {"ok"}
    user("init")
    conf = user.folder / "asv.conf.json"
    conf.write_text(conf.read_text().replace('// "pocl==7.1"', '"pocl==7.1"').replace('"reference"', '// "reference"'))
    user.shell("asv", "run", "--quick", "-b", FINISH, "-E", "pocl==7.1")
    assert "already there" in user("init", status=2).stderr
    user("report")
    assert len(user.runs()) == 2
    assert (user.folder / "site" / "asv" / "index.json").exists()
    shutil.rmtree(venv)


@needs_x86
def test_a_folder_that_the_last_release_set_up_keeps_working(user):
    shutil.copytree(FROZEN / "init-0.1.0", user.folder, dirs_exist_ok=True)
    shutil.copytree(FROZEN / "format1", user.results)
    user("init")
    write_the_manuals_case(user)
    shutil.copy(FROZEN.parent / "own_cases" / "plain.py", user.folder / "benchmarks")
    said = user.shell("asv", "run", "--quick", "-b", FINISH, "-b", "scale", "-b", "time_nap").stdout
    assert all(name in said for name in ("roundtrip.track_launch", "mine.track_scale", "plain.Naps.time_nap"))
    assert [len(target.results) for target in user.runs()[-1].targets] == [5, 5]
    for command in (["check"], ["publish"], ["publish", "--config", "asv.versions.json"]):
        user.shell("asv", *command)
    user.shell(sys.executable, "-c", "import benchmarks")


@pytest.mark.parametrize("start", ["main()", "asyncio.run(in_a_notebook())"])
def test_run_and_compare_give_data_frames_in_a_script_and_under_an_event_loop(user, plant, start):
    user("init")
    write_the_manuals_case(user)
    script = f"""
import asyncio, clsyncbench

def main():
    frame = clsyncbench.run("scale", driver="pocl", axis={{"items": [64, 300]}}, quick=True, label="first")
    assert frame.equals(clsyncbench.load())
    print(frame["case"].tolist(), frame["outcome"].tolist())
    verdicts = clsyncbench.compare("pocl", {str(plant("SLOW_FINISH", PERCENT=900))!r}, bench="scale", axis="items=64")
    print(verdicts[["case", "verdict", "regression"]].to_numpy().tolist())

async def in_a_notebook():
    main()

{start}
"""
    assert user.shell(sys.executable, "-c", script).stdout.splitlines() == [
        "['mine.scale(items=64)', 'mine.scale(items=300)'] ['ok', 'ok']",
        "[['mine.scale(items=64)', 'slower', True]]",
    ]
