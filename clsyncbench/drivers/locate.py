"""The driver libraries that a path stands for."""

import os
from pathlib import Path

from clsyncbench.host.icd import library_in
from clsyncbench.model.outcomes import SetupError

# For prefixes with no .icd file that is true.
KNOWN_LIBRARIES = ("libintelocl.so", "libpocl.so", "libigdrcl.so", "libamdocl64.so", "libRusticlOpenCL.so")
LIBRARY_FOLDERS = (".", "lib", "lib64", "lib/*")


def _named_in(icd: Path, prefix: Path) -> str:
    """A prefix that was built elsewhere names a path that is not its own: prefer the copy inside it."""
    library = library_in(icd)
    inside = (path for folder in LIBRARY_FOLDERS for path in prefix.glob(f"{folder}/{Path(library).name}"))
    return library if Path(library).is_relative_to(prefix) else str(next(inside, ""))


def libraries_at(path: Path) -> list[str]:
    if not os.access(path, os.R_OK):
        raise SetupError(f"{path} does not exist or cannot be read")
    if path.is_file():
        return [library_in(path) if path.suffix == ".icd" else str(path)]
    if (intel := path / "lib" / "libintelocl.so").exists():
        return [str(intel)]  # Its .icd files also register an FPGA emulator.
    registered = [_named_in(icd, path) for icd in sorted(path.glob("etc/OpenCL/vendors/*.icd"))]
    listed = [library_in(icd) for icd in sorted(path.glob("*.icd"))]
    known = [
        str(found) for name in KNOWN_LIBRARIES for folder in LIBRARY_FOLDERS for found in path.glob(f"{folder}/{name}")
    ]
    libraries = [*filter(None, registered)] or listed or known[:1]
    if not libraries:
        raise SetupError(f"{path} holds no .icd file and no known driver library; name the library itself")
    return libraries
