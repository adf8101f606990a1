"""What the cache holds, for listing and pruning. All of it can be made again."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from clsyncbench.host.cache import cache_folder, remove_tree

# Only these are ours: CLSYNCBENCH_CACHE may name a folder that holds other things too.
COLLECTIONS = {"drivers": "download", "repositories": "repository"}
OTHERS = {
    "pocl": "PoCL's compiled kernels",
    "loops": "compiled timed loops",
    "digests": "hashes of libraries",
    "listings": "lists of releases",
    "paths": "specs for printed commands",
    "bisections": "interrupted bisections",
}


@dataclass(frozen=True)
class Item:
    """`parts` are those of `path` and its log that exist."""

    kind: str
    path: Path
    parts: tuple[Path, ...]
    size: int
    used: datetime

    def remove(self) -> None:
        for part in self.parts:
            if part.is_dir() and not part.is_symlink():
                remove_tree(part)
            else:
                part.unlink()


def _size(path: Path) -> int:
    files = (Path(parent, name) for parent, _, names in os.walk(path) for name in names)
    # Installers link equal files to each other.
    return sum({status.st_ino: status.st_size for status in map(Path.lstat, (path, *files))}.values())


def _item(kind: str, path: Path) -> Item:
    parts = tuple(part for part in (path, Path(f"{path}.log")) if part.exists())
    used = datetime.fromtimestamp(max(part.stat().st_mtime for part in parts), UTC)
    return Item(kind, path, parts, sum(map(_size, parts)), used)


def builds() -> list[Item]:
    """Of one that failed there is only the log."""
    paths = {Path(str(path).removesuffix(".log")) for path in cache_folder().glob("builds/[!.]*")}
    return [_item("build" if path.is_dir() else "failed build", path) for path in sorted(paths)]


def everything() -> list[Item]:
    root = cache_folder()
    collected = [(kind, path) for name, kind in COLLECTIONS.items() for path in sorted(root.glob(f"{name}/[!.]*"))]
    others = [(kind, root / name) for name, kind in OTHERS.items()]
    return [*builds(), *(_item(kind, path) for kind, path in (*collected, *others) if path.is_dir())]
