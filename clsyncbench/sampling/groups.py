"""What work-groups that wait for each other need to know of a device."""

from clsyncbench.host import placement
from clsyncbench.native.pingpong import LINE_WORDS
from clsyncbench.opencl import memory
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import own_kernel
from clsyncbench.sampling.counter import finishing
from clsyncbench.sampling.proofs import need_long_loops
from clsyncbench.sampling.timings import pace_of, run_exactly

# Lines of the state in kernels/primitives.cl.
LEFT, LINES = 2, 5
GATHERING_S = 0.02


def _gather(device: Context, groups: int, wanted: int, polls: int) -> tuple[int, float]:
    state = memory.zeros(device, (LINES, LINE_WORDS))
    kernel = own_kernel(device, "primitives.cl", "count_together", 0, memory.zeros(device, state.shape), 0)
    kernel.resize(groups, 1)
    kernel.run()
    for index, value in enumerate((polls, state, wanted)):
        kernel.set(index, value)
    elapsed_s = run_exactly(device, finishing(kernel)).all_s[0]
    return int(state.read()[LEFT, 0]), float(elapsed_s)


def polls_in(device: Context, seconds: float, groups: int = 1) -> int:
    """How often each of so many work-groups can poll one word of global memory in so long: the bound for a spin."""

    pollers = 1 if device.on_host_cores else groups  # Each core reads its own cache, where a GPU's share one.

    def find() -> float:
        need_long_loops(device)
        return pace_of(lambda polls: min(_gather(device, pollers, pollers + 1, polls)[1] for _ in range(2)), 1 << 26)

    return min(0xFFFFFFFF, int(seconds / device.remember(("device poll", pollers), find)))


def groups_together(device: Context, groups: int, attempts: int = 3) -> int:
    """How many of so many work-groups, of one work-item each, were seen running at once."""
    seen = 0
    for _ in range(attempts):
        seen = max(seen, _gather(device, groups, groups, polls_in(device, GATHERING_S, groups))[0])
        if seen == groups:
            break
    return seen


def spread_threads(device: Context) -> None:
    """Where the device is the host's cores, give each of the driver's working threads one of its own."""
    if device.kind == "cpu":
        groups = 4 * device.compute_units
        busy = own_kernel(device, "roundtrip.cl", "keep_busy", 10_000, memory.zeros(device, groups), defines="COUNT")
        busy.resize(groups, 1)
        for _ in range(4):  # Drivers start their threads only when there is work for them.
            busy.run()
        placement.spread(placement.threads_by_work(), device.placement.timing_cpu)
