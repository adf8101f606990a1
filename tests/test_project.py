"""Method versions, installation and the nightly workflow."""

import asyncio
import json
import shutil
import subprocess
import sys

import pytest
import rattler

from clsyncbench import catalogue
from clsyncbench.drivers.download import cache_folder
from tests.conftest import BIN, FINISH, ROOT
from tools import methods


def test_each_change_to_a_kernel_or_timed_loop_has_a_decision_about_method_versions():
    assert methods.current() == json.loads(methods.DECIDED.read_text()), methods.__doc__


@pytest.mark.parametrize(
    ("name", "text", "reworded", "changed"),
    [
        ("a.cl", "x = 1;", "x  = 1; /* why */", "x = 2;"),
        ("a.py", '"A."\nx = 1', '"B."\nx  = 1  # why', '"A."\nx = 2'),
    ],
)
def test_only_a_change_of_code_needs_a_decision(tmp_path, name, text, reworded, changed):
    essences = []
    for content in (text, reworded, changed):
        (tmp_path / name).write_text(content)
        essences.append(methods.essence(tmp_path / name))
    assert essences[0] == essences[1] != essences[2]


def test_the_default_suite_is_a_chosen_set_and_a_name_selects_its_case():
    assert 100 <= len(catalogue.select()) <= 150 < len(catalogue.select(full=True))
    for name, case in catalogue.by_name().items():
        assert catalogue.select([name]) == [case]
        assert case.benchmark.description


def test_listing_loads_neither_opencl_nor_a_heavy_library(user):
    imported = user.shell(sys.executable, "-X", "importtime", "-m", "clsyncbench", "list").stderr
    assert "clsyncbench.catalogue" in imported
    assert not any(f" {name}\n" in imported for name in ("pyopencl", "numba", "llvmlite", "pandas", "scipy", "asv"))


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(user, way):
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
    user.variables["PATH"] = f"{venv}/bin:/usr/bin:/bin"
    user.variables["PYTHONDONTWRITEBYTECODE"] = "1"
    installed = {path: path.stat().st_mtime_ns for path in venv.glob("lib/*/site-packages/clsyncbench/**/*")}

    assert {row["outcome"] for row in user.measure("pocl", FINISH, "pipes.ring.bytes=64").values()} == {"ok"}
    user("init")
    conf = user.folder / "asv.conf.json"
    conf.write_text(conf.read_text().replace('// "pocl==7.1"', '"pocl==7.1"'))
    user.shell("asv", "run", "--quick", "-b", FINISH, "-E", "pocl==7.1")
    assert "already there" in user("init", status=2).stderr
    user("report")
    assert len(user.runs()) == 2
    assert (user.folder / "site" / "asv" / "index.json").exists()
    # It wrote nothing into its own folder, so a read-only install works too.
    assert installed == {path: path.stat().st_mtime_ns for path in venv.glob("lib/*/site-packages/clsyncbench/**/*")}
    shutil.rmtree(venv)


def test_the_workflow_and_the_scripts_pass_their_linters():
    prefix = cache_folder() / "test-tools"

    async def install():
        records = await rattler.solve(["conda-forge"], ["actionlint"], virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    if not (prefix / "bin" / "actionlint").exists():
        asyncio.run(install())
    subprocess.run(
        [
            prefix / "bin" / "actionlint",
            "-config-file",
            ".github/actionlint.yaml",
            ".github/workflows/nightly.yml",
        ],
        cwd=ROOT,
        check=True,
    )
    for script in (*ROOT.glob("recipes/*"), ROOT / "tools" / "setup-python32"):
        subprocess.run(["bash", "-n", script], check=True)
