"""Set up a folder of the user's own."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from pathlib import Path

from clsyncbench.drivers.git import Repository
from clsyncbench.drivers.spec import Source, repository_at
from clsyncbench.host.folders import SHIPPED
from clsyncbench.host.shell import IS_WINDOWS
from clsyncbench.model.outcomes import SetupError

# Each file to write, and what it is a copy of.
FILES = {
    "asv.conf.json": "asv.conf.json",
    "asv.versions.json": "asv.versions.json",
    "benchmarks/__init__.py": "benchmarks/__init__.py",
    "benchmarks/example.py": "starter/example.py",
    "benchmarks/example.cl": "starter/example.cl",
}
RECIPES = {
    "nightly.sh": "recipes/nightly.sh",
    "nightly.sbatch": "recipes/nightly.sbatch",
    ".github/workflows/nightly.yml": "recipes/nightly.yml",
    "pull-request.yml": "recipes/pull-request.yml",
}
# What release 0.1.0 wrote. A job that runs `init` every night must not stop at it.
RELEASED = ("0e5e85c6f5f315ee", "b6196d1f35e3e446")


# By a file at the top of the repository.
USUAL_BUILDS = {
    "CMakeLists.txt": 'cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX="$PREFIX" '
    '&& cmake --build build -j "$(nproc)" -t install',
    "meson.build": 'meson setup build --buildtype=release --prefix="$PREFIX" && meson install -C build',
    "Makefile": 'make -j "$(nproc)" install PREFIX="$PREFIX"',
}


def git_configuration(given: str, build: str, folder: Path, say: Callable[[str], None]) -> bytes:
    """The reference is the branch as it is today."""
    repository = Repository(repository_at(given), say)
    branch = repository.default_branch()
    commit = repository.commit(branch)
    if not build:
        files = repository.git("ls-tree", "--name-only", commit).splitlines()
        usual = {} if IS_WINDOWS else USUAL_BUILDS
        if not (build := next((command for name, command in usual.items() if name in files), "")):
            raise SetupError("give --build COMMAND, which runs in a checkout and installs the driver into $PREFIX")
        say(f"The build command is a guess, which asv.conf.json shows: {build}")
    where = repository.location
    if repository.is_local and not Path(given).expanduser().is_absolute():
        where = os.path.relpath(where, folder.resolve())  # asv works in the configuration's folder.
    values = {
        "PROJECT": Source(repository.location, branch).project,
        "REPOSITORY": where,
        "BRANCH": branch,
        "BUILD": build,
        "REFERENCE": f"git:{where}@{commit}",
    }

    def quoted(found: re.Match[str]) -> str:
        # asv strips comments before it reads the JSON, and would find some in a command's wildcards.
        return json.dumps(values[found[1]]).replace("*", "\\u002a").replace(" //", " \\/\\/")

    return re.sub(r"@([A-Z]+)@", quoted, (SHIPPED / "starter" / "asv.git.json").read_text()).encode()


def init(folder: Path, recipes: bool, configuration: bytes | None = None) -> list[str]:
    """The names of the files written. No file that is there already is touched."""
    originals = RECIPES if recipes else FILES
    files = {name: (SHIPPED / original).read_bytes() for name, original in originals.items()}
    if configuration:
        files["asv.conf.json"] = configuration
        del files["asv.versions.json"]
    for name, content in files.items():
        there = (folder / name).read_bytes() if (folder / name).exists() else content
        if there != content and (configuration or hashlib.sha256(there).hexdigest()[:16] not in RELEASED):
            raise SetupError(f"{folder / name} is already there, and is left as it is; use another folder")
    # Whoever deleted the example does not want it back.
    is_set_up = not recipes and (folder / "benchmarks" / "__init__.py").exists()
    missing = [name for name in files if not (folder / name).exists() and not (is_set_up and "example" in name)]
    for name in missing:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(files[name])
        if name.endswith(".sh"):
            (folder / name).chmod((folder / name).stat().st_mode | 0o111)
    return missing
