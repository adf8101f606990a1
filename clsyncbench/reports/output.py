"""Write a site into a folder without touching any file that is not ours."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from clsyncbench.model.outcomes import SetupError
from clsyncbench.records.store import write_whole

MANIFEST = ".clsyncbench-files"


def _remember(folder: Path, names: set[str]) -> None:
    write_whole(folder / MANIFEST, "\n".join(sorted(names)).encode())


def replace_files(folder: Path, files: Mapping[str, bytes]) -> None:
    manifest, root = folder / MANIFEST, folder.resolve()
    listed = manifest.read_text(encoding="utf-8", errors="replace").splitlines() if manifest.is_file() else []
    ours = {
        name
        for name in listed
        if name and (root / name).resolve() == root / name and (root / name).is_relative_to(root)
    }
    for name in files.keys() - ours:
        if (folder / name).exists() or (root / name).resolve() != root / name:
            raise SetupError(
                f"{folder / name} was not written by clsyncbench, and is left as it is; choose another --output"
            )
    # Claimed first, so that an interrupted build can be repeated.
    _remember(folder, ours | files.keys())
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for name in ours - files.keys():
        with suppress(OSError):
            (folder / name).unlink()
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    _remember(folder, set(files))
