"""A worker on an emulated Arm processor, with Debian's Python and PoCL for it."""

import platform
import subprocess
import sys

import pytest
import uv

from clsyncbench.drivers.prefixes import filled
from clsyncbench.host.cache import cache_folder
from tests.conftest import FINISH

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64" or sys.platform != "linux", reason="for x86-64 Linux")
SWAP = "pingpong.atomic(memory=mapped, protocol=cas, order=relaxed, lines=1, polling=plain, bits=32)"
PAYLOAD = "pingpong.payload(memory=mapped, bytes=64)"


@pytest.fixture(scope="module")
def arm():
    """Unpacked into a folder. Nothing is installed."""
    folder = cache_folder() / "test-tools" / "aarch64"

    def unpack():
        for name in ("lists/partial", "archives/partial"):
            (folder / name).mkdir(parents=True)
        (folder / "status").touch()
        settings = {"Architecture": "arm64", "Architectures": "arm64", "Sandbox::User": "root"}
        apt = [
            "apt-get",
            "-qq",
            *(f"-oAPT::{name}={value}" for name, value in settings.items()),
            "-oDebug::NoLocking=1",
        ]
        apt += [
            f"-oDir::State::Lists={folder}/lists",
            f"-oDir::State::status={folder}/status",
            f"-oDir::Cache={folder}",
        ]
        subprocess.run([*apt, "update"], check=True)
        wanted = ["python3.11", "pocl-opencl-icd"]
        subprocess.run([*apt, "install", "--download-only", "--no-install-recommends", *wanted], check=True)
        for package in folder.glob("archives/*.deb"):
            subprocess.run(["dpkg", "--extract", package, folder / "root"], check=True)
        wheels = ["--python-platform=aarch64-manylinux_2_28", "--python-version=3.11", "numba<0.69", "pyopencl<2026.2"]
        site = folder / "root/usr/lib/python3/dist-packages"
        subprocess.run([uv.find_uv_bin(), "pip", "install", "--quiet", "--target", site, *wheels], check=True)

    root = filled(folder, unpack) / "root"
    # qemu looks for any file in that folder first. PoCL must not find the real processor.
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc" / "cpuinfo").write_text(
        "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU part\t: 0xd08\n"
    )
    return root


def emulated(path, root, program):
    path.write_text(f'#!/bin/sh\nexec qemu-aarch64 -cpu max -L "{root}" "{root}/usr/bin/{program}" "$@"\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(("processor", "features"), [("generic", ""), ("neoverse-v2", "+neon,+lse,+sve,+sve2")])
def test_a_launch_and_a_ping_pong(user, arm, processor, features):
    python = emulated(user.folder / "python", arm, "python3.11")
    emulated(user.folder / "ld", arm, "aarch64-linux-gnu-ld.bfd")  # PoCL links each kernel.
    (user.vendors / "pocl.icd").write_text(f"{arm}/usr/lib/aarch64-linux-gnu/libpocl.so.2")
    user.variables |= {"COMPILER_PATH": str(user.folder), "NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}
    user.variables["CLSYNCBENCH_CACHE"] = str(user.folder / "cache")
    # Only the worker is Arm's, by the door that a 32-bit one uses.
    chosen = ["--driver", "./none.icd", "--python32", python, "-b", FINISH, "-b", SWAP, "-b", PAYLOAD]
    rows = user.json("run", "--quick", "--deadline", "120", *chosen, status=1)
    assert [(row["case"], row["outcome"]) for row in rows] == [(case, "ok") for case in (FINISH, SWAP, PAYLOAD)]
    assert "aarch64" in user.runs()[0].targets[0].device.version and rows[0]["device"] == "cortex-a72"
    # Plain Armv8 has no compare-and-swap instruction, and no SVE. Each object file begins with its hash.
    (loops,) = (user.folder / "cache" / "loops").iterdir()
    (user.folder / "loops.o").write_bytes(loops.read_bytes()[32:])
    disassembler = emulated(user.folder / "objdump", arm, "aarch64-linux-gnu-objdump")
    assert ("\tcasal\t" in user.shell(disassembler, "-d", "loops.o").stdout) == ("+lse" in features)
