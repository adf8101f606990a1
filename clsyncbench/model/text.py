"""Keep users' and drivers' text as text, wherever it is put."""

import functools
import hashlib
import os
import re
from pathlib import Path

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
MAX_REASON_CHARACTERS = 2000
# After a compiler's option such as -I, or after anything but a word.
_PATH_START = re.compile(r"(?:(?<![\w./~])|(?<=-[A-Za-z])|(?<=-isystem)|(?<=-include))(?:/[\w.-]+|~[\w.-]*)(?=/)")
_PATH_PART = re.compile(r"/+[^/\s:;,'\"()]*")
_SPACED_FOLDER = re.compile(r"/[^/\n:;,'\"]* [^/\n:;,'\"]*[^/\s:;,'\"](?=/)")
_HOME = re.compile(r"/(?:home|Users)/[^/ ]+(?: [^/ ]+)?")
# From a drive or a share up to the last separator. Windows' own home folders can end a path, and name the user.
_WINDOWS_FOLDERS = re.compile(r"""(?:(?:\b|(?<=-[A-Za-z]))[A-Za-z]:|\\\\[\w.$?-]+)(?:[\\/]+[^\\/\n:*?"<>|]*)*[\\/]""")
_WINDOWS_HOME = re.compile(r"""[A-Za-z]:[\\/]+Users[\\/]+[^\\/\n:*?"'<>|;,]+(?![^\\/\n:*?"'<>|;,]|[\\/]+\w)""", re.I)
# A driver's messages also name folders of the machine that built it.
_USUAL_ROOTS = frozenset(
    {"home", "Users", "root", "tmp", "var", "opt", "usr", "mnt", "data", "build", "scratch", "src"}
)


def printable(text: str) -> str:
    """Without anything that a terminal would obey, or that XML or UTF-8 cannot hold."""
    return _CONTROLS.sub(lambda found: " " if found[0] in "\t\r" else "\ufffd", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


@functools.lru_cache(4096)
def slug(text: str) -> str:
    """A file name. Text that had to be changed gets a hash, so that two texts never share one."""
    plain = re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip("-.")[:60]
    if plain == text and plain:
        return plain
    return f"{plain or 'x'}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}"


def log_safe(text: str) -> str:
    """Printable, and with nothing that GitHub Actions or Azure Pipelines would take for a command in a log."""
    return re.sub(r"(?m)^(\s*:)(?=:)|(##)(?=\w*\[)", r"\1\2 ", printable(text))


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) or bool(_HOME.fullmatch(path))  # noqa: PTH112 (Path.is_dir raises on a long name)


def _path_end(text: str, start: int) -> int:
    """A space ends a path, unless it lies inside the name of a folder that exists."""
    end = start
    while part := _PATH_PART.match(text, end):
        spaced = _SPACED_FOLDER.match(text, end)
        end = spaced.end() if spaced and _is_folder(text[start : spaced.end()]) else part.end()
    return end


def _without_folders(text: str) -> str:
    """Of each absolute path only the last part stays. Words between slashes are no path: they start at no root."""
    kept, position = [], 0
    while found := _PATH_START.search(text, position):
        if found[0].startswith("/") and not (found[0][1:] in _USUAL_ROOTS or _is_folder(found[0])):
            kept.append(text[position : found.end()])
            position = found.end()
            continue
        end = _path_end(text, found.start() if found[0].startswith("/") else found.end())
        path = text[found.start() : end].rstrip("/")
        is_home = _HOME.fullmatch(path) or path == str(Path.home())
        kept += [text[position : found.start()], "~" if is_home else path.rpartition("/")[2]]
        position = end
    return "".join([*kept, text[position:]])


def publishable(text: str) -> str:
    """A message for a record: no URL, no folder, and of a long one only its two ends."""
    if len(text) > MAX_REASON_CHARACTERS:
        half = MAX_REASON_CHARACTERS // 2
        # Whole lines where there are any, since a cut path would no longer be known for one.
        head, tail = text[:half], text[-half:]
        head = head.rpartition("\n" if "\n" in head else " ")[0]
        tail = tail.partition("\n" if "\n" in tail else " ")[2]
        text = f"{head}\n[...]\n{tail}"
    text = re.sub(r"\b[a-z][a-z0-9+]+://[^\s)]+", "<url>", text)
    return printable(_without_folders(_WINDOWS_FOLDERS.sub("", _WINDOWS_HOME.sub("~", text))))


@functools.lru_cache(4096)  # Most cells of a report recur.
def markdown(text: str) -> str:
    """Safe in a table's cell, and with no mention, link or tag."""
    escaped = re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", one_line(text))
    return re.sub(r"(@|#|:(?=//)|www(?=\.))", r"\1<!-- -->", escaped)


def spreadsheet(text: str) -> str:
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") or text[:1] in ("\t", "\r") else text
