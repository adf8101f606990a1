"""A resident kernel that the host reaches only through commands on a second queue. OpenCL leaves this undefined."""

from clsyncbench.model.outcomes import NotSeen, Outcome
from clsyncbench.native import pingpong
from clsyncbench.native.pingpong import LINE_WORDS
from clsyncbench.native.stopwatch import STALLED
from clsyncbench.opencl import memory
from clsyncbench.opencl.context import Context
from clsyncbench.sampling.counter import own_kernel
from clsyncbench.sampling.loop_kernel import LoopKernel
from clsyncbench.sampling.proofs import need_residency
from clsyncbench.sampling.resident import NEVER_RAN
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.slices import time_slices
from clsyncbench.sampling.timings import run_loop

TIMEOUT_S = 0.1
# On a busy host a CPU driver may run the kernel on the thread that should feed it. That is bad luck, and does not last.
ATTEMPTS = 8


def time_second_queue(device: Context, flush: bool) -> Samples:
    """From a blocking write of a number until a blocking read brings the kernel's echo. `flush` is of its own queue."""
    need_residency(device)
    buffer, report, other = memory.zeros(device, 2 * LINE_WORDS), memory.zeros(device, 1), device.new_queue()
    kernel = own_kernel(device, "pingpong.cl", "echo", 0, 0, buffer, report, LINE_WORDS, 0, 0, defines="ECHO ORDER=0")
    kernel.set(0, LoopKernel(kernel).iterations_for(TIMEOUT_S))
    stalls = 0

    def attempt(budget_s: float) -> Slice:
        buffer.write([0] * 2 * LINE_WORDS)
        report.write([NEVER_RAN])
        with device.placed():
            event = kernel.start() if flush else kernel.enqueue()
            timings = run_loop(
                device,
                lambda watch: pingpong.time_feeds(watch, other.int_ptr, buffer.handle),
                budget_s,
                timeout_s=TIMEOUT_S,
            )
            status = event.command_execution_status
            buffer.write([pingpong.STOP], queue=other)
            event.wait()
        if timings.status == STALLED:
            state = ("ended", "started", "not started", "not started")[max(0, status)]
            raise NotSeen(Outcome.TIMEOUT, f"no echo of write {timings.round + 1} came; the kernel had {state}")
        if (answered := int(report.read()[0])) != timings.round:
            raise NotSeen(Outcome.WRONG, f"the host wrote {timings.round} numbers, and the kernel saw {answered}")
        return timings.singles()

    def measure(_number: int, budget_s: float) -> Slice:
        nonlocal stalls
        for _ in range(ATTEMPTS - 1):
            try:
                return attempt(budget_s)
            except NotSeen:
                stalls += 1
        return attempt(budget_s)

    return time_slices(device, measure).noting(stalled_starts=stalls)
