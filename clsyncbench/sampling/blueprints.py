"""Note how a timed loop was set up, for `clsyncbench example`."""

from collections.abc import Mapping, Sequence

from clsyncbench.model.blueprint import Blueprint, SharedMemoryPlan
from clsyncbench.opencl import sharing
from clsyncbench.opencl.kernel import Kernel
from clsyncbench.opencl.memory import SharedMemory


def note_blueprint(
    kernel: Kernel,
    loop: str,
    settings: Mapping[str, int | str],
    shared: SharedMemory | None,
    mailbox_starts: Sequence[int] = (),
) -> None:
    memory = SharedMemoryPlan(shared.kind, shared.size) if shared else None
    if shared and shared.kind == "mapped":
        route = sharing.live_route(kernel.device)
        memory = SharedMemoryPlan(shared.kind, shared.size, route.name, route.flags)
    kernel.device.scope.blueprint = Blueprint(
        loop=loop,
        settings=dict(settings),
        files=kernel.recipe.files,
        kernel=kernel.name,
        options=kernel.recipe.options,
        integers=dict(kernel.integers),
        items=kernel.items[0],
        group=kernel.group[0] if kernel.group else 0,
        memory=memory,
        mailbox_starts=tuple(mailbox_starts),
    )
