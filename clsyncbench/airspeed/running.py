"""`asv run`: measure with the engine, then let asv's runner show the record."""

import copy
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from asv import runner
from asv.console import log
from asv.machine import MachineCollection

from clsyncbench.airspeed.backends import InProcess, Runs
from clsyncbench.airspeed.benchmarks import READING
from clsyncbench.airspeed.configuration import Project
from clsyncbench.airspeed.files import synchronize
from clsyncbench.airspeed.naming import commit_line, environment_name, environment_prefix, revision_of
from clsyncbench.drivers.spec import Spec
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import log_safe, one_line, slug
from clsyncbench.records.identity import short_commit
from clsyncbench.records.registry import DeviceRegistry
from clsyncbench.records.schema import Run, has_fault
from clsyncbench.reports.console import progress, say
from clsyncbench.reports.results import summary_of
from clsyncbench.workflows import requests
from clsyncbench.workflows.run import refuse_if_empty

ASV_FAILURE = 2
# Options of `asv run` that could only be ignored, by their names in asv's arguments.
REFUSED = {
    "profile": "--profile: the timed loops are machine code; `clsyncbench inspect --under` runs one under perf",
    "set_commit_hash": "--set-commit-hash: a run's revision is its own, or its commit; CLSYNCBENCH_LABEL can name it",
    "append_samples": "--append-samples: a run's record is never changed",
    "durations": "--durations: the record has only the whole run's duration",
    "launch_method": "--launch-method: every worker is a fresh process",
}
REFUSED_WITHOUT_GIT = {
    "steps": "--steps: each `asv run` adds one revision",
    "date_period": "--date-period: each `asv run` adds one revision",
    **dict.fromkeys(
        ("skip_existing", "skip_existing_successful", "skip_existing_failed", "skip_existing_commits"),
        "--skip-existing: each run is new, so there is nothing to skip",
    ),
}


def _is_this_python(text: str) -> bool:
    python = text.partition(":")[2]
    ours = ("", "same", "{}.{}".format(*sys.version_info), sys.executable)
    return text.partition(":")[0] in ("", "existing", "opencl") and python in ours


def chosen_environments(matrix: list[Spec], wanted: list[str] | None) -> list[Spec]:
    """-E takes a driver of the matrix, its [VAR=VALUE] alone, or the name of one of its environments."""
    chosen = []
    for text in (text for text in wanted or () if not _is_this_python(text)):
        if text.startswith((":", "existing:")):
            raise SetupError(f"workers run asv's own Python, not {text.partition(':')[2]!r}; --python=same says so")
        fitting = [spec for spec in matrix if text in (spec.text, spec.alias, spec.settings or "[]")]
        named = [spec for spec in matrix if text.startswith(environment_prefix(spec.alias))]
        if not (fitting := fitting or sorted(named, key=lambda spec: len(spec.alias))[-1:]):
            raise SetupError(f"-E {text!r} is none of the matrix's drivers: {', '.join(spec.alias for spec in matrix)}")
        chosen += fitting
    return chosen or matrix


def _take_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    """Apply --cpu-affinity, and give what the others mean for the engine."""
    for name in attributes.keys() - {"cpu_affinity", "timeout"}:
        raise SetupError(
            f"`asv run` does not take -a {name}: the engine chooses its samples; it takes timeout and cpu_affinity"
        )
    if "cpu_affinity" in attributes:
        try:
            psutil.Process().cpu_affinity(attributes["cpu_affinity"])
        except (ValueError, OSError) as error:
            raise SetupError(f"--cpu-affinity: {error}") from None
    return {"deadline": attributes["timeout"]} if "timeout" in attributes else {}


def choice_of(conf: Any, args: Namespace) -> requests.Choice:
    return requests.Choice(
        patterns=args.bench or (),
        full=os.environ.get("CLSYNCBENCH_FULL") == "1",
        benchmarks=Path(conf.benchmark_dir),
        **_take_attributes(vars(args).get("attribute") or {}),
    )


def _show(project: Project, conf: Any, args: Namespace, run: Run, asv_run: Callable[..., Any]) -> None:
    lines = zip(DeviceRegistry().keys(run), run.targets, strict=True)
    if project.repository:
        targets = {environment_name(commit_line(*one), run.mode): one[1] for one in lines if one[1].spec in run.commits}
        revision = next(iter(run.commits.values())).hash
    else:
        targets, revision = {environment_name(key, run.mode): target for key, target in lines}, revision_of(run.id)
    if not targets:
        return

    def spawner(environment: Any, benchmark_dir: str, launch_method: str) -> InProcess:
        READING.results = {result.name: result for result in targets[environment.name].results}
        return InProcess(environment, benchmark_dir)

    runner.get_spawner = spawner
    with tempfile.TemporaryDirectory() as folder:
        # What asv stores here is thrown away: its lasting files are derived from the record.
        conf = copy.copy(conf)
        conf.results_dir, conf.matrix = str(Path(folder, "shown")), {"req": {"line": list(targets)}}
        machine, machine_file = slug(run.machine), str(Path(folder, "machine.json"))
        MachineCollection.save(machine, {"machine": machine}, _path=machine_file)
        shown = {**vars(args), **dict.fromkeys(("bench", "env_spec", "attribute", *REFUSED_WITHOUT_GIT))}
        shown |= {"range": [revision], "machine": machine, "show_stderr": True, "parallel": 1}
        asv_run(conf, Namespace(**shown | {"interleave_rounds": False}), _machine_file=machine_file)


def _summarize(run: Run) -> None:
    for target in run.targets:
        log.info(log_safe(one_line(summary_of(run, target))))
        for result in (result for result in target.results if result.known_fault):
            log.info(log_safe(one_line(f"{result.name}: {result.cause}")))
    for problem in run.problems:
        at = f" at {short_commit(commit.hash)}" if (commit := run.commits.get(problem.spec)) else ""
        said = f"{one_line(f'Driver {problem.driver}{at}: {problem.reason}')}\n{problem.build_log or ''}"
        (log.info if problem.expected else log.error)(log_safe(said.strip()))


def refuse_what_cannot_be_honoured(project: Project, conf: Any, args: Namespace) -> None:
    if not project.repository and args.range not in (None, "NEW", "HEAD", "main", "HEAD^!", "main^!"):
        raise SetupError(
            "a past run cannot be measured again: each plain `asv run` adds a new one. "
            "For a driver's commits, see `clsyncbench init --git`"
        )
    if project.view == "versions":
        raise SetupError("the by-version configuration only shows results; run with asv.conf.json")
    for name, why in (REFUSED if project.repository else REFUSED | REFUSED_WITHOUT_GIT).items():
        if getattr(args, name, None) not in (None, False, "auto"):
            raise SetupError(f"`asv run` does not take {why}")
    if not Path(conf.benchmark_dir).is_dir():
        raise SetupError(f"{conf.benchmark_dir}/ is missing; `clsyncbench init` writes it")


def run_and_show(
    project: Project, conf: Any, args: Namespace, asv_run: Callable[..., Any], specs: list[Spec], matrix: list[Spec]
) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        records, derived = Path(scratch, "records"), Path(scratch, "asv")
        if not args.dry_run:
            records, derived = project.records, Path(conf.results_dir)
        request = requests.RunRequest(
            **vars(replace(choice_of(conf, args), results=records, build=project.build)),
            drivers=specs,
            reference=project.reference,
            quick=args.quick,
            machine=args.machine,
            matrix=matrix,
        )
        READING.chosen, _ = request.cases()
        stored = requests.run_by_commit(request, say, progress)
        if not project.repository:
            refuse_if_empty(stored[0][0])
        Runs.revisions = synchronize(records, project.view, derived).revisions
    for run, path in stored:
        _show(project, conf, args, run, asv_run)
        _summarize(run)
        if not args.dry_run:
            log.info(f"Stored in {path}")
    return ASV_FAILURE if any(has_fault(run.targets, run.problems) or not run.targets for run, _ in stored) else 0
