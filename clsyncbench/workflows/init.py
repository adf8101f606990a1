"""Set up a folder of the user's own."""

import hashlib
import shutil
from pathlib import Path

from clsyncbench.host.folders import SHIPPED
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
}
# What release 0.1.0 wrote. A job that runs `init` every night must not stop at it.
RELEASED = ("0e5e85c6f5f315ee", "b6196d1f35e3e446")


def _is_ours(path: Path, original: Path) -> bool:
    content = path.read_bytes()
    return content == original.read_bytes() or hashlib.sha256(content).hexdigest()[:16] in RELEASED


def init(folder: Path, recipes: bool) -> list[str]:
    """The names of the files written. No file that is there already is touched."""
    files = RECIPES if recipes else FILES
    for name, original in files.items():
        if (folder / name).exists() and not _is_ours(folder / name, SHIPPED / original):
            raise SetupError(f"{folder / name} is already there, and is left as it is; use another folder")
    # Whoever deleted the example does not want it back.
    is_set_up = not recipes and (folder / "benchmarks" / "__init__.py").exists()
    missing = [
        name
        for name, original in files.items()
        if not (folder / name).exists() and not (is_set_up and "starter" in original)
    ]
    for name in missing:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(SHIPPED / files[name], folder / name)
        if name.endswith(".sh"):
            (folder / name).chmod((folder / name).stat().st_mode | 0o111)
    return missing
