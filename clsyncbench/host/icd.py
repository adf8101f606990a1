"""The .icd file by which a driver registers: one line that names its library."""

from pathlib import Path

from clsyncbench.model.outcomes import SetupError

MAX_BYTES = 8192


def library_in(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise SetupError(f"{file.name} is over {MAX_BYTES} bytes; an .icd file is one line naming a library")
        lines = file.read_text(encoding="utf-8-sig").strip().splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise SetupError(f"{file.name} cannot be read as UTF-8 text: {error}") from None
    if not lines or "\0" in lines[0]:
        raise SetupError(f"{file.name} names no library; it must be one line of UTF-8 text")
    return lines[0].strip()
