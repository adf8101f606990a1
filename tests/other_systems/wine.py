"""Windows' Python and our packages' Windows wheels, under Wine."""

import asyncio
import hashlib
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import rattler
import uv

from clsyncbench.drivers.prefixes import filled
from clsyncbench.host.cache import cache_folder
from tests.conftest import ROOT

# The newest build for Windows that could be had from conda-forge.
PYTHON_VERSION = "3.14"
RECIPE = (ROOT / "pyproject.toml").read_bytes() + Path(__file__).read_bytes()
FOLDER = cache_folder() / "test-tools" / f"windows-{hashlib.sha256(RECIPE).hexdigest()[:8]}"
PYTHON = FOLDER / "python" / "python.exe"
PACKAGES = PYTHON.parent / "Lib" / "site-packages"
QUIET = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def as_windows_has_it(path):
    return "Z:" + str(path).replace("/", "\\")


VARIABLES = {
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "opencl=n;ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe=d",
    "PYTHONPATH": as_windows_has_it(ROOT),
    "CLSYNCBENCH_CACHE": as_windows_has_it(FOLDER / "cache"),
}


def _install():
    async def install_python():
        records = await rattler.solve(
            ["conda-forge"], [f"python={PYTHON_VERSION}"], platforms=["win-64", "noarch"], virtual_packages=[]
        )
        options = {"platform": rattler.Subdir("win-64"), "show_progress": False, "execute_link_scripts": False}
        await rattler.install(records, PYTHON.parent, **options)

    asyncio.run(install_python())
    wheels = [
        "--python-platform=x86_64-pc-windows-msvc",
        f"--python-version={PYTHON_VERSION}",
        "-r",
        ROOT / "pyproject.toml",
    ]
    subprocess.run([uv.find_uv_bin(), "pip", "install", "-q", "--target", PACKAGES, *wheels], check=True)
    # Wine 8 aborts in WMI and in CopyFile2. Python does without either where it is missing.
    (PYTHON.parent / "DLLs" / "_wmi.pyd").unlink()
    (PACKAGES / "sitecustomize.py").write_text("import _winapi\n\ndel _winapi.CopyFile2\n")
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=os.environ | VARIABLES, check=True, **QUIET)
    # Programs in Rust, such as uv, need a function that Wine 8 lacks. An older one does the same.
    (FOLDER / "random.def").write_text("LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    library = FOLDER / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    subprocess.run(["x86_64-w64-mingw32-ld", "-shared", "-e", "0", FOLDER / "random.def", "-o", library], check=True)
    subprocess.run(["wineserver", "-k"], env=os.environ | VARIABLES, check=False)


@contextmanager
def running():
    """Started apart from any command, since Wine's services would hold that command's pipes open."""
    filled(FOLDER, _install)
    for command in (["wineserver", "-w"], ["wineserver", "-p"], ["wineboot"]):
        subprocess.run(command, env=os.environ | VARIABLES, check=True, **QUIET)
    try:
        yield
    finally:
        subprocess.run(["wineserver", "-k"], env=os.environ | VARIABLES, check=False)
