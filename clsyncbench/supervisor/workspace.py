"""This machine while it measures: the lock on it, a scratch folder, and a way to start workers."""

import functools
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from clsyncbench.drivers.builds import Builds
from clsyncbench.drivers.variables import LOADER_VARIABLES, Variables
from clsyncbench.host.cache import cache_folder
from clsyncbench.host.current import system
from clsyncbench.model.outcomes import CaseAborted, SetupError
from clsyncbench.model.protocol import SKIPPED_CALLS, CompileLoops
from clsyncbench.supervisor.process import Worker, worker_command

DEADLINE_S = 10.0
SCRATCH_PREFIX, IN_USE = "clsyncbench-scratch-", "in-use.lock"
Say = Callable[[str], None]


@dataclass(frozen=True)
class Loadable:
    """One library, with the interpreter and the variables that it is loaded under."""

    library: str
    python: str | None = None
    variables: Variables = ()
    search_path: tuple[Path, ...] = ()


class Workspace:
    """`benchmarks` is the folder of the user's own cases. With `keeps_output`, each driver has a transcript."""

    def __init__(self, scratch: Path, say: Say, deadline_s: float, benchmarks: Path | None) -> None:
        self.scratch, self.say, self.deadline_s, self.benchmarks = scratch, say, deadline_s, benchmarks
        self.digests, self.builds = cache_folder() / "digests", Builds(say)
        self.loops = functools.cache(self._loops)
        self.keeps_output = False
        # For each driver, the optional calls that have ended a worker, and how.
        self.skipped = defaultdict[Loadable, dict[str, str]](dict)
        self.transcripts = defaultdict[Loadable, Path](lambda: self.new_folder() / "output")

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def plain_worker(self, python: str | None, variables: Variables = ()) -> Worker:
        return Worker(worker_command(python), {**os.environ, **dict(variables)}, DEADLINE_S)

    def environment(self, driver: Loadable, caches: Mapping[str, str] | None = None) -> dict[str, str]:
        folder = self.new_folder()
        (folder / "driver.icd").write_bytes(os.fsencode(driver.library) + b"\n")
        # NumPy's idle BLAS threads would spin beside ours.
        environment = {**os.environ, "PYOPENCL_NO_CACHE": "1", "OPENBLAS_NUM_THREADS": "1"}
        # Some drivers leave files behind, and a killed one leaves all.
        environment |= dict.fromkeys(("TMPDIR", "TEMP", "TMP", "POCL_CACHE_DIR"), str(folder)) | dict(caches or {})
        environment[SKIPPED_CALLS] = "\n".join(self.skipped[driver])
        own = dict(driver.variables)
        searched = [
            own.pop(system.LIBRARY_PATH, ""),
            *map(str, driver.search_path),
            environment.get(system.LIBRARY_PATH, ""),
        ]
        if any(searched):
            own[system.LIBRARY_PATH] = os.pathsep.join(filter(None, searched))
        kept = {name: value for name, value in (environment | own).items() if name not in LOADER_VARIABLES}
        return kept | {"OCL_ICD_VENDORS": str(folder)}

    def worker(self, driver: Loadable, caches: Mapping[str, str] | None = None) -> Worker:
        transcript = self.transcripts[driver] if self.keeps_output else None
        return Worker(
            worker_command(driver.python),
            self.environment(driver, caches),
            self.deadline_s,
            transcript,
            self.skipped[driver],
        )

    def _loops(self, python: str | None) -> str:
        with self.plain_worker(python) as worker:
            try:
                return worker.ask(CompileLoops((str(cache_folder() / "loops"), str(self.scratch))))
            except CaseAborted as failure:
                raise SetupError(f"the timed loops cannot be compiled: {failure}") from None


def _sweep_scratch() -> None:
    """A killed run cannot remove its own."""
    for marker in Path(tempfile.gettempdir()).glob(f"{SCRATCH_PREFIX}*/{IN_USE}"):
        with suppress(OSError):
            with FileLock(marker, blocking=False):
                pass  # Windows removes no file that is open.
            shutil.rmtree(marker.parent)


@contextmanager
def exclusive_workspace(
    say: Say, deadline_s: float = DEADLINE_S, benchmarks: Path | None = None
) -> Iterator[Workspace]:
    """Two runs on one machine would time each other, so the second waits."""
    lock = FileLock(os.environ.get("CLSYNCBENCH_LOCK") or system.MACHINE_LOCK, mode=0o666)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say("Waiting for another clsyncbench on this machine to finish measuring")
        lock.acquire(poll_interval=0.5)
    try:
        _sweep_scratch()
        with (
            tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True) as scratch,
            FileLock(Path(scratch, IN_USE)),
        ):
            yield Workspace(Path(scratch), say, deadline_s, benchmarks)
    finally:
        lock.release()
