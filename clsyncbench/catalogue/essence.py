"""A hash of what a benchmark does, so that a change to it is never taken for a change of the driver."""

import ast
import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

_C_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)
C_SUFFIXES = (".cl", ".h", ".c", ".clh")


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:12]


def of_c(text: str) -> str:
    """Without comments, indentation and empty lines. Line ends stay, since the preprocessor reads them."""
    lines = (" ".join(line.split()) for line in _C_COMMENT.sub(lambda found: found[1] or " ", text).splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#line "))


def of_python(node: object) -> str:
    """The whole tree, nesting too, without docstrings. Unlike `ast.dump`, it is the same in every Python version."""
    if isinstance(node, list):
        return f"[{','.join(filter(None, map(of_python, node)))}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ""
    # A field that a newer Python adds is empty in code that an older one can read, but for an import's `is_lazy`.
    present = ((name, value) for name, value in ast.iter_fields(node) if value not in (None, []) and name != "is_lazy")
    fields = (f"{name}={of_python(value)}" for name, value in present)
    return f"{type(node).__name__}({','.join(fields)})"


def _named_files(tree: ast.AST, file: Path, root: Path) -> Iterator[Path]:
    """The modules of the folder that it imports, and the files that its strings name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
            for name in (module, *(f"{module}.{alias.name}" for alias in node.names)):
                stem = (file.parents[level - 1] if level else root.parent).joinpath(*name.split("."))
                yield from (Path(f"{stem}.py"), stem / "__init__.py")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.isprintable():
            yield from (folder / node.value for folder in (file.parent, root.parent))


def of_benchmark(file: Path, root: Path, others: Collection[str]) -> str:
    """Its file but for `others`, the other benchmarks there, with the modules and files that this names."""
    parts, seen, waiting = [], set(), [file]
    while waiting:
        path = waiting.pop(0)
        # Not Path.is_file, which raises on a string that is too long to be a name.
        if path in seen or not os.path.isfile(path) or not path.is_relative_to(root.parent):  # noqa: PTH113
            continue
        seen.add(path)
        if path.suffix == ".py":
            tree = ast.parse(path.read_bytes())
            if path == file:
                rest = [node for node in tree.body if getattr(node, "name", None) not in others]
                called = {used.id for node in rest for used in ast.walk(node) if isinstance(used, ast.Name)}
                tree.body = [node for node in tree.body if node in rest or getattr(node, "name", None) in called]
            # What is imported from elsewhere changes with every case that the file gains.
            parts.append(of_python([node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]))
            waiting += _named_files(tree, path, root)
        elif path.suffix in C_SUFFIXES:
            parts.append(of_c(path.read_text(encoding="utf-8-sig", errors="replace")))
            headers = _INCLUDE.findall(path.read_bytes())
            waiting += [Path(os.path.normpath(path.parent / os.fsdecode(name))) for name in headers]
        else:
            with path.open("rb") as content:
                parts.append(hashlib.file_digest(content, "sha256").hexdigest())
    return digest(parts)
