"""The module that asv.conf.json names. asv has no hooks for its commands, so this wraps them."""

import difflib
import re
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asv import commands, util
from asv.config import Config
from asv.console import log
from asv.repo import NoSuchNameError

from clsyncbench.airspeed.backends import Runs
from clsyncbench.airspeed.benchmarks import READING
from clsyncbench.airspeed.files import refuse_overlap, synchronize
from clsyncbench.airspeed.running import run_and_show
from clsyncbench.airspeed.views import VIEWS, Revision
from clsyncbench.catalogue.loading import load_catalogue, users_folder
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import log_safe
from clsyncbench.records import store
from clsyncbench.reports.console import treat_termination_as_interrupt

Handler = Callable[[Any, Namespace, Callable[..., Any]], Any]
MATRIX_FORM = '"matrix" must be {"req": {"driver": ["system", "intel==2026.2.1", ...]}}'
INSTEAD = {
    "Continuous": "`clsyncbench compare SPEC SPEC` compares two drivers",
    "Find": "`clsyncbench check` names the run where a change began",
    "Profile": "the timed loops are machine code, with no Python to profile",
    "Rm": "asv's files are rebuilt from the records, so delete the run's record instead",
}


def _refuse_source_repository(repo: str) -> None:
    """In other projects "repo" is the source to build. A repository that holds only records is fine."""
    folder = Path(repo)
    is_repository = any((folder / mark).exists() for mark in (".git", ".hg")) or (folder / "objects").is_dir()
    has_records = is_repository and any(store.RECORD_NAME.match(path.name) for path in folder.glob("*/*.json"))
    is_empty = is_repository and all(path.name.startswith(".") for path in folder.iterdir())
    if re.match(r"\w+://|[\w.-]+@[\w.-]+:", repo) or (
        is_repository and not (has_records or (is_empty and folder.name == "results"))
    ):
        raise SetupError(
            f'"repo" is the folder that run records are written to, and {repo!r} '
            'is a source repository; set it to "results"'
        )


def _validate(conf: Any) -> None:
    known = [*vars(Config()), "version", "view", "reference", "build_cache_size"]
    for key in vars(conf).keys() - known:
        close = "".join(f'; did you mean "{other}"?' for other in difflib.get_close_matches(key, known, 1))
        raise SetupError(f'the configuration has an unknown key "{key}"{close}')
    conf.view, conf.reference = getattr(conf, "view", "runs"), getattr(conf, "reference", None)
    if not isinstance(conf.reference, str | None):
        raise SetupError(f'"reference" must be one driver, such as "intel==2025.1.1", not {conf.reference!r}')
    _refuse_source_repository(conf.repo)
    required: dict[str, list[object]] = {
        "view": list(VIEWS),
        "dvcs": ["runs"],
        "environment_type": ["opencl"],
        "include": [[]],
        "exclude": [[]],
    }
    for key, allowed in required.items():
        if getattr(conf, key) not in allowed:
            raise SetupError(
                f'"{key}" must be {" or ".join(map(repr, allowed))} in the configuration, not {getattr(conf, key)!r}'
            )
    match conf.matrix or {"req": {"driver": []}}:
        case {"req": {"driver": str() | list() as drivers, **others}, **more} if not others and not more:
            drivers = [drivers] if isinstance(drivers, str) else drivers
            if all(isinstance(driver, str) for driver in drivers):
                conf.matrix = {"req": {"driver": drivers}} if drivers else {}
                return
    raise SetupError(f"{MATRIX_FORM}, not {conf.matrix!r}")


def _run(conf: Any, args: Namespace, original: Callable[..., Any]) -> Any:
    treat_termination_as_interrupt()
    return run_and_show(conf, args, original)


def _read(conf: Any, args: Namespace, original: Callable[..., Any]) -> Any:
    records = Path(conf.repo)
    if hasattr(args, "html_dir"):
        html = Path(args.html_dir or conf.html_dir)
        refuse_overlap(records, html, "`asv publish` would delete the records along with its HTML folder")
    index = synchronize(records, conf.view, Path(conf.results_dir))
    for warning in index.warnings:
        log.warning(log_safe(warning))
    if not index.revisions:
        raise store.open_shelf(records).no_runs()
    Runs.revisions = index.revisions
    for name in filter(None, (getattr(args, key, None) for key in ("commit", "revision1", "revision2"))):
        Runs("", "").get_hash_from_name(name)
    if getattr(args, "bench", None):
        # Let our names work here too.
        args.bench = [
            *args.bench,
            *(re.sub(r"^(\w+\\?\.)(?!\*|track_)", r"\1track_", pattern) for pattern in args.bench),
        ]
    return original(conf, args)


def _without_records(conf: Any, args: Namespace, original: Callable[..., Any]) -> None:
    READING.chosen = load_catalogue(users_folder(Path(conf.benchmark_dir))).select()
    Runs.revisions = [Revision("0" * 12, 0, ["no run"])]  # asv wants one to discover benchmarks at.
    original(conf, args)


def _refuse(name: str) -> Handler:
    def refuse(*_: Any) -> None:
        raise SetupError(f"`asv {name.lower()}` does not apply here: {INSTEAD[name]}")

    return refuse


def _wrap(command: Any, handler: Handler) -> None:
    original = command.run_from_conf_args

    def wrapped(conf: Any, args: Namespace) -> Any:
        try:
            _validate(conf)
            return handler(conf, args, original)
        except NoSuchNameError as error:
            raise util.UserError(f"there is no revision {error}; `asv show` lists them") from None
        except (SetupError, OSError) as error:
            raise util.UserError(str(error)) from None
        except KeyboardInterrupt:
            raise util.UserError("Interrupted.") from None

    command.run_from_conf_args = staticmethod(wrapped)


def setup() -> None:
    handlers: dict[str, Handler] = {"Run": _run, "Show": _read, "Compare": _read, "Publish": _read}
    handlers |= {name: _refuse(name) for name in INSTEAD}
    handlers |= {"Setup": _without_records, "Check": _without_records}
    for command in util.iter_subclasses(commands.Command):
        if command.__name__ in handlers:
            _wrap(command, handlers[command.__name__])
