"""Drivers built from git, kept in the cache by commit and command."""

import hashlib
import os
import platform
import re
import subprocess
from collections import deque
from collections.abc import Callable
from pathlib import Path

from clsyncbench.drivers import cached
from clsyncbench.drivers.git import Repository, environment_without_repository
from clsyncbench.drivers.prefixes import filled
from clsyncbench.drivers.spec import Source
from clsyncbench.drivers.variables import without_secrets
from clsyncbench.host.cache import cache_folder, remove_tree
from clsyncbench.host.contained import run_contained
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.records.identity import short_commit

LIMIT_GB = 20.0
# A build holds the machine's lock, so one that hangs would stop every later night.
MAX_BUILD_S = 6 * 3600
EXCERPT_LINES, EXCERPT_LINE_CHARACTERS = 6, 160


class BuildFailed(SetupError):
    """`excerpt` has the log's first errors and its end."""

    def __init__(self, reason: str, excerpt: str) -> None:
        super().__init__(reason)
        self.excerpt = excerpt


def _limit_bytes() -> float:
    text = os.environ.get("CLSYNCBENCH_BUILDS_GB") or str(LIMIT_GB)
    if not re.fullmatch(r"\d+(\.\d+)?", text):
        raise SetupError(f"CLSYNCBENCH_BUILDS_GB must be a number of gigabytes, not {text!r}")
    return float(text) * 1e9


def _excerpt(log: Path) -> str:
    """A parallel build goes on for a while after its error."""
    errors, last = list[tuple[int, str]](), deque[tuple[int, str]](maxlen=EXCERPT_LINES)
    with log.open(encoding="utf-8", errors="replace") as lines:
        for number, line in enumerate(lines):
            last.append((number, line))
            if len(errors) < EXCERPT_LINES and re.search(r"(?i)\berror\b[: ]", line):
                errors.append((number, line))
    kept = (without_secrets(line.rstrip(), os.environ.items()) for _, line in sorted({*errors, *last}))
    return "\n".join(line[:EXCERPT_LINE_CHARACTERS] for line in kept)


class Builds:
    """For one command, which holds the machine's lock: nothing is timed while a build runs."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say, self.folder, self._limit_bytes = say, cache_folder() / "builds", _limit_bytes()
        self._in_use: set[Path] = set()

    def _prefix(self, source: Source) -> Path:
        digest = hashlib.sha256(os.fsencode(f"{source.commit} {platform.machine()} {source.command}")).hexdigest()[:8]
        return self.folder / f"{slug(source.project)}-{short_commit(source.commit)}-{digest}"

    def log_of(self, source: Source) -> Path:
        return Path(f"{self._prefix(source)}.log")

    def _build(self, source: Source) -> None:
        # Always the same folder, so that ccache recognises the files.
        prefix, log, checkout = self._prefix(source), self.log_of(source), self.folder / ".checkout"
        self.say(f"Building {source.project} at {short_commit(source.commit)}; the log is {log}")
        remove_tree(checkout)
        prefix.mkdir()
        try:
            Repository(source.repository).check_out(source.commit, checkout)
            with log.open("wb") as output:
                environment = environment_without_repository() | {"PREFIX": str(prefix)}
                status = run_contained(source.command, environment, MAX_BUILD_S, output, checkout)
        except subprocess.TimeoutExpired:
            raise BuildFailed(f"its build was stopped after {MAX_BUILD_S // 3600} hours", _excerpt(log)) from None
        finally:
            remove_tree(checkout)
            self._make_room()
        if status:
            raise BuildFailed(f"its build failed with status {status}", _excerpt(log))
        if not any(prefix.iterdir()):
            raise BuildFailed("its build installed nothing into $PREFIX", _excerpt(log))

    def _make_room(self) -> None:
        room = self._limit_bytes
        builds = cached.builds()
        for item in sorted(builds, key=lambda item: (item.path not in self._in_use, -item.used.timestamp())):
            room -= item.size
            if room < 0 and item.path not in self._in_use:
                item.remove()

    def prefix(self, source: Source) -> Path:
        """A build that failed is tried again, since what it lacked may have been installed since."""
        self._in_use.add(prefix := self._prefix(source))
        return filled(prefix, lambda: self._build(source))

    def release(self, source: Source) -> None:
        self._in_use.discard(self._prefix(source))
