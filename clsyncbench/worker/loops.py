"""Keep the compiled loops on disk, and link them into this worker."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.native import library
from clsyncbench.opencl.api import Api


def prepare_loops(folders: list[Path]) -> Path:
    """The object file: found in one of the folders, or compiled into the first that can take it."""
    paths = [folder / library.object_name() for folder in folders]
    for path in paths:
        if os.access(path, os.R_OK):
            return path
    from clsyncbench.native.compiler import compile_loops

    code = compile_loops()
    for path in paths:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as unfinished:
                (Path(unfinished) / path.name).write_bytes(code)
                return (Path(unfinished) / path.name).replace(path)
    raise CaseAborted(Outcome.CRASHED, "neither the cache nor the temporary folder can be written to")


def link_loops(path: Path, api: Api) -> None:
    library.link(path.read_bytes(), api.address)
