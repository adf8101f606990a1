"""Folders in the cache that drivers are installed into, and the mark that one is whole."""

import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from clsyncbench.model.outcomes import SetupError

# Written last, with the size of each library. A prefix cannot be renamed into place, since files hold its path.
COMPLETE = ".complete"


def _library_sizes(prefix: Path) -> dict[str, int]:
    libraries = (path for path in prefix.rglob("*") if ".so" in path.suffixes or path.suffix == ".dll")
    return {str(path.relative_to(prefix)): path.stat().st_size for path in libraries if path.is_file()}


def is_whole(prefix: Path) -> bool:
    try:
        sizes = json.loads((prefix / COMPLETE).read_text() or "{}")
        return all((prefix / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def filled(prefix: Path, install: Callable[[], None]) -> Path:
    """Installed unless it is there, and marked as used now."""
    try:
        if not is_whole(prefix):
            prefix.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(prefix.parent / ".lock"):
                if not is_whole(prefix):
                    shutil.rmtree(prefix, ignore_errors=True)
                    try:
                        install()
                        (prefix / COMPLETE).write_text(json.dumps(_library_sizes(prefix)))
                    finally:
                        if not (prefix / COMPLETE).exists():
                            shutil.rmtree(prefix, ignore_errors=True)
    except OSError as error:
        raise SetupError(f"it cannot be installed: {error}; CLSYNCBENCH_CACHE can name another folder") from None
    with suppress(OSError):
        os.utime(prefix, (time.time(), time.time()))  # The file system's own clock is coarse.
    return prefix
