"""Timed loops that launch kernels while something else is going on."""

from clsyncbench.native import opencl as cl
from clsyncbench.native.language import (
    ACQ_REL,
    Loop,
    atomic_load,
    atomic_store,
    event_callback,
    get,
    get_uint,
    inlined,
    now_ns,
    put,
)
from clsyncbench.native.launches import Counter, Launch, enqueue, signed_int, submit
from clsyncbench.native.stopwatch import (
    MISMATCH,
    ROUND,
    SAMPLES,
    STALLED,
    Stopwatch,
    end_sample,
    renew_deadline,
    running,
)


@inlined
def status_of(event: int, out: int) -> int:
    return cl.clGetEventInfo(event, cl.EXECUTION_STATUS, 4, out, 0) or signed_int(out)


@Loop
def time_beside(watch: Stopwatch, launch: Launch, busy: Launch, settle_ns: int) -> int:
    """ROUND counts the launches that ended before the busy kernel. No sample is taken if that has ended too soon."""
    event, out = watch.scratch, watch.scratch + 64
    give_up_ns = 0
    while running(watch):
        error = enqueue(busy, busy.queue, 0, event) or cl.clFlush(busy.queue)
        if error:
            return error
        settled = now_ns() + settle_ns
        while now_ns() < settled:
            pass
        give_up_ns = renew_deadline(watch, give_up_ns)
        if status_of(get(event, 0), out) > cl.COMPLETE:
            start = now_ns()
            error = submit(launch) or cl.clFinish(launch.queue)
            end_sample(watch, start)
            put(watch.state, ROUND, get(watch.state, ROUND) + (status_of(get(event, 0), out) > cl.COMPLETE))
            give_up_ns = 0
        error = error or cl.clWaitForEvents(1, event) or cl.clReleaseEvent(get(event, 0))
        if error or give_up_ns < 0:
            return error or STALLED
    return 0


@Loop
def keep_launching(launch: Launch, count: int, stop: int) -> int:
    """For another thread: launch and wait until the word at `stop` is set, and tell the count after each."""
    launches = 0
    while not atomic_load(stop, ACQ_REL):
        error = submit(launch) or cl.clFinish(launch.queue)
        if error:
            return error
        launches += 1
        atomic_store(count, launches, ACQ_REL)
    return 0


@event_callback
def open_gate(_event: int, _status: int, gate: int) -> None:
    cl.clSetUserEventStatus(gate, cl.COMPLETE)
    cl.clReleaseEvent(gate)


@Loop
def time_callback_releases(watch: Stopwatch, launch: Launch, context: int, counter: Counter, callback: int) -> int:
    gate, event, out = watch.scratch, watch.scratch + 8, watch.scratch + 64
    while running(watch):
        put(gate, 0, cl.clCreateUserEvent(context, out))
        error = signed_int(out) or cl.clRetainEvent(get(gate, 0))  # The callback may outlast the read.
        if error:
            return error
        start = now_ns()
        error = enqueue(launch, launch.queue, 0, event)
        error = error or cl.clSetEventCallback(get(event, 0), cl.COMPLETE, callback, get(gate, 0))
        error = error or cl.clFlush(launch.queue) or enqueue(launch, launch.queue, gate, 0)
        error = error or cl.clEnqueueReadBuffer(launch.queue, counter.buffer, cl.BLOCKING, 0, 4, out, 0, 0, 0)
        if error:
            return error
        end_sample(watch, start)
        error = cl.clReleaseEvent(get(gate, 0)) or cl.clReleaseEvent(get(event, 0))
        if error:
            return error
        if get_uint(out, 0) != (counter.before + 2 * get(watch.state, SAMPLES)) & 0xFFFFFFFF:
            return MISMATCH
    return 0
