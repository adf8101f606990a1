"""Command lines for this system's shell: sh, or cmd.exe."""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable

IS_WINDOWS = sys.platform == "win32"


def _quoted_for_windows(word: str) -> str:
    if re.fullmatch(r"[\w./\\:+-]+", word):
        return word
    # It quotes only what has a space, and a case's brackets need quotes too.
    quoted = subprocess.list2cmdline([f" {word}"])
    return f'"{quoted[2:]}'


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_quoted_for_windows, words)) if IS_WINDOWS else shlex.join(words)


def words_of(command: str) -> list[str]:
    return [word.strip('"') for word in shlex.split(command, posix=False)] if IS_WINDOWS else shlex.split(command)


def exporting(name: str, value: str) -> str:
    """What sets a variable for the command after it."""
    return f'set "{name}={value}" & ' if IS_WINDOWS else f"export {name}={shlex.quote(value)}; "
