"""Keep the compiled loops on disk, and link them into this worker."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path

from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.native import library
from clsyncbench.opencl.api import Api

DIGEST_BYTES = 32


def _read_whole(path: Path) -> bytes | None:
    """The file starts with a hash of the rest, since linking a damaged one crashes the worker."""
    with suppress(OSError):
        content = path.read_bytes()
        if content[:DIGEST_BYTES] == hashlib.sha256(content[DIGEST_BYTES:]).digest():
            return content[DIGEST_BYTES:]
    return None


def prepare_loops(folders: list[Path]) -> Path:
    """The object file: found in one of the folders, or compiled into the first that can take it."""
    paths = [folder / library.object_name() for folder in folders]
    if found := next((path for path in paths if _read_whole(path)), None):
        return found
    from clsyncbench.native.compiler import compile_loops  # Importing Numba takes a second.

    code = compile_loops()
    for path in paths:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as unfinished:
                (Path(unfinished) / path.name).write_bytes(hashlib.sha256(code).digest() + code)
                return (Path(unfinished) / path.name).replace(path)
    raise CaseAborted(Outcome.ERROR, "neither the cache nor the temporary folder can be written to")


def link_loops(path: Path, api: Api) -> None:
    if (code := _read_whole(path)) is None:
        raise CaseAborted(Outcome.ERROR, "the compiled loops were removed from the cache during the run")
    library.link(code, api.address)
