"""A kernel file's text, with its headers in place. Drivers differ in how `-I` takes a path with a space."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clsyncbench.host.folders import KERNELS
from clsyncbench.model.outcomes import CaseAborted, Outcome, expect

MAX_SOURCE_BYTES = 16 << 20
# Comments match too, so that a directive inside one is passed over.
_DIRECTIVE = re.compile(
    r'/\*.*?\*/|//[^\n]*|^[ \t]*#[ \t]*(?:include[ \t]*["<](?P<header>[^">\n]+)[">]|(?P<once>pragma[ \t]+once))',
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Source:
    text: str
    files: frozenset[Path]


def _find(name: str | Path, folders: Sequence[Path]) -> Path | None:
    return next((path.resolve() for folder in (*folders, KERNELS) if (path := folder / name).is_file()), None)


def _guarded(path: Path, text: str) -> str:
    """`#pragma once` means nothing when all is one file."""
    guard = "CLSYNCBENCH_ONCE_" + re.sub(r"\W", "_", f"{path.parent.name}_{path.name}", flags=re.ASCII)
    return f"#ifndef {guard}\n#define {guard}\n{text}\n#endif"


def _expanded(path: Path, include_folders: Sequence[Path], open_files: tuple[Path, ...], files: set[Path]) -> str:
    expect(path.stat().st_size <= MAX_SOURCE_BYTES, f"{path.name} is larger than {MAX_SOURCE_BYTES >> 20} MiB")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    expect("\0" not in text, f"{path.name} is not UTF-8 text; save it as UTF-8")
    files.add(path)
    name = re.sub(r'["\\\n]', "_", path.name)

    def replacement(found: re.Match[str]) -> str:
        # A header that is not found may stand in a branch that is off. If not, the compiler names it.
        header = found["header"] and _find(found["header"], (path.parent, *include_folders))
        if found["once"] or header in (path, *open_files):
            return ""
        if not header:
            return found[0]
        line = text.count("\n", 0, found.end()) + 1
        return f'{_expanded(header, include_folders, (path, *open_files), files)}\n#line {line} "{name}"\n'

    whole = f'#line 1 "{name}"\n{_DIRECTIVE.sub(replacement, text)}'
    return _guarded(path, whole) if any(found["once"] for found in _DIRECTIVE.finditer(text)) else whole


@functools.cache
def source_of(file: str | Path, folder: Path = KERNELS, include_folders: tuple[Path, ...] = ()) -> Source:
    """The file is looked for in `folder`, and then among the shipped kernels."""
    if (path := _find(file, [folder])) is None:
        raise CaseAborted(Outcome.ERROR, f"there is no kernel file {Path(file).name!r} beside the benchmark's file")
    files: set[Path] = set()
    return Source(_expanded(path, include_folders, (), files), frozenset(files))
