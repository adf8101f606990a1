"""Measure one device under one driver, a fresh worker at a time, through hangs and crashes."""

import os
import random
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from clsyncbench import linux
from clsyncbench.cases.declaration import Case
from clsyncbench.drivers.download import cache_folder
from clsyncbench.outcomes import NoNumber, Outcome
from clsyncbench.questions import PROBE_KEYS
from clsyncbench.records.schema import Finding, Target
from clsyncbench.supervisor.bench import Bench
from clsyncbench.supervisor.discovery import Found
from clsyncbench.supervisor.process import Worker
from clsyncbench.supervisor.tally import Tally, with_width_ratios
from clsyncbench.text import publishable

# After so many hangs with no success between them, the driver is taken to hang in everything.
MOST_HANGS_IN_A_ROW = 5
LEAST_DEADLINE_S = 3.0
POCL_CACHE_KEPT_S = 30 * 86400


def _own_cpu_s() -> float:
    return sum(os.times()[:4])


class Campaign:
    def __init__(self, bench: Bench, found: Found, cases: Iterable[Case], given_name: str = "") -> None:
        self.bench, self.found, self.given_name = bench, found, given_name
        self.tallies = {case.name: Tally(case) for case in cases}
        self.findings: dict[str, Finding] = {}
        self.programs = bench.new_folder()
        self.pocl_cache = self._pocl_cache()
        self.variables = {"CUDA_CACHE_PATH": str(self.programs / "cuda"), "POCL_CACHE_DIR": str(self.pocl_cache)}
        # The first process builds the programs, and NVIDIA tells no register counts of one found in its cache.
        self.variables["CUDA_CACHE_DISABLE"] = "1"
        self.worker: Worker | None = None
        self.given_up: NoNumber | None = None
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
        loops = self.bench.loops(self.found.driver.python)
        self.worker = worker = self.bench.worker(self.found.driver, self.variables)
        # A driver that has hung before gets less time to do it again.
        worker.deadline_s = max(min(LEAST_DEADLINE_S, worker.deadline_s), worker.deadline_s / 2**self.hangs)
        worker.ask("open", index=self.found.index, loops=loops, scratch=str(self.programs))
        if self.suspect:
            worker.ask("respond")
            self.suspect = False
        return worker

    def _ask(self, do: str, **arguments: Any) -> Any:
        if not self.worker and not self.given_up:
            try:
                self._start()
            except NoNumber as ending:
                self._stop()
                self.given_up = NoNumber(ending.outcome, f"not tried, since the device does not answer: {ending}")
        if self.given_up:
            raise self.given_up
        assert self.worker is not None
        try:
            reply = self.worker.ask(do, **arguments)
        except NoNumber as ending:
            if ending.outcome.spoils_worker:
                self._stop()
                self.suspect = True
            if ending.outcome is Outcome.TIMEOUT:
                self.hangs, self.hangs_in_a_row = self.hangs + 1, self.hangs_in_a_row + 1
            if self.hangs_in_a_row == MOST_HANGS_IN_A_ROW:
                self.given_up = NoNumber(Outcome.TIMEOUT, f"not tried, after {MOST_HANGS_IN_A_ROW} hangs in a row")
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
        harmless = [name for name in names if not self.tallies[name].case.disturbs]
        order = [*random.sample(harmless, len(harmless)), *(name for name in names if name not in harmless)]
        with self._one_process():
            for tally in (self.tallies[name] for name in order):
                if not tally.ending:
                    try:
                        tally.reports.append(self._ask("case", name=tally.case.name, budget_s=budget_s, soak_s=soak_s))
                    except NoNumber as ending:
                        tally.ending = ending
                after_each()

    def examine(self, after_each: Callable[[], None]) -> None:
        with self._one_process():
            for key in PROBE_KEYS:
                try:
                    observed = self._ask("probe", name=key)
                    self.findings[key] = Finding(observed["answer"], publishable(observed["detail"]))
                except NoNumber as ending:
                    self.findings[key] = Finding(ending.outcome, publishable(str(ending)))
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
                [tally.result() for tally in self.tallies.values() if tally.reports or tally.ending]
            ),
            findings=dict(self.findings),
        )
