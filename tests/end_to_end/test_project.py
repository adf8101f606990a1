"""Start-up, and the nightly recipes."""

import asyncio
import subprocess
import sys
import tomllib

import rattler

from clsyncbench.host.cache import cache_folder
from tests.conftest import ROOT


def test_listing_loads_neither_opencl_nor_a_heavy_library(user):
    imported = user.shell(sys.executable, "-X", "importtime", "-m", "clsyncbench", "list").stderr
    assert "clsyncbench.catalogue" in imported
    assert not any(f" {name}\n" in imported for name in ("pyopencl", "numba", "llvmlite", "pandas", "scipy", "asv"))


def test_the_manuals_diagram_is_the_import_contract():
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
    diagram = (ROOT / "docs" / "development.md").read_text().split("```")[1].strip().splitlines()
    assert [line.split("  ")[0] for line in diagram if not line.startswith("-")] == layers


def test_the_recipes_measure_in_a_fixed_environment_with_all_of_a_node():
    workflow = (ROOT / "recipes" / "nightly.yml").read_text()
    assert workflow.count("pip install") == workflow.count("--no-deps -r requirements.txt") == 2
    assert "--exclusive --mem=0" in (ROOT / "recipes" / "nightly.sbatch").read_text()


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
            "tests/actionlint.yaml",
            *ROOT.glob("recipes/*.yml"),
        ],
        cwd=ROOT,
        check=True,
    )
    for script in (*ROOT.glob("recipes/*.s*"), ROOT / "tools" / "setup-python32"):
        subprocess.run(["bash", "-n", script], check=True)
