"""Build each program once in a run. Later workers load its binary."""

import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clsyncbench.host.folders import KERNELS
from clsyncbench.model.outcomes import CaseAborted, Outcome, require
from clsyncbench.model.protocol import Phase
from clsyncbench.model.text import slug
from clsyncbench.opencl import capabilities, optional
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.sources import source_of

Defines = str | Mapping[str, object]
_INCLUDE_OPTION = re.compile(r"""(?<!\S)-I\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")


@dataclass(frozen=True)
class Recipe:
    """All that a build takes. `portable` is the part of the options that is the same on every device."""

    text: str
    options: str
    portable: str
    name: str = field(default="", compare=False)
    files: tuple[str, ...] = field(default=(), compare=False)


@dataclass(frozen=True)
class Program:
    raw: Any
    log: str
    recipe: Recipe


class Programs:
    def __init__(self, context: Any, binaries: Path, enter: Callable[[Phase], Phase]) -> None:
        self.context, self.binaries, self.enter = context, binaries, enter
        self.device = context.devices[0]
        self.standard = "-cl-std=CL{}.{}".format(*capabilities.language_version(self.device))
        self.is_gpu, self.has_ptx = capabilities.kind_of(self.device) == "gpu", capabilities.has_ptx(self.device)
        self._built: dict[Recipe, Program] = {}

    def recipe(self, file: str | Path, folder: Path = KERNELS, defines: Defines = "", options: str = "") -> Recipe:
        include_folders = tuple(folder / "".join(found) for found in _INCLUDE_OPTION.findall(options))
        source = source_of(file, folder, include_folders)
        words = defines.split() if isinstance(defines, str) else [f"{name}={value}" for name, value in defines.items()]
        portable = " ".join([*(f"-D{word}" for word in words), _INCLUDE_OPTION.sub("", options)]).strip()
        ours = [] if "-cl-std=" in portable else [self.standard]
        # Other kernels may have their own use for these names. A copy of the header, as `example` writes, needs them.
        if any(path.name == "portable.h" for path in source.files):
            ours += [f"-D{name}" for name, applies in (("GPU", self.is_gpu), ("PTX", self.has_ptx)) if applies]
        if self.has_ptx:
            ours.append("-cl-nv-verbose")  # It puts register counts in the log.
        names = dict.fromkeys([Path(file).name, *sorted(path.name for path in source.files)])
        return Recipe(source.text, " ".join([*ours, portable]).strip(), portable, Path(file).stem, tuple(names))

    def write_source(self, recipe: Recipe) -> Path:
        """Before the build, so that `inspect` has it whatever the compiler does. The result has no suffix."""
        digest = hashlib.sha256(f"{recipe.options}\n{recipe.text}".encode()).hexdigest()[:12]
        stem = self.binaries / f"{slug(recipe.name.replace('.', '-'))}-{digest}"
        with suppress(OSError):
            if not stem.with_suffix(".options").exists():
                stem.with_suffix(".cl").write_text(recipe.text, encoding="utf-8")
                stem.with_suffix(".options").write_text(f"{recipe.options}\n", encoding="utf-8")
        return stem

    def get(self, recipe: Recipe) -> Program:
        if recipe not in self._built:
            phase, stem = self.enter(Phase.BUILD), self.write_source(recipe)
            self._built[recipe] = self._load(stem, recipe) or self._save(stem, self.from_source(recipe))
            self.enter(phase)
        return self._built[recipe]

    def from_source(self, recipe: Recipe) -> Program:
        require(self.device.compiler_available, "the device has no compiler")
        # The bare class, since pyopencl's wrapper adds a cache and options of its own.
        program = cl._cl._Program(self.context, recipe.text)
        try:
            program._build(recipe.options.encode())
        except cl.Error as error:
            log = self._log(program) or str(error)
            with suppress(OSError):
                self.write_source(recipe).with_suffix(".log").write_text(log, encoding="utf-8")
            raise CaseAborted(Outcome.BUILD_FAILED, f"the build failed ({recipe.options}):\n{log}") from None
        return Program(program, self._log(program), recipe)

    def _log(self, program: Any) -> str:
        return str(program.get_build_info(self.device, cl.program_build_info.LOG)).strip()

    def _load(self, stem: Path, recipe: Recipe) -> Program | None:
        """A binary only saves time. If there is none, or the driver refuses it, the source is still there."""

        def load() -> Program:
            program = cl._cl._Program(self.context, [self.device], [stem.with_suffix(".bin").read_bytes()])
            program._build(recipe.options.encode())
            return Program(program, stem.with_suffix(".log").read_text(encoding="utf-8"), recipe)

        return optional.attempt("loading a program's binary", load, None) if stem.with_suffix(".bin").exists() else None

    def _save(self, stem: Path, program: Program) -> Program:
        def save() -> None:
            stem.with_suffix(".log").write_text(program.log, encoding="utf-8")
            stem.with_suffix(".part").write_bytes(program.raw.get_info(cl.program_info.BINARIES)[0])
            stem.with_suffix(".part").replace(stem.with_suffix(".bin"))

        optional.attempt("asking for a program's binary", save, None)
        return program
