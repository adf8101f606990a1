"""Check asv.conf.json, and say which drivers it asks for."""

import difflib
import itertools
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from asv.config import Config

from clsyncbench.drivers.resolve import Resolver
from clsyncbench.drivers.spec import SYSTEM, Source, Spec, parse_spec, repository_at, with_variables
from clsyncbench.drivers.variables import NAME, Variables
from clsyncbench.host.shell import exporting
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records import store

MATRIX_FORM = (
    '"matrix" must be {"req": {"driver": ["system", "intel==2026.2.1", ...]}, "env": {"VAR": ["0", "1", null]}}'
)
OUR_KEYS = ("version", "view", "reference", "build", "records", "build_cache_size")


@dataclass(frozen=True)
class Setting:
    """One combination of the matrix's variables. As in asv, a build sees those of "env" and not of "env_nobuild"."""

    for_build: Variables
    variables: Variables

    def applied_to(self, spec: Spec) -> Spec:
        if spec.source and self.for_build:
            exports = "".join(exporting(name, value) for name, value in self.for_build)
            spec = replace(spec, source=replace(spec.source, command=exports + spec.source.command))
        return with_variables(spec, self.variables)


@dataclass(frozen=True)
class Project:
    """With a `repository`, asv's x axis is its commits, and they are the only drivers."""

    records: Path
    view: str
    drivers: tuple[str, ...]
    settings: tuple[Setting, ...]
    reference: str | None
    build: str
    repository: str

    def matrix(self, resolver: Resolver) -> list[Spec]:
        """Nothing stands for the default driver."""
        texts = self.drivers or ([SYSTEM] if any(one.variables for one in self.settings) else [])
        specs = [parse_spec(text, self.build) for text in texts]
        return resolver.drivers(one.applied_to(spec) for spec in specs for one in self.settings)

    def at(self, revision: str, commit: str = "") -> list[Spec]:
        source = Source(self.repository, revision, self.build, commit)
        return [one.applied_to(Spec(source.name, source=source)) for one in self.settings]


def _refuse_source_repository(key: str, records: str) -> None:
    """A repository that holds only records is fine."""
    folder = Path(records)
    is_repository = any((folder / mark).exists() for mark in (".git", ".hg")) or (folder / "objects").is_dir()
    has_records = is_repository and any(store.RECORD_NAME.match(path.name) for path in folder.glob("*/*.json"))
    is_empty = is_repository and all(path.name.startswith(".") for path in folder.iterdir())
    if re.match(r"\w+://|[\w.-]+@[\w.-]+:", records) or (
        is_repository and not (has_records or (is_empty and folder.name == "results"))
    ):
        raise SetupError(
            f'"{key}" is the folder that run records are written to, and {records!r} is a source repository; '
            'set it to "results", or see `clsyncbench init --git`'
        )


def _listed(values: object) -> list[Any]:
    return values if isinstance(values, list) else [values]


def _settings(matrix: dict[str, Any]) -> tuple[Setting, ...]:
    """A value of null leaves the variable as it is."""
    axes = []
    for section in ("env", "env_nobuild"):
        for name, given in matrix.get(section, {}).items():
            values = _listed(given) or [""]
            if not (re.fullmatch(NAME, name) and all(isinstance(value, str | None) for value in values)):
                raise SetupError(f'"{section}" gives each variable a list of strings in quotes, not {name}: {given!r}')
            axes.append([(section, name, value) for value in values])
    return tuple(
        Setting(
            tuple((name, value) for section, name, value in chosen if value is not None and section == "env"),
            tuple((name, value) for _, name, value in chosen if value is not None),
        )
        for chosen in itertools.product(*axes)
    )


def _drivers(matrix: Any) -> tuple[str, ...]:
    is_shaped = isinstance(matrix, dict) and matrix.keys() <= {"req", "env", "env_nobuild"}
    if is_shaped and all(isinstance(section, dict) for section in matrix.values()):
        drivers = _listed(matrix.get("req", {}).get("driver", []))
        if matrix.get("req", {}).keys() <= {"driver"} and all(isinstance(driver, str) for driver in drivers):
            return tuple(drivers)
    raise SetupError(f"{MATRIX_FORM}, not {matrix!r}")


def project_of(conf: Any) -> Project:
    known, given = [*vars(Config()), *OUR_KEYS], vars(conf)
    for key in given.keys() - known:
        close = "".join(f'; did you mean "{other}"?' for other in difflib.get_close_matches(key, known, 1))
        raise SetupError(f'the configuration has an unknown key "{key}"{close}')
    for key in ("reference", "build", "records"):
        if not isinstance(given.get(key), str | None):
            what = 'one driver, such as "intel==2025.1.1"' if key == "reference" else "one string"
            raise SetupError(f'"{key}" must be {what}, not {given[key]!r}')
    for key in filter(given.get, ("build_command", "install_command", "repo_subdir")):
        raise SetupError(f'"{key}" is not used: "build" is one shell command that installs the driver into $PREFIX')
    is_git = conf.dvcs == "git"
    view = given.get("view", "commits" if is_git else "runs")
    required: dict[str, tuple[object, list[object]]] = {
        "dvcs": (conf.dvcs, ["runs", "git"]),
        "view": (view, ["commits"] if is_git else ["runs", "versions"]),
        "environment_type": (conf.environment_type, ["opencl"]),
        "include": (conf.include, [[]]),
        "exclude": (conf.exclude, [[]]),
    }
    for key, (value, allowed) in required.items():
        if value not in allowed:
            raise SetupError(f'"{key}" must be {" or ".join(map(repr, allowed))} in the configuration, not {value!r}')
    drivers, build = _drivers(conf.matrix or {}), given.get("build") or ""
    if is_git and (drivers or not build):
        raise SetupError(
            'with "dvcs": "git" the driver is "repo", which "build" must install; the matrix names no other'
        )
    if not is_git and given.get("records"):
        raise SetupError('"records" goes with "dvcs": "git"; here "repo" is the folder of records')
    records = (given.get("records") or "results") if is_git else conf.repo
    _refuse_source_repository("records" if is_git else "repo", records)
    settings = _settings(conf.matrix or {})
    conf.matrix = {}  # asv gets its environments from what was measured.
    repository = repository_at(conf.repo) if is_git else ""
    return Project(Path(records), view, drivers, settings, given.get("reference"), build, repository)
