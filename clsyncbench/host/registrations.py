"""The drivers that are installed on this system, and why one may offer no device."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from clsyncbench.host.current import system
from clsyncbench.host.icd import library_in
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.protocol import Registration

ICD_FOLDER, DEVICE_NODES = Path("/etc/OpenCL/vendors"), Path("/dev")
# Containers are often given these with no .icd file.
UNREGISTERED = ("libnvidia-opencl.so.1", "libamdocl64.so", "libigdrcl.so")
NODES_BY_LIBRARY = {
    "nvidia": ["nvidiactl"],
    "amdocl": ["kfd", "dri/renderD*"],
    "igdrcl": ["dri/renderD*"],
    "rusticl": ["dri/renderD*"],
    "mesa": ["dri/renderD*"],
    "mali": ["mali*"],
}


def _in_files(files: list[Path]) -> Iterator[Registration]:
    for file in files:
        try:
            library = library_in(file)
        except SetupError:
            library = ""
        # pyopencl's loader also looks beside the file, where `pip install 'pyopencl[pocl]'` puts the library.
        yield Registration(
            file.name, str(beside) if library and (beside := file.parent / library).is_file() else library
        )


def _of_this_python() -> list[Path]:
    """conda's loader reads its own folder, and that of pyopencl's wheel one inside the package."""
    prefixes = dict.fromkeys(map(Path, filter(None, (sys.prefix, os.environ.get("CONDA_PREFIX")))))
    folders = [prefix / inner / "etc/OpenCL/vendors" for prefix in prefixes for inner in (".", "Library")]
    if (spec := importlib.util.find_spec("pyopencl")) and spec.origin:
        folders.append(Path(spec.origin).with_name(".libs"))
    return [file for folder in folders for file in sorted(folder.glob("*.icd"))]


def _is_there(name: str) -> bool:
    try:
        system.load_library(name)
    except OSError as error:  # One that lacks another library is there, and should be complained of.
        return not str(error).startswith(f"{name}: cannot open")
    return True


def registered_drivers() -> list[Registration]:
    """Found as the loaders find them. Where a variable names some drivers, no others are looked for."""
    chosen = os.environ.get("OCL_ICD_VENDORS") or os.environ.get("OPENCL_VENDOR_PATH") or ""
    libraries = [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if name]
    files = sorted(Path(chosen).glob("*.icd")) if chosen else [*sorted(ICD_FOLDER.glob("*.icd")), *_of_this_python()]
    if chosen.endswith(".icd") and not Path(chosen).is_dir():
        files = [Path(chosen) if os.sep in chosen else ICD_FOLDER / chosen]
    elif ".so" in Path(chosen).name:
        libraries.append(chosen)
    found = [*(Registration(Path(library).name, library) for library in libraries), *_in_files(files)]
    if chosen and found:
        return found
    if sys.platform == "win32":
        others = system.registered_libraries()
    else:
        names = [Path(one.library).name for one in found]
        others = [
            one for one in UNREGISTERED if not any(one.partition(".")[0] in name for name in names) and _is_there(one)
        ]
    return found + [Registration(Path(library).name, library) for library in others]


def why_no_device(library: str, environment: dict[str, str]) -> str:
    """The likely cause, or nothing."""
    name = Path(library).name.lower()
    if "rusticl" in name and not environment.get("RUSTICL_ENABLE"):
        return "rusticl offers only what RUSTICL_ENABLE names, such as radeonsi, iris or llvmpipe"
    if "nvidia" in name and environment.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return "CUDA_VISIBLE_DEVICES hides every card"
    if sys.platform == "win32":
        return ""
    for pattern in next((patterns for word, patterns in NODES_BY_LIBRARY.items() if word in name), []):
        if not (nodes := sorted(DEVICE_NODES.glob(pattern))):
            return f"there is no device node {pattern}: no such card, no kernel module, or a container without it"
        if not any(os.access(node, os.R_OK | os.W_OK) for node in nodes):
            try:
                group = nodes[0].group()
            except KeyError:
                group = str(nodes[0].stat().st_gid)
            return f"you may not open the device node {nodes[0].name}; join its group, {group}, and log in again"
    return ""
