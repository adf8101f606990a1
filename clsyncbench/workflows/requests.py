"""From the options of `run`, as the command line and Python take them, to a measured run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from clsyncbench.catalogue.benchmark import Case
from clsyncbench.catalogue.loading import load_catalogue, users_folder
from clsyncbench.catalogue.selection import parse_axes
from clsyncbench.drivers.resolve import Resolver
from clsyncbench.drivers.spec import Spec, distinct
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import one_line
from clsyncbench.records.schema import Run
from clsyncbench.supervisor.workspace import DEADLINE_S, Say, exclusive_workspace
from clsyncbench.verdicts.judgement import MIN_EFFECT_PERCENT
from clsyncbench.workflows.recorder import Plan
from clsyncbench.workflows.run import Progress, measure, refuse_if_empty
from clsyncbench.workflows.settings import (
    MAX_DEADLINE_S,
    MAX_SOAK_S,
    checked_name,
    checked_number,
    machine_name,
    min_ratio_of,
)


@dataclass(frozen=True, kw_only=True)
class Choice:
    """The options that choose cases and a device. `build` is the command for git: specs."""

    patterns: Sequence[str] = ()
    axes: Sequence[str] = ()
    full: bool = False
    benchmarks: Path | None = None
    device: str = ""
    deadline: float = DEADLINE_S
    least_effect: float = MIN_EFFECT_PERCENT
    results: Path = Path("results")
    build: str = ""

    def __post_init__(self) -> None:
        checked_number("--deadline", self.deadline, MAX_DEADLINE_S)
        checked_name("--device", self.device)

    @property
    def measuring_options(self) -> list[str]:
        """For a printed command that measures in the same way."""
        options = {
            "--benchmarks": self.benchmarks,
            "--device": self.device,
            "--deadline": self.deadline != DEADLINE_S and f"{self.deadline:g}",
        }
        return [word for name, value in options.items() if value for word in (name, str(value))]

    def cases(self) -> tuple[list[Case], Path | None]:
        """With the folder of the user's own."""
        catalogue = load_catalogue(users_folder(self.benchmarks))
        return catalogue.select(self.patterns, self.full, parse_axes(self.axes)), catalogue.folder


@dataclass(frozen=True, kw_only=True)
class RunRequest(Choice):
    """`matrix` is all of asv's drivers, of which -E may have chosen some."""

    drivers: Sequence[str | Spec] = ()
    reference: str | None = None
    quick: bool = False
    soak: float | None = None
    machine: str | None = None
    device_name: str = ""
    label: str | None = None
    python32: Path | None = None
    matrix: Sequence[Spec] = ()

    def plan(self, cases: list[Case], say: Say) -> Plan:
        if self.quick + self.full + (self.soak is not None) > 1:
            raise SetupError("choose one of --quick, --full and --soak")
        soak_s = 0 if self.soak is None else checked_number("--soak", self.soak, MAX_SOAK_S)
        if soak_s and len(cases) > 1:
            raise SetupError(f"--soak takes one case, and {len(cases)} are chosen; try -b '{cases[0].name}'")
        resolver, is_part = Resolver(say, self.build), bool(self.patterns or self.axes)
        references = [] if self.reference is None else [resolver.reference(self.reference)]
        specs = resolver.for_history(resolver.drivers(self.drivers))
        distinct([*specs, *references])  # For its check that no two have one name.
        return Plan(
            cases,
            specs,
            self.results,
            machine_name(self.machine),
            reference=references[0] if references else None,
            label=checked_name("--label", self.label or os.environ.get("CLSYNCBENCH_LABEL", "")),
            quick=self.quick,
            soak_s=soak_s,
            chosen=is_part or not {spec.stored_alias for spec in specs} >= {spec.alias for spec in self.matrix},
            examine=not (is_part or self.quick),
            device=one_line(self.device),
            device_name=checked_name("--device-name", self.device_name),
            python32=str(self.python32.absolute()) if self.python32 else None,
            min_ratio=min_ratio_of(self.least_effect),
            matrix=tuple(dict.fromkeys(spec.alias for spec in (*self.matrix, *references))) if self.matrix else (),
            commits=resolver.places(spec for spec in specs if spec not in references),
        )


def run_by_commit(request: RunRequest, say: Say, progress: Progress) -> list[tuple[Run, Path]]:
    cases, folder = request.cases()
    plan = request.plan(cases, say)
    with exclusive_workspace(say, request.deadline, folder) as workspace:
        return measure(workspace, plan, progress)


def run(request: RunRequest, say: Say, progress: Progress) -> tuple[Run, Path]:
    ((record, path),) = run_by_commit(request, say, progress)
    refuse_if_empty(record)
    return record, path
