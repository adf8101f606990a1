"""Records on disk. They are written as results/MACHINE/RUN.json, and read wherever under results/ they lie."""

import os
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.records.machines import HostMark, machine_names
from clsyncbench.records.migrations import migrated
from clsyncbench.records.schema import FORMAT, Acceptance, Commit, Identifier, Run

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


class Header(msgspec.Struct, frozen=True, gc=False):
    """The part of a record that says whose it is, and when. Decoding it passes over the rest quickly."""

    format: int
    id: Identifier
    machine: str
    complete: bool
    host: HostMark
    commits: dict[str, Commit] = {}


class _FormatOnly(msgspec.Struct):
    format: int


def _decode[T](path: Path, kind: type[T]) -> T | Unreadable:
    try:
        if not path.is_file():
            return Unreadable(path, "it is not a file")
        if path.stat().st_size > MAX_BYTES:
            return Unreadable(path, f"it is larger than a record can be ({MAX_BYTES >> 20} MiB)")
        text = path.read_bytes().decode("utf-8-sig")
        try:
            decoded: T | _FormatOnly = msgspec.json.decode(text, type=kind)
        except msgspec.ValidationError:
            if (decoded := msgspec.json.decode(text, type=_FormatOnly)).format <= FORMAT:
                raise
        if isinstance(decoded, _FormatOnly) or getattr(decoded, "format", 0) > FORMAT:
            found = getattr(decoded, "format", 0)
            return Unreadable(
                path, f"its format is {found}, and this clsyncbench reads up to {FORMAT}: upgrade clsyncbench"
            )
        return decoded
    except OSError as error:
        return Unreadable(path, error.strerror or str(error))
    except UnicodeDecodeError:
        return Unreadable(path, "it is not UTF-8 text")
    except msgspec.ValidationError as error:
        return Unreadable(path, f"it is not a clsyncbench record ({error})")
    except (msgspec.DecodeError, RecursionError) as error:
        return Unreadable(path, f"it is not whole JSON ({error})")


def read_run(path: Path) -> Run | Unreadable:
    run = _decode(path, Run)
    return migrated(run) if isinstance(run, Run) else run


def json_files(folder: Path, warn: Warn = lambda _file: None) -> list[Path]:
    """At any depth, and through links. Every command finds records this one way."""
    if folder.is_file():
        return [folder]
    found, visited = [], {folder.resolve()}
    if not folder.exists():
        return []

    def cannot_list(error: OSError) -> None:
        warn(Unreadable(Path(error.filename), error.strerror or str(error)))

    for parent, folders, files in os.walk(folder, onerror=cannot_list, followlinks=True):
        inside = {Path(parent, name).resolve(): name for name in sorted(folders) if not name.startswith(".")}
        folders[:] = [name for real, name in inside.items() if real not in visited]
        visited.update(inside)
        for path in (Path(parent, name) for name in files if not name.startswith(".")):
            if path.suffix == ".json":
                found.append(path)
            elif not path.exists():
                warn(Unreadable(path, "it is a link to something that is not there"))
    return sorted(found)


@dataclass(frozen=True)
class Entry:
    """`machine` is the stored name, with a word added if several hosts share it."""

    path: Path
    header: Header
    machine: str


@dataclass
class Shelf:
    """What lies in a results folder. `entries` are in the order of history, and each run is there once."""

    folder: Path
    entries: list[Entry] = field(default_factory=list)
    acceptances: list[Acceptance] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)

    @property
    def machines(self) -> list[str]:
        return list(dict.fromkeys(entry.machine for entry in self.entries))

    def runs(self, *machines: str) -> Iterator[Run]:
        """Of these machines, or of all. One at a time, so that a long history need not fit in memory."""
        for entry in self.entries:
            if not machines or entry.machine in machines:
                if isinstance(run := read_run(entry.path), Unreadable):
                    self.unreadable.append(run)
                else:
                    yield run if run.machine == entry.machine else replace(run, machine=entry.machine)

    def acceptances_of(self, machine: str) -> list[Acceptance]:
        ours = {entry.header.id for entry in self.entries if entry.machine == machine}
        return [one for one in self.acceptances if one.machine == machine or one.accepts in ours]

    def unreadable_of(self, machine: str) -> list[Unreadable]:
        """All but those that are known to be another machine's, by their header or their folder."""
        if not self.unreadable:
            return []
        owners = {entry.path: entry.machine for entry in self.entries}
        ours = {slug(machine), *(slug(entry.header.machine) for entry in self.entries if entry.machine == machine)}
        others = {slug(entry.header.machine) for entry in self.entries} - ours
        return [
            file
            for file in self.unreadable
            if owners.get(file.path, machine) == machine and not others & set(file.path.relative_to(self.folder).parts)
        ]

    def no_runs(self, machine: str | None = None) -> SetupError:
        others = sorted(self.machines) if machine else []
        advice = f"--machine can name one of: {', '.join(others)}; or make" if others else "make"
        whose = f" of machine {machine!r}" if machine else ""
        return SetupError(
            f"there are no runs{whose} in {self.folder}; {advice} the first with `clsyncbench run` or `asv run`"
        )


def _in_history_order(entries: list[Entry]) -> list[Entry]:
    """By time, but a run of an old commit goes before the first run of any later commit of its driver."""
    places = {entry.header.id: (entry.header.id, (0, 0)) for entry in entries}
    lines = defaultdict[tuple[str, str], list[tuple[tuple[int, int], str]]](list)
    for entry in entries:
        for spec, commit in entry.header.commits.items():
            lines[entry.machine, spec].append((commit.order, entry.header.id))
    by_commit: dict[str, tuple[str, tuple[int, int]]] = {}
    for line in lines.values():
        earliest = max(run_id for _, run_id in line)
        for order, run_id in sorted(line, reverse=True):
            earliest = min(earliest, run_id)
            by_commit[run_id] = min(by_commit.get(run_id, (earliest, order)), (earliest, order))
    places |= by_commit
    return sorted(entries, key=lambda entry: (places[entry.header.id], entry.header.id))


def open_shelf(folder: Path) -> Shelf:
    shelf, headers = Shelf(folder), defaultdict[str, list[tuple[Path, Header]]](list)
    for path in json_files(folder, shelf.unreadable.append):
        found = _decode(path, Acceptance) if path.name.endswith(ACCEPTED) else _decode(path, Header)
        if isinstance(found, Unreadable):
            shelf.unreadable.append(found)
        elif isinstance(found, Acceptance):
            shelf.acceptances.append(found)
        else:
            headers[found.id].append((path, found))
    by_name = defaultdict[str, list[tuple[Path, Header]]](list)
    for _, copies in sorted(headers.items()):
        # A merge can bring back a partial record beside the whole one.
        copies.sort(key=lambda copy: (not copy[1].complete, copy[0].stem != copy[1].id))
        shelf.unreadable += [run for path, _ in copies[1:] if isinstance(run := read_run(path), Unreadable)]
        by_name[copies[0][1].machine].append(copies[0])
    for name, stored in by_name.items():
        names = machine_names(name, [header.host for _, header in stored])
        shelf.entries += [Entry(path, header, machine) for (path, header), machine in zip(stored, names, strict=True)]
    shelf.entries = _in_history_order(shelf.entries)
    return shelf


def read_runs(folder: Path, warn: Warn) -> Iterator[Run]:
    """Oldest first. What could not be read is told at the end."""
    shelf = open_shelf(folder)
    yield from shelf.runs()
    for file in shelf.unreadable:
        warn(file)
