"""`asv run`: measure with the engine, then let asv's runner show the record."""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
from asv import runner
from asv.console import log
from asv.machine import MachineCollection

from clsyncbench.airspeed.backends import InProcess, Runs
from clsyncbench.airspeed.benchmarks import READING
from clsyncbench.airspeed.files import synchronize
from clsyncbench.airspeed.naming import environment_name, revision_of
from clsyncbench.drivers.spec import parse_specs
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import log_safe, one_line, slug
from clsyncbench.records.registry import DeviceRegistry, HistoryKey
from clsyncbench.records.schema import Run, has_fault
from clsyncbench.reports.console import progress, say
from clsyncbench.reports.results import summary_of
from clsyncbench.workflows import requests

ASV_FAILURE = 2
# Options of `asv run` that could only be ignored, by their names in asv's arguments.
REFUSED = {
    "profile": "--profile: the timed loops are machine code, with no Python to profile",
    "set_commit_hash": "--set-commit-hash: each run is a revision of its own; CLSYNCBENCH_LABEL can name it",
    "steps": "--steps: each `asv run` adds one revision",
    "date_period": "--date-period: each `asv run` adds one revision",
    "append_samples": "--append-samples: a run's record is never changed",
    "durations": "--durations: the record has only the whole run's duration",
    "launch_method": "--launch-method: every worker is a fresh process",
    **dict.fromkeys(
        ("skip_existing", "skip_existing_successful", "skip_existing_failed", "skip_existing_commits"),
        "--skip-existing: each run is new, so there is nothing to skip",
    ),
}


def _is_this_python(text: str) -> bool:
    python = text.partition(":")[2]
    ours = ("", "same", "{}.{}".format(*sys.version_info), sys.executable)
    return text.partition(":")[0] in ("", "existing", "opencl") and python in ours


def _drivers(matrix: list[str], wanted: list[str]) -> list[str]:
    """-E takes a driver of the matrix, or the name of one of its environments."""
    specs, chosen = parse_specs(matrix), []
    for text in (text for text in wanted if not _is_this_python(text)):
        if text.startswith((":", "existing:")):
            raise SetupError(f"workers run asv's own Python, not {text.partition(':')[2]!r}; --python=same says so")
        prefixes = {spec: environment_name(HistoryKey("", "x", spec.alias), "default")[:-1] for spec in specs}
        if not (
            fitting := [spec for spec in specs if text in (spec.text, spec.alias) or text.startswith(prefixes[spec])]
        ):
            raise SetupError(f"-E {text!r} is none of the matrix's drivers: {', '.join(spec.text for spec in specs)}")
        chosen.append(max(fitting, key=lambda spec: len(spec.alias)).text)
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


def _show(conf: Any, args: Namespace, run: Run, folder: Path, asv_run: Callable[..., Any]) -> None:
    keys = DeviceRegistry().keys(run)
    targets = {environment_name(key, run.mode): target for key, target in zip(keys, run.targets, strict=True)}

    def spawner(environment: Any, benchmark_dir: str, launch_method: str) -> InProcess:
        READING.results = {result.name: result for result in targets[environment.name].results}
        return InProcess(environment, benchmark_dir)

    runner.get_spawner = spawner
    # What asv stores here is thrown away: its lasting files are derived from the record.
    conf.results_dir, conf.matrix = str(folder / "shown"), {"req": {"line": list(targets)}}
    machine, machine_file = slug(run.machine), str(folder / "machine.json")
    MachineCollection.save(machine, {"machine": machine}, _path=machine_file)
    shown = {"range": [revision_of(run.id)], "bench": None, "env_spec": None, "attribute": None, "machine": machine}
    asv_run(conf, Namespace(**{**vars(args), **shown, "show_stderr": True, "parallel": 1}), _machine_file=machine_file)


def _refuse_what_cannot_be_honoured(conf: Any, args: Namespace) -> None:
    if args.range not in (None, "NEW", "HEAD", "main", "HEAD^!", "main^!"):
        raise SetupError("a past run cannot be measured again: each plain `asv run` adds a new one")
    if conf.view != "runs":
        raise SetupError("the by-version configuration only shows results; run with asv.conf.json")
    for name, why in REFUSED.items():
        if getattr(args, name, None) not in (None, False, "auto"):
            raise SetupError(f"`asv run` does not take {why}")
    if not Path(conf.benchmark_dir).is_dir():
        raise SetupError(f"{conf.benchmark_dir}/ is missing; `clsyncbench init` writes it")


def run_and_show(conf: Any, args: Namespace, asv_run: Callable[..., Any]) -> int:
    _refuse_what_cannot_be_honoured(conf, args)
    if args.bench == ["just-discover"]:
        synchronize(Path(conf.repo), conf.view, Path(conf.results_dir))
        return 0
    matrix = conf.matrix.get("req", {}).get("driver", [])
    with tempfile.TemporaryDirectory() as scratch:
        records, derived = Path(scratch, "records"), Path(scratch, "asv")
        if not args.dry_run:
            records, derived = Path(conf.repo), Path(conf.results_dir)
        request = requests.RunRequest(
            patterns=args.bench or (),
            full=os.environ.get("CLSYNCBENCH_FULL") == "1",
            benchmarks=Path(conf.benchmark_dir),
            results=records,
            drivers=_drivers(matrix, args.env_spec or []),
            reference=conf.reference,
            quick=args.quick,
            machine=args.machine,
            matrix=matrix,
            **_take_attributes(args.attribute or {}),
        )
        READING.chosen, _ = request.cases()
        run, path = requests.run(request, say, progress)
        Runs.revisions = synchronize(records, conf.view, derived).revisions
        _show(conf, args, run, Path(scratch), asv_run)
    for target in run.targets:
        log.info(log_safe(one_line(summary_of(run, target))))
        for result in (result for result in target.results if result.known_fault):
            log.info(log_safe(one_line(f"{result.name}: {result.cause}")))
    for problem in run.problems:
        (log.info if problem.expected else log.error)(log_safe(one_line(f"Driver {problem.driver}: {problem.reason}")))
    if not args.dry_run:
        log.info(f"Stored in {path}")
    return ASV_FAILURE if has_fault(run.targets, run.problems) else 0
