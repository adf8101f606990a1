"""Releases of Intel's runtime and PoCL, each in a private prefix in the user's cache."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clsyncbench.drivers.packages import PACKAGES
from clsyncbench.drivers.prefixes import filled, is_whole
from clsyncbench.drivers.spec import Spec
from clsyncbench.host.cache import cache_folder
from clsyncbench.model.outcomes import SetupError


def _prefix(spec: Spec) -> Path:
    return cache_folder() / "drivers" / f"{spec.package}-{spec.version}"


def installed_prefix(spec: Spec, say: Callable[[str], None]) -> Path:
    package, prefix = PACKAGES[spec.package], _prefix(spec)

    def install() -> None:
        say(f"Downloading {package.description.format(spec.version)}, to {prefix}")
        try:
            package.install(spec.version, prefix)
        except SetupError as error:
            raise SetupError(f"it cannot be installed: {error}") from None

    return filled(prefix, install)


def releases_in(spec: Spec, wanted: str) -> list[Spec]:
    """Oldest first."""
    try:
        versions = PACKAGES[spec.package].releases(wanted)
    except SetupError as error:
        raise SetupError(f"no release of {spec.package}{wanted} was found: {error}") from None
    if not versions:
        raise SetupError(f"no release of {spec.package}{wanted} was found")
    return list(map(spec.release, versions))


def _download_bytes(spec: Spec) -> int:
    try:
        return PACKAGES[spec.package].download_bytes(spec.version)
    except SetupError:  # Its installation will fail, and say why.
        return 0


def what_must_be_downloaded(releases: Sequence[Spec]) -> str:
    if not (missing := [spec for spec in releases if not is_whole(_prefix(spec))]):
        return "All are in the cache."
    with ThreadPoolExecutor(4) as threads:
        size = sum(threads.map(_download_bytes, missing))
    amount = f"{size / 1e9:.1f} GB to download, and " if size else ""
    return f"Not in the cache: {len(missing)}, with {amount}about {len(missing) / 2:g} GB of disk to fill."
