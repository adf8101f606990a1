"""The user's cache, and a way to know that a folder in it is undamaged."""

import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

import platformdirs

SEAL = ".checksum"


def cache_folder() -> Path:
    return Path(os.environ.get("CLSYNCBENCH_CACHE") or platformdirs.user_cache_path("clsyncbench")).absolute()


def _checksum(folder: Path) -> bytes:
    checksum = 0
    for path in sorted(folder.rglob("*")):
        if path.name != SEAL and path.is_file():
            checksum = zlib.crc32(os.fsencode(path.relative_to(folder)) + path.read_bytes(), checksum)
    return b"%08x" % checksum


def seal(folder: Path) -> None:
    with suppress(OSError):
        (folder / SEAL).write_bytes(_checksum(folder))


def empty_unless_sealed(folder: Path) -> None:
    """A driver that reads a truncated file from its cache may crash, and would be blamed for it."""
    with suppress(OSError):
        if (folder / SEAL).read_bytes() == _checksum(folder):
            return
    shutil.rmtree(folder, ignore_errors=True)


def remove_tree(folder: Path) -> None:
    """As much as can be. Windows deletes no read-only file, and git makes many."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for path in folder.rglob("*"):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
