"""Records on disk: results/MACHINE/RUN.json. Folders from many machines merge by copying."""

import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.records.schema import FORMAT, Acceptance, FormatOnly, Run

MAX_BYTES = 32 << 20
PARTIAL, ACCEPTED = ".partial.json", ".accepted.json"
RECORD_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{12}")


@dataclass(frozen=True)
class Unreadable:
    path: Path
    reason: str

    def __str__(self) -> str:
        return f"{self.path} is left out: {self.reason}"


Warn = Callable[[Unreadable], None]


def no_runs(folder: Path, machine: str | None = None) -> SetupError:
    others = sorted({path.parent.name for path in record_files(folder)}) if machine else []
    advice = f"--machine can name one of: {', '.join(others)}; or make" if others else "make"
    whose = f" of machine {machine!r}" if machine else ""
    return SetupError(f"there are no runs{whose} in {folder}; {advice} the first with `clsyncbench run` or `asv run`")


def new_id(started: datetime) -> str:
    """Sorts by time, to the millisecond. Its last part is the run's revision in asv."""
    return f"{started:%Y%m%dT%H%M%SZ}-{started.microsecond // 1000:03x}{secrets.randbits(36):09x}"


def write_whole(path: Path, content: bytes) -> None:
    """A reader, or whoever looks after a crash, finds all of it or the file as it was."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with unfinished.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            unfinished.unlink()


def save(folder: Path, run: Run) -> Path:
    """Only a run's own partial record is ever replaced: its name is random, and its final record comes once."""
    stem = folder / slug(run.machine) / run.id
    path = stem.with_suffix(".json" if run.complete else PARTIAL)
    write_whole(path, msgspec.json.encode(run) + b"\n")
    if run.complete:
        stem.with_suffix(PARTIAL).unlink(missing_ok=True)
    return path


def save_acceptance(folder: Path, acceptance: Acceptance) -> Path:
    path = folder / slug(acceptance.machine) / f"{acceptance.accepts}-{secrets.token_hex(3)}{ACCEPTED}"
    write_whole(path, msgspec.json.encode(acceptance) + b"\n")
    return path


def _decode(
    path: Path, decoder: msgspec.json.Decoder[Run] | msgspec.json.Decoder[Acceptance]
) -> Run | Acceptance | Unreadable:
    try:
        if not path.is_file():
            return Unreadable(path, "it is not a file")
        if path.stat().st_size > MAX_BYTES:
            return Unreadable(path, f"it is larger than a record can be ({MAX_BYTES >> 20} MiB)")
        text = path.read_text(encoding="utf-8-sig")
        found = (
            msgspec.json.decode(text, type=FormatOnly).format
            if not text.startswith(f'{{"format":{FORMAT},')
            else FORMAT
        )
        if found > FORMAT:
            return Unreadable(
                path, f"its format is {found}, and this clsyncbench reads up to {FORMAT}: upgrade clsyncbench"
            )
        return decoder.decode(text)
    except OSError as error:
        return Unreadable(path, error.strerror or str(error))
    except UnicodeDecodeError:
        return Unreadable(path, "it is not UTF-8 text")
    except msgspec.ValidationError as error:
        return Unreadable(path, f"it is not a clsyncbench record ({error})")
    except (msgspec.DecodeError, RecursionError) as error:
        return Unreadable(path, f"it is not whole JSON ({error})")


_RUN, _ACCEPTANCE = msgspec.json.Decoder(Run), msgspec.json.Decoder(Acceptance)


def _files(folder: Path, machine: str | None) -> list[Path]:
    if folder.is_file():
        return [folder]
    pattern = "*.json" if machine is None else f"{slug(machine)}/*.json"
    return [path for path in folder.rglob(pattern) if not path.name.startswith(".")]


def record_files(folder: Path, machine: str | None = None) -> list[Path]:
    """Oldest first. A finished run's record comes before any partial one that a merge has brought back."""
    return sorted(
        (path for path in _files(folder, machine) if not path.name.endswith(ACCEPTED)),
        key=lambda path: path.name,
    )


def read_run(path: Path) -> Run | Unreadable:
    run = _decode(path, _RUN)
    assert not isinstance(run, Acceptance)
    return run


def read_runs(folder: Path, warn: Warn, machine: str | None = None) -> Iterator[Run]:
    """Oldest first, one at a time, so that a long history need not fit in memory."""
    files = record_files(folder, machine)
    # A renamed record's place in time is known only from inside it.
    files.sort(key=lambda path: path.name if RECORD_NAME.match(path.name) else getattr(read_run(path), "id", ""))
    seen = set()
    for path in files:
        run = read_run(path)
        if isinstance(run, Unreadable):
            warn(run)
        elif run.id not in seen and machine in (None, run.machine):
            seen.add(run.id)
            yield run


def read_acceptances(folder: Path, warn: Warn, machine: str | None = None) -> list[Acceptance]:
    acceptances = []
    for path in sorted(path for path in _files(folder, machine) if path.name.endswith(ACCEPTED)):
        found = _decode(path, _ACCEPTANCE)
        if isinstance(found, Unreadable):
            warn(found)
        elif isinstance(found, Acceptance) and machine in (None, found.machine):
            acceptances.append(found)
    return acceptances
