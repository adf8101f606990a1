"""Records hold no paths. So that a printed command can name one, this machine's cache remembers them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from clsyncbench.host.cache import cache_folder


def _note(alias: str, library_hash: str) -> Path:
    return cache_folder() / "paths" / hashlib.sha256(f"{alias} {library_hash}".encode()).hexdigest()[:24]


def remember_path(alias: str, library_hash: str, path: Path) -> None:
    with suppress(OSError):
        _note(alias, library_hash).parent.mkdir(parents=True, exist_ok=True)
        _note(alias, library_hash).write_bytes(os.fsencode(path))


def recall_path(alias: str, library_hash: str) -> str | None:
    with suppress(OSError):
        return os.fsdecode(_note(alias, library_hash).read_bytes())
    return None
