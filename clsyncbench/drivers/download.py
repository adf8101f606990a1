"""Install Intel's runtime or PoCL into a private prefix in the user's cache."""

import asyncio
import json
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock

from clsyncbench.drivers.spec import Spec
from clsyncbench.host.cache import cache_folder
from clsyncbench.model.outcomes import SetupError

SOURCES = {
    "intel": "Intel's CPU runtime {} from PyPI, about 0.5 GB on disk, under the Intel End User License Agreement",
    "pocl": "PoCL {} from conda-forge, about 0.5 GB on disk, under the MIT licence (LLVM: Apache 2.0)",
}
# Written last, with the size of each library.
# Conda prefixes cannot be renamed into place, since their files hold their own path.
COMPLETE = ".complete"


def _install_intel(version: str, prefix: Path) -> None:
    import uv

    if platform.machine() != "x86_64":
        raise SetupError("Intel's CPU runtime exists only for x86-64")
    # The runtime needs the second package, but does not say so.
    packages = [f"intel-opencl-rt=={version}", f"intel-cmplr-lib-rt=={version}"]
    options = [
        "--quiet",
        "--no-cache",
        "--only-binary=:all:",
        "--python",
        sys.executable,
        "--target",
        str(prefix),
    ]
    done = subprocess.run([uv.find_uv_bin(), "pip", "install", *options, *packages], capture_output=True, text=True)
    if done.returncode:
        raise SetupError(" ".join(done.stderr.split()))


def _install_pocl(version: str, prefix: Path) -> None:
    import rattler

    async def install() -> None:
        downloads = prefix / ".downloads"
        records = await rattler.solve(
            ["conda-forge"],
            [f"pocl-cpu=={version}"],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False, execute_link_scripts=False)
        shutil.rmtree(downloads)

    try:
        with ThreadPoolExecutor(1) as thread:  # A notebook's own thread has an event loop running already.
            thread.submit(asyncio.run, install()).result()
    except Exception as error:  # rattler's errors have no base class of their own.
        raise SetupError(" ".join(str(error).split())) from None


def _library_sizes(prefix: Path) -> dict[str, int]:
    return {str(path.relative_to(prefix)): path.stat().st_size for path in prefix.glob("lib/**/*") if path.is_file()}


def _is_whole(prefix: Path) -> bool:
    try:
        sizes = json.loads((prefix / COMPLETE).read_text() or "{}")
        return all((prefix / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def installed_prefix(spec: Spec, say: Callable[[str], None]) -> Path:
    prefix = cache_folder() / "drivers" / f"{spec.package}-{spec.version}"
    if _is_whole(prefix):
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not _is_whole(prefix):
                say(f"Downloading {SOURCES[spec.package].format(spec.version)}, to {prefix}")
                shutil.rmtree(prefix, ignore_errors=True)
                try:
                    (_install_intel if spec.package == "intel" else _install_pocl)(spec.version, prefix)
                    (prefix / COMPLETE).write_text(json.dumps(_library_sizes(prefix)))
                finally:
                    if not (prefix / COMPLETE).exists():
                        shutil.rmtree(prefix, ignore_errors=True)
    except OSError as error:
        raise SetupError(f"it cannot be installed: {error}; CLSYNCBENCH_CACHE can name another folder") from None
    except SetupError as error:
        raise SetupError(f"it cannot be installed: {error}") from None
    return prefix
