"""Build each program once in a run. Later workers load its binary."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyopencl as cl

from clsyncbench.host.folders import KERNELS
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.opencl import capabilities


def source_of(file: str) -> str:
    """With its headers in place: drivers differ in how `-I` takes a path with a space."""
    text = (KERNELS / file).read_text(encoding="utf-8")

    def included(found: re.Match[str]) -> str:
        next_line = text.count("\n", 0, found.end()) + 2
        return f'{source_of(found[1])}\n#line {next_line} "{file}"'

    return f'#line 1 "{file}"\n' + re.sub(r'^#include "(.+)"$', included, text, flags=re.MULTILINE)


class Programs:
    def __init__(self, context: Any, folder: Path, enter: Callable[[str], str]) -> None:
        self.context, self.folder, self.enter = context, folder, enter
        self.device = context.devices[0]
        self.language = capabilities.language_version(self.device)
        self.built: dict[str, tuple[Any, str]] = {}

    def options(self, defines: str, language: tuple[int, int] | None = None) -> bytes:
        options = ["-cl-std=CL{}.{}".format(*language or self.language)]
        options += [f"-D{define}" for define in defines.split()]
        if capabilities.kind_of(self.device) == "gpu":
            options.append("-DGPU")
        if capabilities.has_ptx(self.device):
            options += ["-DPTX", "-cl-nv-verbose"]  # The latter puts register counts in the log.
        return " ".join(options).encode()

    def get(self, file: str, options: bytes) -> tuple[Any, str]:
        """The built program and its log."""
        key = hashlib.sha256(file.encode() + options).hexdigest()[:24]
        if key not in self.built:
            phase = self.enter("build")
            self.built[key] = self._load(key, options) or self._build(key, file, options)
            self.enter(phase)
        return self.built[key]

    def from_source(self, source: str, options: bytes) -> Any:
        # The bare class, since pyopencl's wrapper adds a cache and options of its own.
        program = cl._cl._Program(self.context, source)
        try:
            program._build(options)
        except cl.Error as error:
            reason = f"the build failed ({options.decode()}):\n{self._log(program) or error}"
            raise CaseAborted(Outcome.BUILD_FAILED, reason) from None
        return program

    def _log(self, program: Any) -> str:
        return str(program.get_build_info(self.device, cl.program_build_info.LOG)).strip()

    def _load(self, key: str, options: bytes) -> tuple[Any, str] | None:
        # A binary only saves time. If there is none, or the driver refuses it, the source is still there.
        with suppress(OSError, cl.Error):
            program = cl._cl._Program(self.context, [self.device], [(self.folder / f"{key}.bin").read_bytes()])
            program._build(options)
            return program, (self.folder / f"{key}.log").read_text(encoding="utf-8")
        return None

    def _build(self, key: str, file: str, options: bytes) -> tuple[Any, str]:
        program = self.from_source(source_of(file), options)
        log = self._log(program)
        with suppress(OSError, cl.Error):
            (self.folder / f"{key}.log").write_text(log, encoding="utf-8")
            (self.folder / f"{key}.part").write_bytes(program.get_info(cl.program_info.BINARIES)[0])
            (self.folder / f"{key}.part").replace(self.folder / f"{key}.bin")
        return program, log
