"""One device under one driver: its worker of the moment, kept going through hangs and crashes."""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from clsyncbench.host import cache
from clsyncbench.model.devices import Finding
from clsyncbench.model.outcomes import CaseAborted, Outcome
from clsyncbench.model.protocol import Go, LaunchOnce, MeasureCase, Measurement, OpenDevice, RunProbe, Waiting
from clsyncbench.model.text import publishable
from clsyncbench.records.schema import DriverError
from clsyncbench.supervisor.discovery import DiscoveredDevice
from clsyncbench.supervisor.process import OptionalCallFailed, Worker
from clsyncbench.supervisor.workspace import Workspace

# After so many hangs with no success between them, the driver is taken to hang in everything.
MAX_HANGS_IN_A_ROW = 5
MIN_DEADLINE_S = 3.0
POCL_CACHE_KEPT_S = 30 * 86400


class DeviceSession:
    def __init__(self, workspace: Workspace, found: DiscoveredDevice) -> None:
        self.workspace, self.found = workspace, found
        self.findings: dict[str, Finding] = {}
        self.errors: list[DriverError] = []
        self.worker: Worker | None = None
        self.given_up: CaseAborted | None = None
        self.programs = workspace.new_folder()
        settings = hashlib.sha256(repr(found.loadable.variables).encode()).hexdigest()[:6]
        self._build_key = found.description.build.hash + (f"-{settings}" if found.loadable.variables else "")
        self._pocl_cache = self._open_pocl_cache()
        self._has_built = self._suspect = False
        self._hangs = self._hangs_in_a_row = 0

    def _open_pocl_cache(self) -> Path:
        """PoCL compiles again for each work-group size. Keep that work, but never share it between builds."""
        kept = cache.cache_folder() / "pocl" / self._build_key
        with suppress(OSError):
            kept.parent.mkdir(parents=True, exist_ok=True)
            for other in kept.parent.iterdir():
                if time.time() - other.stat().st_mtime > POCL_CACHE_KEPT_S:
                    shutil.rmtree(other)
        cache.empty_unless_sealed(kept)
        return kept if os.access(kept if kept.exists() else kept.parent, os.W_OK) else self.programs / "pocl"

    def close(self) -> None:
        self.stop()
        for call, how in self.workspace.skipped[self.found.loadable].items():
            self.note(f"{call} is left out, which no case needs, since {how}", expected=True)
        # Each is unique, and would only pile up.
        for program in self._pocl_cache.glob("*/*/never_built_before"):
            shutil.rmtree(program.parent, ignore_errors=True)
        cache.seal(self._pocl_cache)

    def stop(self) -> None:
        if self.worker:
            self.worker.stop()
        self.worker = None

    @property
    def caches(self) -> dict[str, str]:
        """Where the driver keeps compiled kernels. In a folder that the user names, each build has one of its own."""
        ours = {"POCL_CACHE_DIR": self._pocl_cache, "CUDA_CACHE_PATH": self.programs / "cuda"}
        ours |= {name: Path(os.environ[name], self._build_key) for name in ours if os.environ.get(name)}
        # The first process builds the programs, and NVIDIA tells no register counts of one found in its cache.
        disabled = os.environ.get("CUDA_CACHE_DISABLE", "0") if self._has_built else "1"
        return {name: str(folder) for name, folder in ours.items()} | {"CUDA_CACHE_DISABLE": disabled}

    @property
    def opening(self) -> OpenDevice:
        found, workspace = self.found, self.workspace
        return OpenDevice(
            library=found.loadable.library,
            driver=found.description,
            index=found.index,
            digests_folder=str(workspace.digests),
            loops_file=workspace.loops(found.loadable.python),
            programs_folder=str(self.programs),
            benchmarks_folder=str(workspace.benchmarks) if workspace.benchmarks else None,
            placement=found.placement,
        )

    def begin_start(self) -> None:
        """Starting is in two steps, so that several workers can do it at once."""
        opening = self.opening
        self.worker = worker = self.workspace.worker(self.found.loadable, self.caches)
        # A driver that has hung before gets less time to do it again.
        worker.deadline_s = max(min(MIN_DEADLINE_S, worker.deadline_s), worker.deadline_s / 2**self._hangs)
        worker.send(opening)

    def finish_start(self) -> CaseAborted | None:
        assert self.worker is not None
        try:
            self.worker.allow_suspension(self.worker.answer_to(self.opening))
            if self._suspect:
                self.worker.ask(LaunchOnce())
        except CaseAborted as failure:
            self.stop()
            return failure
        self._suspect = False
        return None

    def end_set(self) -> None:
        self.stop()
        self._has_built = True

    def note(self, reason: str, expected: bool) -> None:
        error = DriverError(self.found.spec.alias, self.found.driver, publishable(reason), expected)
        if error not in self.errors:
            self.errors.append(error)

    def give_up(self, failure: CaseAborted, why: str) -> None:
        self.given_up = CaseAborted(failure.outcome, f"not tried, {why}")

    def _after(self, failure: CaseAborted) -> None:
        if failure.outcome.spoils_worker:
            self.stop()
            self._suspect = True
        if failure.outcome is Outcome.TIMEOUT and not isinstance(failure, OptionalCallFailed):
            self._hangs, self._hangs_in_a_row = self._hangs + 1, self._hangs_in_a_row + 1
        if self._hangs_in_a_row == MAX_HANGS_IN_A_ROW:
            self.give_up(failure, f"after {MAX_HANGS_IN_A_ROW} hangs in a row")

    def step(self, message: MeasureCase | Go, extra_s: float) -> Measurement | None:
        """Let the worker go on until its next slice, or to the end of the case."""
        assert self.worker is not None
        try:
            self.worker.send(message)
            reply = self.worker.receive(extra_s)
        except CaseAborted as failure:
            self._after(failure)
            raise
        if isinstance(reply, Waiting):
            return None
        self._hangs_in_a_row = 0
        measurement: Measurement = reply.value
        return measurement

    def suspend(self) -> None:
        if self.worker:
            self.worker.suspend()

    def probe(self, key: str) -> None:
        """It leaves no finding if it should be tried again."""
        try:
            if not self.worker:
                raise self.given_up or CaseAborted(Outcome.ERROR, "no worker was started")
            found = self.worker.ask(RunProbe(key))
            self._hangs_in_a_row = 0
        except CaseAborted as failure:
            self._after(failure)
            if isinstance(failure, OptionalCallFailed):
                return
            found = Finding(str(failure.outcome), str(failure))
        self.findings[key] = Finding(found.answer, publishable(found.detail))
