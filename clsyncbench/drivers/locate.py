"""The driver libraries that a path stands for, and the folders of the libraries that they need."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from clsyncbench.host.icd import library_in
from clsyncbench.model.outcomes import SetupError

# For prefixes with no .icd file that is true.
KNOWN_LIBRARIES = (
    *("libintelocl.so", "libpocl.so", "libigdrcl.so", "libamdocl64.so", "libRusticlOpenCL.so"),
    *("intelocl64.dll", "pocl.dll", "igdrcl64.dll", "amdocl64.dll"),
)
# `make install DESTDIR=...` and unpacked packages keep the system's own layout.
ROOTS = (".", "usr/local", "usr", "opt/*")
LIB_FOLDERS = ("bin", "Library/bin") if sys.platform == "win32" else ("lib", "lib64", "lib/*-linux-*")
ANY_LIBRARY = "*.dll" if sys.platform == "win32" else "*.so*"
SYSTEM_ROOTS = (Path("/"), Path("/usr"), Path("/usr/local"))


def _folders(parent: Path, patterns: tuple[str, ...]) -> Iterator[Path]:
    for pattern in patterns:
        yield from [parent] if pattern == "." else sorted(path for path in parent.glob(pattern) if path.is_dir())


def _lib_folders(prefix: Path) -> list[Path]:
    return [folder for root in _folders(prefix, ROOTS) for folder in _folders(root, LIB_FOLDERS)]


def _inside(prefix: Path, pattern: str) -> Iterator[Path]:
    """Also in a vendor's subfolder, such as lib/intel-opencl."""
    yield from sorted(prefix.glob(pattern))
    for depth in ("", "*/"):
        for folder in _lib_folders(prefix):
            yield from sorted(folder.glob(depth + pattern))


def _named_in(icd: Path, prefix: Path) -> str:
    """A prefix that was built elsewhere names a path that is not its own: prefer the copy inside it."""
    library = Path(library_in(icd))
    if library.is_relative_to(prefix):
        return str(library)
    return str(next((path for path in _inside(prefix, "*") if path.name == library.name), ""))


def libraries_at(path: Path) -> list[str]:
    if not path.is_absolute():  # A bare name.
        return [str(path)]
    if not os.access(path, os.R_OK):
        raise SetupError(f"{path} does not exist or cannot be read")
    if path.is_file():
        return [library_in(path) if path.suffix == ".icd" else str(path)]
    for intel in (path / "lib" / "libintelocl.so", path / "Library" / "bin" / "intelocl64.dll"):
        if intel.exists():
            return [str(intel)]  # Its .icd files also register an FPGA emulator.
    files = (icd for root in _folders(path, ROOTS) for icd in sorted(root.glob("etc/OpenCL/vendors/*.icd")))
    registered = [*dict.fromkeys(filter(None, (_named_in(icd, path) for icd in files)))]
    if libraries := registered or [library_in(icd) for icd in sorted(path.glob("*.icd"))]:
        return libraries
    if known := next((found for name in KNOWN_LIBRARIES for found in _inside(path, f"{name}*")), None):
        return [str(known)]
    if len(only := {found.resolve() for found in _inside(path, ANY_LIBRARY)}) == 1:
        return [str(*only)]
    raise SetupError(
        f"{path} holds no .icd file and no known driver library; name the library, or install an .icd file"
    )


def search_path(path: Path, library: str) -> list[Path]:
    """What comes before the system's folders, so that a build loads its own compiler and not the installed one."""
    if not (own := Path(library).parent).is_absolute():
        return []
    holding = (folder.parent for folder in (own, *own.parents[:2]) if folder.name in ("lib", "lib64"))
    prefix = path if path.is_dir() and own.is_relative_to(path) else next(holding, None)
    if prefix in SYSTEM_ROOTS:
        return []
    return list(dict.fromkeys([own, *(_lib_folders(prefix) if prefix else [])]))
