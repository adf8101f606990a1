"""`asv run`: measure with the engine, then let asv's runner show the record."""

import os
import platform
import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asv import runner
from asv.console import log
from asv.machine import MachineCollection

from clsyncbench import catalogue
from clsyncbench.airspeed.backends import InProcess, Runs
from clsyncbench.airspeed.benchmarks import READING
from clsyncbench.airspeed.files import synchronize
from clsyncbench.airspeed.naming import environment_name, revision_of
from clsyncbench.drivers.spec import Spec, parse_specs
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import one_line, slug
from clsyncbench.records.identity import DeviceRegistry, HistoryKey
from clsyncbench.records.schema import Run, has_fault
from clsyncbench.reports.console import progress, say
from clsyncbench.reports.results import summary_of
from clsyncbench.supervisor.workspace import exclusive_workspace
from clsyncbench.workflows.run import Plan, measure, refuse_if_empty

ASV_FAILURE = 2


def _specs(conf: Any, wanted: list[str]) -> list[Spec]:
    """-E takes a driver of the matrix, or the name of one of its environments."""
    specs = parse_specs(conf.matrix.get("req", {}).get("driver", []))
    chosen = []
    for text in (text for text in wanted if not text.startswith(("existing", "opencl"))):
        fitting = [
            s
            for s in specs
            if text in (s.text, s.alias)
            or text.startswith(environment_name(HistoryKey("", "x", s.alias), "default")[:-1])
        ]
        if not fitting:
            raise SetupError(f"-E {text!r} is none of the matrix's drivers: {', '.join(spec.text for spec in specs)}")
        chosen.append(max(fitting, key=lambda spec: len(spec.alias)))
    return list(dict.fromkeys(chosen)) or specs


def _show(conf: Any, args: Namespace, run: Run, folder: Path, asv_run: Callable[..., Any]) -> None:
    lines = DeviceRegistry().lines(run)
    targets = {environment_name(line, run.mode): target for line, target in zip(lines, run.targets, strict=True)}

    def spawner(environment: Any, benchmark_dir: str, launch_method: str) -> InProcess:
        READING.results = {result.name: result for result in targets[environment.name].results}
        return InProcess(environment, benchmark_dir)

    runner.get_spawner = spawner
    # What asv stores here is thrown away: its lasting files are derived from the record.
    conf.results_dir, conf.matrix = str(folder / "shown"), {"req": {"line": list(targets)}}
    machine, machine_file = slug(run.machine), str(folder / "machine.json")
    MachineCollection.save(machine, {"machine": machine}, _path=machine_file)
    shown = {
        "range": [revision_of(run.id)],
        "bench": None,
        "env_spec": None,
        "machine": machine,
        "show_stderr": True,
        "parallel": 1,
    }
    asv_run(conf, Namespace(**{**vars(args), **shown}), _machine_file=machine_file)


def run_and_show(conf: Any, args: Namespace, asv_run: Callable[..., Any]) -> int:
    if args.range not in (None, "NEW", "HEAD", "main", "HEAD^!", "main^!") or args.set_commit_hash:
        raise SetupError("a past run cannot be measured again: each plain `asv run` adds a new one")
    if args.profile or conf.view != "runs":
        raise SetupError("`asv run` takes neither --profile nor the by-version configuration")
    if args.bench == ["just-discover"]:
        synchronize(Path(conf.repo), conf.view, Path(conf.results_dir))
        return 0
    if not (Path(conf.benchmark_dir) / "__init__.py").is_file():
        raise SetupError(f"{conf.benchmark_dir}/__init__.py is missing; `clsyncbench init` writes it")
    READING.chosen = catalogue.select(args.bench or (), full=os.environ.get("CLSYNCBENCH_FULL") == "1")
    specs = _specs(conf, args.env_spec or [])
    with exclusive_workspace(say) as workspace, tempfile.TemporaryDirectory() as scratch:
        records, derived = (
            (Path(scratch, "records"), Path(scratch, "asv"))
            if args.dry_run
            else (Path(conf.repo), Path(conf.results_dir))
        )
        machine = one_line(args.machine or os.environ.get("CLSYNCBENCH_MACHINE") or platform.node())
        label = one_line(os.environ.get("CLSYNCBENCH_LABEL", ""))
        plan = Plan(
            list(READING.chosen),
            specs,
            records,
            machine,
            label,
            args.quick,
            examine=not (args.bench or args.quick),
        )
        run, path = measure(workspace, plan, progress)
        refuse_if_empty(run)
        Runs.revisions = synchronize(records, conf.view, derived).revisions
        _show(conf, args, run, Path(scratch), asv_run)
    for target in run.targets:
        log.info(one_line(summary_of(run, target)))
    for problem in run.problems:
        (log.info if problem.expected else log.error)(one_line(f"Driver {problem.driver}: {problem.reason}"))
    if not args.dry_run:
        log.info(f"Stored in {path}")
    return ASV_FAILURE if has_fault(run.targets, run.problems) else 0
