"""Measure one device under one driver, a fresh worker at a time, through hangs and crashes."""

import os
import random
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from clsyncbench.catalogue.declaration import Case
from clsyncbench.drivers.download import cache_folder
from clsyncbench.host import linux
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.model.questions import PROBE_KEYS
from clsyncbench.model.text import publishable
from clsyncbench.records.schema import Finding, Target
from clsyncbench.supervisor.accumulator import CaseAccumulator, with_width_ratios
from clsyncbench.supervisor.discovery import DiscoveredDevice
from clsyncbench.supervisor.process import Worker
from clsyncbench.supervisor.workspace import Workspace

# After so many hangs with no success between them, the driver is taken to hang in everything.
MAX_HANGS_IN_A_ROW = 5
MIN_DEADLINE_S = 3.0
POCL_CACHE_KEPT_S = 30 * 86400


def _own_cpu_s() -> float:
    return sum(os.times()[:4])


class DeviceSession:
    def __init__(
        self, workspace: Workspace, found: DiscoveredDevice, cases: Iterable[Case], given_name: str = ""
    ) -> None:
        self.workspace, self.found, self.given_name = workspace, found, given_name
        self.accumulators = {case.name: CaseAccumulator(case) for case in cases}
        self.findings: dict[str, Finding] = {}
        self.programs = workspace.new_folder()
        self.pocl_cache = self._pocl_cache()
        self.variables = {"CUDA_CACHE_PATH": str(self.programs / "cuda"), "POCL_CACHE_DIR": str(self.pocl_cache)}
        # The first process builds the programs, and NVIDIA tells no register counts of one found in its cache.
        self.variables["CUDA_CACHE_DISABLE"] = "1"
        self.worker: Worker | None = None
        self.given_up: CaseAborted | None = None
        self.suspect = False
        self.hangs = self.hangs_in_a_row = 0
        self.others_cpu_s = self.elapsed_s = 0.0

    def _pocl_cache(self) -> Path:
        """PoCL compiles again for each work-group size. Keep that work, but never share it between builds."""
        kept = cache_folder() / "pocl" / self.found.library_hash
        with suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            for other in kept.parent.iterdir():
                if time.time() - other.stat().st_mtime > POCL_CACHE_KEPT_S:
                    shutil.rmtree(other)
        return kept if os.access(kept if kept.exists() else kept.parent, os.W_OK) else self.programs / "pocl"

    def _stop(self) -> None:
        if self.worker:
            self.worker.stop()
        self.worker = None

    def _start(self) -> Worker:
        loops = self.workspace.loops(self.found.driver.python)
        self.worker = worker = self.workspace.worker(self.found.driver, self.variables)
        # A driver that has hung before gets less time to do it again.
        worker.deadline_s = max(min(MIN_DEADLINE_S, worker.deadline_s), worker.deadline_s / 2**self.hangs)
        worker.ask("open", index=self.found.index, loops=loops, scratch=str(self.programs))
        if self.suspect:
            worker.ask("respond")
            self.suspect = False
        return worker

    def _ask(self, do: str, **arguments: Any) -> Any:
        if not self.worker and not self.given_up:
            try:
                self._start()
            except CaseAborted as failure:
                self._stop()
                self.given_up = CaseAborted(failure.outcome, f"not tried, since the device does not answer: {failure}")
        if self.given_up:
            raise self.given_up
        assert self.worker is not None
        try:
            reply = self.worker.ask(do, **arguments)
        except CaseAborted as failure:
            if failure.outcome.spoils_worker:
                self._stop()
                self.suspect = True
            if failure.outcome is Outcome.TIMEOUT:
                self.hangs, self.hangs_in_a_row = self.hangs + 1, self.hangs_in_a_row + 1
            if self.hangs_in_a_row == MAX_HANGS_IN_A_ROW:
                self.given_up = CaseAborted(Outcome.TIMEOUT, f"not tried, after {MAX_HANGS_IN_A_ROW} hangs in a row")
            raise
        self.hangs_in_a_row = 0
        return reply

    @contextmanager
    def _one_process(self) -> Iterator[None]:
        started, busy_s, own_s = time.monotonic(), linux.busy_seconds(), _own_cpu_s()
        try:
            yield
        finally:
            self._stop()
            self.variables["CUDA_CACHE_DISABLE"] = "0"
            self.elapsed_s += time.monotonic() - started
            self.others_cpu_s += linux.busy_seconds() - busy_s - (_own_cpu_s() - own_s)
            # Each is unique, and would only pile up.
            for program in self.pocl_cache.glob("*/*/never_built_before"):
                shutil.rmtree(program.parent, ignore_errors=True)

    def replicate(
        self, names: Collection[str], budget_s: float, after_each: Callable[[], None], soak_s: float = 0
    ) -> None:
        """Run the cases once more, in a new process and a new order."""
        harmless = [name for name in names if not self.accumulators[name].case.disturbs]
        order = [*random.sample(harmless, len(harmless)), *(name for name in names if name not in harmless)]
        with self._one_process():
            for tally in (self.accumulators[name] for name in order):
                if not tally.failure:
                    try:
                        tally.reports.append(self._ask("case", name=tally.case.name, budget_s=budget_s, soak_s=soak_s))
                    except CaseAborted as failure:
                        tally.failure = failure
                after_each()

    def examine(self, after_each: Callable[[], None]) -> None:
        with self._one_process():
            for key in PROBE_KEYS:
                try:
                    observed = self._ask("probe", name=key)
                    self.findings[key] = Finding(observed["answer"], publishable(observed["detail"]))
                except CaseAborted as failure:
                    self.findings[key] = Finding(failure.outcome, publishable(str(failure)))
                after_each()

    def target(self) -> Target:
        found = self.found
        return Target(
            spec=found.spec.alias,
            driver=found.alias,
            package_version=found.spec.version,
            library_hash=found.library_hash,
            device=found.info,
            given_name=self.given_name,
            twin=found.twin,
            packages=found.packages,
            other_load_cores=round(max(0.0, self.others_cpu_s) / max(self.elapsed_s, 1.0), 2),
            results=with_width_ratios(
                [tally.result() for tally in self.accumulators.values() if tally.reports or tally.failure]
            ),
            findings=dict(self.findings),
        )
