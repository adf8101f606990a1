"""A hash of a driver's libraries, which tells two builds with one version apart."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def _file_digest(path: Path, memos: Path) -> str:
    """Remembered on disk, since a driver's compiler can be 200 MB."""
    status = path.stat()
    identity = f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    memo = memos / hashlib.sha256(os.fsencode(identity)).hexdigest()
    with suppress(OSError):
        if re.fullmatch(rb"[0-9a-f]{64}", known := memo.read_bytes()):
            return known.decode()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with suppress(OSError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(digest)
    return digest


def fingerprint(libraries: Iterable[str], memos: Path) -> str:
    digests = sorted(_file_digest(path, memos) for path in map(Path, libraries) if path.is_file())
    return hashlib.sha256("".join(digests).encode()).hexdigest()[:12]
