"""The module that asv.conf.json names. asv has no hooks for its commands, so this wraps them."""

import re
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asv import commands, util
from asv.console import log
from asv.repo import NoSuchNameError, get_repo

from clsyncbench.airspeed import commits
from clsyncbench.airspeed.backends import Runs
from clsyncbench.airspeed.benchmarks import READING
from clsyncbench.airspeed.configuration import Project, project_of
from clsyncbench.airspeed.files import refuse_overlap, synchronize
from clsyncbench.airspeed.running import chosen_environments, refuse_what_cannot_be_honoured, run_and_show
from clsyncbench.airspeed.views import Revision
from clsyncbench.catalogue.loading import load_catalogue, users_folder
from clsyncbench.drivers.download import installed_prefix
from clsyncbench.drivers.resolve import Resolver
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import log_safe
from clsyncbench.records import store
from clsyncbench.reports.console import say, treat_termination_as_interrupt

Handler = Callable[[Project, Any, Namespace, Callable[..., Any]], Any]
INSTEAD = {
    "Continuous": "`clsyncbench compare` compares two drivers, and `clsyncbench init --git` sets asv up for commits",
    "Find": "`clsyncbench bisect` searches commits or releases, and `clsyncbench init --git` sets asv up for commits",
    "Profile": "the timed loops are machine code; `clsyncbench inspect --under` runs one under perf",
    "Rm": "asv's files are rebuilt from the records, so delete the run's record instead",
}


def _run(project: Project, conf: Any, args: Namespace, original: Callable[..., Any]) -> Any:
    refuse_what_cannot_be_honoured(project, conf, args)
    if args.bench == ["just-discover"]:
        synchronize(project.records, project.view, Path(conf.results_dir))
        return 0
    if project.repository:
        return commits.run_range(project, conf, args, original)
    matrix = project.matrix(Resolver(say, project.build))
    return run_and_show(project, conf, args, original, chosen_environments(matrix, args.env_spec), matrix)


def _read(project: Project, conf: Any, args: Namespace, original: Callable[..., Any]) -> Any:
    records = project.records
    if hasattr(args, "html_dir"):
        html = Path(args.html_dir or conf.html_dir)
        refuse_overlap(records, html, "`asv publish` would delete the records along with its HTML folder")
    if project.repository:
        repository = commits.open_repository(project, conf, Resolver(say), fetch=False)
        ends = [repository.commit(args.revision1), repository.commit(args.revision2)] if "revision1" in args else []
        if ends and (pair := commits.pair_folder(conf, *ends)).is_dir():
            records, conf.results_dir = pair, f"{pair}-derived"
    index = synchronize(records, project.view, Path(conf.results_dir))
    for warning in index.warnings:
        log.warning(log_safe(warning))
    if not index.revisions:
        raise store.open_shelf(records).no_runs()
    Runs.revisions = index.revisions
    for name in filter(None, (getattr(args, key, None) for key in ("commit", "revision1", "revision2"))):
        get_repo(conf).get_hash_from_name(name)
    if getattr(args, "bench", None):
        # Let our names work here too.
        args.bench = [
            *args.bench,
            *(re.sub(r"^(\w+\\?\.)(?!\*|track_)", r"\1track_", pattern) for pattern in args.bench),
        ]
    return original(conf, args)


def _without_records(project: Project, conf: Any, args: Namespace, original: Callable[..., Any]) -> None:
    READING.chosen = load_catalogue(users_folder(Path(conf.benchmark_dir))).select()
    Runs.revisions = [Revision("0" * 12, 0, ["no run"])]  # asv wants one to discover benchmarks at.
    conf.dvcs, conf.branches = Runs.dvcs, [None]
    original(conf, args)


def _set_up(project: Project, conf: Any, args: Namespace, original: Callable[..., Any]) -> None:
    for spec in project.matrix(Resolver(say, project.build)):
        if spec.package:
            installed_prefix(spec, say)
    _without_records(project, conf, args, original)


def _only_with_git(name: str, handler: Handler | None = None) -> Handler:
    def handle(project: Project, *rest: Any) -> Any:
        if not (handler and project.repository):
            raise SetupError(f"`asv {name.lower()}` does not apply here: {INSTEAD[name]}")
        return handler(project, *rest)

    return handle


def _wrap(command: Any, handler: Handler) -> None:
    original = command.run_from_conf_args

    def wrapped(conf: Any, args: Namespace) -> Any:
        treat_termination_as_interrupt()
        try:
            return handler(project_of(conf), conf, args, original)
        except NoSuchNameError as error:
            advice = "" if conf.dvcs == "git" else "; `asv show` lists them"
            raise util.UserError(f"there is no revision {error}{advice}") from None
        except (SetupError, OSError) as error:
            raise util.UserError(log_safe(str(error))) from None
        except KeyboardInterrupt:
            raise util.UserError("Interrupted.") from None

    command.run_from_conf_args = staticmethod(wrapped)


def setup() -> None:
    handlers: dict[str, Handler] = {"Run": _run, "Show": _read, "Compare": _read, "Publish": _read}
    with_git: dict[str, Handler] = {"Continuous": commits.continuous, "Find": commits.find}
    handlers |= {name: _only_with_git(name, with_git.get(name)) for name in INSTEAD}
    handlers |= {"Setup": _set_up, "Check": _without_records}
    for command in util.iter_subclasses(commands.Command):
        if command.__name__ in handlers:
            _wrap(command, handlers[command.__name__])
