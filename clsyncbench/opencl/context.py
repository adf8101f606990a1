"""An open device, and the lifetime of what a case makes on it."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from clsyncbench.host import placement
from clsyncbench.host.folders import KERNELS
from clsyncbench.model.blueprint import Blueprint
from clsyncbench.model.capabilities import in_words
from clsyncbench.model.devices import Placement
from clsyncbench.model.outcomes import CaseAborted, require
from clsyncbench.model.protocol import Phase
from clsyncbench.model.text import slug
from clsyncbench.opencl import capabilities
from clsyncbench.opencl.api import Api
from clsyncbench.opencl.binding import cl
from clsyncbench.opencl.programs import Programs, Recipe

T = TypeVar("T")
# How long a kernel polls in vain before it ends by itself. Some GPUs are reset after 500 ms. A CPU device has no
# watchdog, but its kernel must outlast a busy host's other work.
KERNEL_TIMEOUT_S, CPU_KERNEL_TIMEOUT_S = 0.2, 0.45
QUEUE_PRIORITY_KHR, QUEUE_PRIORITY_HIGH_KHR = 0x1096, 1


@dataclass
class CaseScope:
    """What holds for one case. `await_turn` returns when no other driver's worker is running."""

    budget_s: float = 0.015
    folder: Path = KERNELS
    await_turn: Callable[[], None] = lambda: None
    follows_distance: bool = False
    recipes: set[Recipe] = field(default_factory=set)
    note: str = ""
    blueprint: Blueprint | None = None


class Context:
    def __init__(
        self, raw: Any, binaries: Path, placed_at: Placement, announce: Callable[[Phase, float], None] = lambda *_: None
    ) -> None:
        self.raw, self._announce, self._phase = raw, announce, Phase.START
        self.kind = capabilities.kind_of(raw)
        self.on_host_cores = self.kind in ("cpu", "simulator")
        self.advertised = capabilities.advertised(raw)
        self.cores = placement.usable_cores()
        self.placement = placed_at
        self.kernel_timeout_s = CPU_KERNEL_TIMEOUT_S if self.on_host_cores else KERNEL_TIMEOUT_S
        self.compute_units: int = raw.max_compute_units
        self.api = Api(raw)
        self.context = cl.Context([raw])
        self.queue = cl.CommandQueue(self.context)
        self.programs = Programs(self.context, binaries, self.enter)
        self.scope = CaseScope()
        self._remembered: dict[Hashable, Any] = {}
        self._kept: list[Any] = []
        self._clean_ups: list[Callable[[], object]] = []
        self._queues = [self.queue]

    def enter(self, phase: Phase, extra_s: float = 0) -> Phase:
        """Tell the supervisor what is going on, and give back what was before."""
        before, self._phase = self._phase, phase
        if phase != before or extra_s:
            self._announce(phase, extra_s)
        return before

    def need(self, *needs: str) -> None:
        for capability in needs:
            require(capability in self.advertised, f"the driver does not advertise {in_words(capability)}")

    def need_spare_core(self) -> None:
        has_one = self.cores > 1 or not self.on_host_cores
        require(has_one, "the host spins while the device works, on the one usable core")

    def placed(self) -> AbstractContextManager[None]:
        """Give the timing thread a core of its own meanwhile."""
        return placement.pinned(self.placement)

    def remember(self, key: Hashable, find: Callable[[], T]) -> T:
        """Find something out once in this worker, be it a value or a reason for no number."""
        if key not in self._remembered:
            try:
                self._remembered[key] = find()
            except CaseAborted as failure:
                self._remembered[key] = failure.with_traceback(None)
        known: T = self._remembered[key]
        if isinstance(known, CaseAborted):
            raise known
        return known

    def remember_for_run(self, name: str, find: Callable[[], int]) -> int:
        """Found by the first worker, so that all processes of this driver do the same work."""
        note = self.programs.binaries / f"found_{slug(name).replace('.', '_')}"
        with suppress(OSError, ValueError):
            return int(note.read_text())
        found = find()
        with suppress(OSError):
            note.write_text(str(found))
        return found

    def keep(self, thing: T) -> T:
        """Hold it until the case ends. Timed loops have bare handles, which the collector knows nothing of."""
        self._kept.append(thing)
        return thing

    def at_end(self, clean_up: Callable[[], object]) -> None:
        self._clean_ups.append(clean_up)

    def new_queue(self, *properties: str, urgent: bool = False) -> Any:
        """The properties are names in pyopencl's `command_queue_properties`. An `urgent` queue has high priority."""
        bits = sum(getattr(cl.command_queue_properties, name) for name in properties)
        listed = [cl.queue_properties.PROPERTIES, bits, QUEUE_PRIORITY_KHR, QUEUE_PRIORITY_HIGH_KHR] if urgent else bits
        queue = self.keep(cl.CommandQueue(self.context, properties=listed))
        if "ON_DEVICE" not in properties:
            self._queues.append(queue)
        return queue

    @contextmanager
    def running(self, scope: CaseScope) -> Iterator[None]:
        self.scope = scope
        self.enter(Phase.SET_UP)
        try:
            yield
        except CaseAborted as failure:
            # After a crash or a stall the supervisor replaces this worker, and the queues may never drain.
            if not failure.outcome.spoils_worker:
                self._release()
            raise
        self._release()

    def _release(self) -> None:
        self.enter(Phase.CLEAN_UP)
        for queue in self._queues:
            queue.finish()
        while self._clean_ups:
            self._clean_ups.pop()()
        # A blocking read, since a broken clFinish must not let memory be freed under a kernel.
        word = np.zeros(1, np.uint32)
        cl._cl._enqueue_read_buffer(self.queue, cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=word), word)
        self._kept.clear()
        del self._queues[1:]
