"""Import the built-in families and the user's own."""

import ast
import dataclasses
import functools
import importlib
import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from clsyncbench.catalogue import essence
from clsyncbench.catalogue.benchmark import Benchmark
from clsyncbench.catalogue.declaring import DECLARED
from clsyncbench.catalogue.plain_asv import plain_benchmarks
from clsyncbench.catalogue.selection import Catalogue
from clsyncbench.host.folders import BENCHMARKS
from clsyncbench.model.outcomes import SetupError

FAMILIES = ("roundtrip", "pingpong", "pipes", "pointers", "primitives", "ordering", "load")
USUAL_FOLDER = Path("benchmarks")
BUILT_IN_PACKAGE, USERS_PACKAGE = "clsyncbench_built_in", "benchmarks"


def _open_package(name: str, folder: Path) -> None:
    """Afresh, since a notebook lives through edits. The folder's __init__.py is asv's, and is not run."""
    for loaded in [module for module in sys.modules if module.partition(".")[0] == name]:
        del sys.modules[loaded]
    importlib.invalidate_caches()
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules[name] = importlib.util.module_from_spec(spec)
    DECLARED.clear()


@functools.cache
def built_in() -> Catalogue:
    _open_package(BUILT_IN_PACKAGE, BENCHMARKS)
    for family in FAMILIES:
        importlib.import_module(f"{BUILT_IN_PACKAGE}.{family}")
    return Catalogue(tuple(DECLARED))


def _users_files(folder: Path) -> Iterator[Path]:
    """Not the built-in files themselves, which a checkout has in this place."""
    for path in sorted(folder.rglob("*.py")):
        within = path.relative_to(folder)
        shipped = BENCHMARKS / within
        if not any(part.startswith(".") for part in within.parts) and not (
            shipped.is_file() and shipped.read_bytes() == path.read_bytes()
        ):
            yield path


def _import(path: Path, folder: Path) -> ModuleType:
    parts = path.relative_to(folder).with_suffix("").parts
    if parts[0] in FAMILIES:
        raise SetupError(f"{parts[0]!r} is a built-in family; give the file another name")
    if any("." in part for part in parts):
        raise SetupError("a family's name can have no dot; give the file another name")
    if parts == ("__init__",):
        if any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in ast.parse(path.read_bytes()).body):
            raise SetupError("it is not run; move its functions to a file whose name can be their family's")
        return sys.modules[USERS_PACKAGE]
    return importlib.import_module(".".join([USERS_PACKAGE, *parts]).removesuffix(".__init__"))


def _described(error: BaseException, path: Path, folder: Path) -> str:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).is_relative_to(folder)
    ]
    file, line = (frames[-1].filename, frames[-1].lineno) if frames else (path, None)
    what = str(error) if isinstance(error, SetupError) else f"{type(error).__name__}: {error}"
    return f"{Path(file).relative_to(folder.parent)}{f', line {line}' if line else ''}: {what}"


def _users_benchmarks(folder: Path) -> Iterator[Benchmark]:
    _open_package(USERS_PACKAGE, folder)
    for path in _users_files(folder):
        try:
            module = _import(path, folder)
            named = [(one.measure.__name__, one) for one in DECLARED if one.measure.__module__ == module.__name__]
            named += plain_benchmarks(module, DECLARED)
        except (Exception, SystemExit) as error:
            raise SetupError(_described(error, path, folder)) from None
        for name, benchmark in named:
            others = {other for other, _ in named} - {name}
            yield dataclasses.replace(benchmark, source=essence.of_benchmark(path, folder, others))


def users_folder(given: Path | None) -> Path | None:
    """Another project's `benchmarks` folder is not ours to run, so the usual one counts only if it speaks of us."""
    if given is not None and not given.is_dir():
        raise SetupError(f"there is no folder of benchmarks {str(given)!r}")
    if given is None and not any(
        b"clsyncbench" in path.read_bytes() for path in USUAL_FOLDER.glob("*.py") if path.is_file()
    ):
        return None
    return (given or USUAL_FOLDER).resolve()


def load_catalogue(folder: Path | None) -> Catalogue:
    benchmarks = {benchmark.name: benchmark for benchmark in built_in().benchmarks}
    asv_names = {benchmark.declaration.asv_name for benchmark in benchmarks.values()}
    for benchmark in _users_benchmarks(folder) if folder else ():
        if benchmark.name in benchmarks or benchmark.declaration.asv_name in asv_names:
            raise SetupError(f"{benchmark.file.name}: two benchmarks are named {benchmark.name}; rename one")
        benchmarks[benchmark.name] = benchmark
        asv_names.add(benchmark.declaration.asv_name)
    return Catalogue(tuple(benchmarks.values()), folder)
