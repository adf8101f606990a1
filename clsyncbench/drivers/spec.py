"""What the user types after --driver."""

import hashlib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from clsyncbench.drivers.variables import LOADER_VARIABLES, Variables, bracketed, is_secret, shown, split_variables
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import one_line
from clsyncbench.records.identity import short_commit

SYSTEM, SYSTEM_32 = "system", "system32"
# Fixed, so that the same command measures the same driver until clsyncbench itself is upgraded.
DEFAULT_VERSIONS = {"intel": "2026.2.1", "pocl": "7.1"}
FORMS = "system, intel[==VERSION], pocl[==VERSION], a path, git:REPOSITORY@REVISION, or NAME= before the last two"


def without_login(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text) if "ssh://" not in text else text


@dataclass(frozen=True)
class Source:
    """A revision of a repository, and the shell command that installs it into $PREFIX. `commit` is found later."""

    repository: str
    revision: str
    command: str = ""
    commit: str = ""

    @property
    def project(self) -> str:
        return one_line(re.split(r"[/\\:]", re.sub(r"[/\\]*(\.git)?[/\\]*$", "", self.repository))[-1]) or "driver"

    @property
    def name(self) -> str:
        is_hash = re.fullmatch(r"[0-9a-f]{40,}", self.revision)
        return f"git:{self.project}@{short_commit(self.revision) if is_hash else one_line(self.revision)}"


@dataclass(frozen=True)
class Spec:
    """A record keeps only its `alias`, or `stored_alias` where a run is stored as a record for each commit.

    `releases` is a range such as ">=6", which stands for several specs.
    """

    name: str
    package: str = ""
    version: str = ""
    releases: str = ""
    path: Path | None = None
    source: Source | None = None
    variables: Variables = ()
    is_named: bool = False
    stored_name: str = ""

    @property
    def shown_variables(self) -> dict[str, str]:
        return {name: shown(name, value) for name, value in self.variables}

    @property
    def settings(self) -> str:
        return bracketed(self.shown_variables.items())

    @property
    def alias(self) -> str:
        return self.name + self.settings

    @property
    def stored_alias(self) -> str:
        return (self.stored_name or self.name) + self.settings

    @property
    def text(self) -> str:
        """To be typed again, in any folder. Secrets are left to the environment."""
        where = f"git:{without_login(self.source.repository)}@{self.source.revision}" if self.source else self.path
        base = f"{self.name}={where}" if self.is_named else str(where or self.name)
        return base + bracketed(pair for pair in self.variables if not is_secret(*pair))

    def release(self, version: str) -> "Spec":
        return replace(self, name=f"{self.package}=={version}", version=version, releases="")

    def at_commit(self, commit: str) -> "Spec":
        assert self.source is not None
        source = replace(self.source, revision=commit, commit=commit)
        return replace(self, name=source.name, source=source, is_named=False)


def _absolute(where: str, text: str) -> Path:
    try:
        return Path(where).expanduser().absolute()
    except RuntimeError:
        raise SetupError(f"driver {text!r}: there is no such user's home folder") from None


def repository_at(where: str) -> str:
    """An address as it is, and a folder by its whole path. As for git, a colon before any slash makes an address."""
    return where if re.match(r"[^/\\]{2,}:", where) else str(_absolute(where, where).resolve())


def _source(where: str, build: str) -> Source:
    # Addresses may hold an @ too, and so may a revision such as main@{1}.
    if not (found := re.fullmatch(r"git:(.+)@(?!\{)([^:\s]+)", where)) or re.search(r"://[^/]*$", found[1]):
        raise SetupError(f"driver {without_login(where)!r} names no revision; write git:REPOSITORY@REVISION")
    if not build.strip():
        raise SetupError(
            f"driver {without_login(where)!r} needs --build COMMAND, which runs in a checkout and installs into $PREFIX"
        )
    return Source(repository_at(found[1]), found[2], build)


def _without_variables(text: str, build: str) -> Spec:
    if text == SYSTEM:
        return Spec(SYSTEM)
    if found := re.fullmatch(r"(intel|pocl)(?:==(\d[0-9a-z.]*))?", text):
        return Spec(text, found[1], found[2] or DEFAULT_VERSIONS[found[1]])
    if found := re.fullmatch(r"(intel|pocl)\s*((?:[<>]=?|[=!~]=)\s*[\d*][\w*.,<>=!~ ]*)", text):
        try:
            return Spec(text, found[1], releases=str(SpecifierSet(">=0" if found[2] == "==*" else found[2])))
        except InvalidSpecifier:
            raise SetupError(f"driver {text!r}: a range is written as in ==*, ==2025.* or >=6,<8") from None
    named = re.fullmatch(r"([A-Za-z0-9][\w.+-]*)=([^=].*)", text)
    name, where = (named[1], named[2]) if named else ("", text)
    if name in (SYSTEM, SYSTEM_32, *DEFAULT_VERSIONS):
        raise SetupError(f"driver {text!r}: write {name}==VERSION for a version, or give the path another name")
    if where.startswith("git:"):
        source = _source(where, build)
        return Spec(name or source.name, source=source, is_named=bool(name))
    # A path that has gone is no typing error: it is last night's failed build, and must be recorded.
    is_there = os.path.exists(where)  # noqa: PTH110 (Path raises on a long name)
    if not is_there and re.fullmatch(r"lib[\w.+-]+\.so[.\d]*|[\w.+-]+\.dll", where):  # For the system to find.
        return Spec(name or where, path=Path(where), is_named=bool(name))
    if not (where and (is_there or "/" in where or os.sep in where or re.search(r"\.(icd|so[.\d]*)$", where))):
        raise SetupError(f"unknown driver {text!r}; a driver is {FORMS}, each with any [VAR=VALUE,...] after it")
    path = _absolute(where, text)
    return Spec(name or f"path-{hashlib.sha256(bytes(path)).hexdigest()[:6]}", path=path, is_named=bool(name))


def with_variables(spec: Spec, variables: Variables) -> Spec:
    for name, value in variables:
        if name in LOADER_VARIABLES and not (spec.name == SYSTEM and name != "PYOPENCL_BUILD_OPTIONS"):
            raise SetupError(f"driver {spec.name!r}: {name} would have no effect, since workers are started without it")
        if "\0" in value:
            raise SetupError(f"driver {spec.name!r}: no variable can hold a null character, as {name} does")
    return replace(spec, variables=tuple(sorted(dict([*variables, *spec.variables]).items())))


def parse_spec(text: str | Spec, build: str = "") -> Spec:
    if isinstance(text, Spec):
        return text
    base, variables = split_variables(text.strip())
    return with_variables(_without_variables(base, build), variables)


def distinct(specs: Iterable[Spec]) -> list[Spec]:
    """Each once. Two that differ must not share a history."""
    by_alias: dict[str, Spec] = {}
    for spec in specs:
        first = by_alias.setdefault(spec.alias, spec)
        commits = {one.source and (one.source.commit or one.source, one.source.command) for one in (first, spec)}
        if (first.path, first.variables) != (spec.path, spec.variables) or len(commits) > 1:
            raise SetupError(f"two drivers are named {spec.alias!r}; give each a name of its own, as in NAME=PATH")
    return list(by_alias.values())


def build_option(specs: Iterable[Spec]) -> list[str]:
    """What a printed command needs beside these specs."""
    return next((["--build", spec.source.command] for spec in specs if spec.source), [])
