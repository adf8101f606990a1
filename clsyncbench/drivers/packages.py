"""The drivers that can be downloaded: which releases there are, how large they are, and how each is installed."""

import asyncio
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from clsyncbench.host.cache import cache_folder
from clsyncbench.host.identity import architecture
from clsyncbench.model.outcomes import SetupError


class Package(Protocol):
    description: str

    def releases(self, wanted: str) -> list[str]:
        """Those in a range that this machine can install, oldest first."""

    def download_bytes(self, version: str) -> int:
        """With all that it needs. 0 if the registry does not tell."""

    def install(self, version: str, prefix: Path) -> None: ...


class IntelRuntime:
    """Through uv, so that the user's index, proxy and login apply."""

    description = "Intel's CPU runtime {} from PyPI, about 0.5 GB on disk, under the Intel End User License Agreement"

    @staticmethod
    def _uv(command: str, *arguments: str, requirements: str = "") -> str:
        import uv

        if architecture() != "x86_64":
            raise SetupError("Intel's CPU runtime exists only for x86-64")
        options = ["--quiet", "--no-cache", "--only-binary=:all:", "--python", sys.executable]
        done = subprocess.run(
            [uv.find_uv_bin(), "pip", command, *options, *arguments],
            input=requirements,
            capture_output=True,
            encoding="utf-8",
        )
        if done.returncode:
            raise SetupError(" ".join(done.stderr.split()))
        return done.stdout

    def _resolved(self, requirements: list[str], *options: str) -> list[dict[str, Any]]:
        lock = self._uv("compile", "--format=pylock.toml", *options, "-", requirements="\n".join(requirements))
        return list(tomllib.loads(lock)["packages"])

    @staticmethod
    def _requirements(version: str) -> list[str]:
        # The runtime needs the second package, but does not say so.
        return [f"intel-opencl-rt=={version}", f"intel-cmplr-lib-rt=={version}"]

    def releases(self, wanted: str) -> list[str]:
        """uv lists nothing, so ask for the oldest, and then for the newest under each that was found."""

        def one(limits: str, *options: str) -> str:
            return str(self._resolved([f"intel-opencl-rt{limits}"], "--no-deps", *options)[0]["version"])

        oldest, found = one(wanted, "--resolution=lowest"), [one(wanted)]
        while found[-1] != oldest:
            found.append(one(f"{wanted},<{found[-1]}"))
        return found[::-1]

    def download_bytes(self, version: str) -> int:
        return sum(package["wheels"][0].get("size", 0) for package in self._resolved(self._requirements(version)))

    def install(self, version: str, prefix: Path) -> None:
        self._uv("install", "--target", str(prefix), *self._requirements(version))


class Pocl:
    description = "PoCL {} from conda-forge, about 0.5 GB on disk, under the MIT licence (LLVM: Apache 2.0)"

    @staticmethod
    def _awaited[T](work: Callable[[Any], Awaitable[T]]) -> T:
        import rattler

        async def run() -> T:
            return await work(rattler)

        try:
            with ThreadPoolExecutor(1) as thread:  # A notebook's own thread has an event loop running already.
                return thread.submit(asyncio.run, run()).result()
        except Exception as error:  # rattler's errors have no base class of their own.
            raise SetupError(" ".join(str(error).split())) from None

    @staticmethod
    async def _solved(rattler: Any, version: str) -> Any:
        found = rattler.VirtualPackage.detect()
        return await rattler.solve(
            ["conda-forge"], [f"pocl-cpu=={version}"], gateway=_gateway(rattler), virtual_packages=found
        )

    def releases(self, wanted: str) -> list[str]:
        by_channel = self._awaited(
            lambda rattler: _gateway(rattler).query(
                ["conda-forge"], [rattler.Subdir.current()], ["pocl-cpu"], recursive=False
            )
        )
        versions = {str(record.version) for records in by_channel for record in records}
        return sorted(SpecifierSet(wanted).filter(versions), key=Version)

    def download_bytes(self, version: str) -> int:
        return sum(record.size or 0 for record in self._awaited(lambda rattler: self._solved(rattler, version)))

    def install(self, version: str, prefix: Path) -> None:
        async def install(rattler: Any) -> None:
            records, downloads = await self._solved(rattler, version), prefix / ".downloads"
            await rattler.install(records, prefix, cache_dir=downloads, show_progress=False, execute_link_scripts=False)
            shutil.rmtree(downloads)

        try:
            self._awaited(install)
        except SetupError as error:  # conda-forge does not build it for every system.
            raise SetupError(
                f"{error}. Install your system's PoCL instead: on Debian or Ubuntu, pocl-opencl-icd"
            ) from None


def _gateway(rattler: Any) -> Any:
    return rattler.Gateway(cache_dir=cache_folder() / "listings")


PACKAGES: dict[str, Package] = {"intel": IntelRuntime(), "pocl": Pocl()}
