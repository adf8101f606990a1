"""A resident kernel that the host reaches only through commands on a second queue. OpenCL leaves this undefined."""

import time

from clsyncbench.model.outcomes import NotSeen, Outcome
from clsyncbench.native import pingpong
from clsyncbench.native.pingpong import LINE_WORDS
from clsyncbench.native.stopwatch import STALLED
from clsyncbench.opencl import memory
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import own_kernel
from clsyncbench.sampling.loop_kernel import LoopKernel
from clsyncbench.sampling.proofs import need_residency
from clsyncbench.sampling.resident import NEVER_RAN
from clsyncbench.sampling.samples import Samples, Slice
from clsyncbench.sampling.slices import time_slices
from clsyncbench.sampling.timings import run_loop

TIMEOUT_S = 0.1
# If a CPU driver's own thread is late, the thread that should feed the kernel runs it instead, and so cannot. Each
# further attempt leaves the driver more time to start it.
HEAD_STARTS_S = (0.0005, 0.005, 0.01, 0.01, 0.02, 0.02, 0.03, 0.03)


def time_second_queue(device: Context, flush: bool) -> Samples:
    """From a blocking write of a number until a blocking read brings the kernel's echo. `flush` is of its own queue."""
    need_residency(device)
    buffer, report, other = memory.zeros(device, 2 * LINE_WORDS), memory.zeros(device, 1), device.new_queue()
    kernel = own_kernel(device, "pingpong.cl", "echo", 0, 0, buffer, report, LINE_WORDS, 0, 0, defines="ECHO ORDER=0")
    kernel.set(0, LoopKernel(kernel).iterations_for(TIMEOUT_S))
    stalls = 0

    def attempt(budget_s: float, head_start_s: float) -> Slice:
        buffer.write([0] * 2 * LINE_WORDS)
        report.write([NEVER_RAN])
        with device.placed():
            event = kernel.start() if flush else kernel.enqueue()
            time.sleep(head_start_s)  # Asking whether it has started might itself be a flush.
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
        for head_start_s in HEAD_STARTS_S[:-1]:
            try:
                return attempt(budget_s, head_start_s)
            except NotSeen:
                stalls += 1
        return attempt(budget_s, HEAD_STARTS_S[-1])

    return time_slices(device, measure).noting(stalled_starts=stalls)
