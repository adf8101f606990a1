"""Timed loops that launch kernels."""

from typing import NamedTuple

from clsyncbench.native import opencl as cl
from clsyncbench.native.language import (
    ACQ_REL,
    Loop,
    atomic_store,
    event_callback,
    get,
    get_uint,
    inlined,
    now_ns,
    put,
    put_uint,
)
from clsyncbench.native.stopwatch import (
    MISMATCH,
    SAMPLES,
    STALLED,
    Stopwatch,
    amend_sample,
    end_sample,
    renew_deadline,
    running,
    wait_for,
)

FINISH, EVENT, POLL, CALLBACK, READ, MAP, FLAG = range(7)
ENQUEUE, QUEUED_TO_START, RUN, NOTICE = range(4)
COPIED, COARSE, FINE = range(3)


class Launch(NamedTuple):
    queue: int
    kernel: int
    dimensions: int
    items: int  # The address of a size_t for each dimension.
    group: int  # The same, or 0 to let the driver choose.


class Counter(NamedTuple):
    """What the counting kernel counts in."""

    buffer: int
    flag: int  # Where the host can see the count, or a callback tells of it.
    before: int


NO_LAUNCH = Launch(0, 0, 0, 0, 0)


@inlined
def enqueue(launch: Launch, queue: int, after: int, event: int) -> int:
    waits = 1 if after else 0
    return cl.clEnqueueNDRangeKernel(
        queue, launch.kernel, launch.dimensions, 0, launch.items, launch.group, waits, after, event
    )


@inlined
def submit(launch: Launch) -> int:
    return enqueue(launch, launch.queue, 0, 0) if launch.kernel else 0


@inlined
def signed_int(address: int) -> int:
    return (get_uint(address, 0) ^ 0x80000000) - 0x80000000


@event_callback
def raise_flag(_event: int, _status: int, flag: int) -> None:
    atomic_store(flag, 1, ACQ_REL)


@inlined
def poll_status(watch: Stopwatch, event: int) -> int:
    status = watch.scratch + 64
    give_up_ns = 0
    while give_up_ns >= 0:
        for _ in range(1024):
            error = cl.clGetEventInfo(event, cl.EXECUTION_STATUS, 4, status, 0)
            if error:
                return error
            if signed_int(status) <= cl.COMPLETE:
                return signed_int(status)
        give_up_ns = renew_deadline(watch, give_up_ns)
    return STALLED


@inlined
def wait_on_event(watch: Stopwatch, queue: int, wait: int, flag: int, callback: int) -> int:
    event = get(watch.scratch, 0)
    if wait == CALLBACK:
        error = cl.clSetEventCallback(event, cl.COMPLETE, callback, flag) or cl.clFlush(queue)
        return error or wait_for(watch, flag, 1, ACQ_REL)
    error = (cl.clFlush(queue) or poll_status(watch, event)) if wait == POLL else 0
    if error:
        return error
    # A status query is no synchronization point, so polling too ends in a wait.
    return cl.clWaitForEvents(1, watch.scratch)


@Loop
def time_launches(watch: Stopwatch, launch: Launch, wait: int, flush: int, counter: Counter, callback: int) -> int:
    queue, out = launch.queue, watch.scratch + 64
    has_event = EVENT <= wait <= CALLBACK
    while running(watch):
        count = (counter.before + get(watch.state, SAMPLES) + 1) & 0xFFFFFFFF
        mapped = 0
        start = now_ns()
        error = enqueue(launch, queue, 0, watch.scratch if has_event else 0)
        if flush and not error:
            error = cl.clFlush(queue)
        if error:
            return error
        if wait == FINISH:
            error = cl.clFinish(queue)
        elif has_event:
            error = wait_on_event(watch, queue, wait, counter.flag, callback)
        elif wait == READ:
            error = cl.clEnqueueReadBuffer(queue, counter.buffer, cl.BLOCKING, 0, 4, out, 0, 0, 0)
        elif wait == MAP:
            mapped = cl.clEnqueueMapBuffer(queue, counter.buffer, cl.BLOCKING, cl.MAP_READ, 0, 4, 0, 0, 0, out)
            error = signed_int(out)
        else:
            error = cl.clFlush(queue) or wait_for(watch, counter.flag, count, ACQ_REL)
        if error:
            return error
        end_sample(watch, start)

        if has_event:
            put_uint(counter.flag, 0, 0)
            error = cl.clReleaseEvent(get(watch.scratch, 0))
        elif wait == READ:
            error = MISMATCH if get_uint(out, 0) != count else 0
        elif wait == MAP:
            error = MISMATCH if get_uint(mapped, 0) != count else 0
            error = cl.clEnqueueUnmapMemObject(queue, counter.buffer, mapped, 0, 0, 0) or error
        # Each launch must meet an idle queue.
        if wait != FINISH and not error:
            error = cl.clFinish(queue)
        if error:
            return error
    return 0


@Loop
def time_stages(watch: Stopwatch, launch: Launch, stage: int) -> int:
    event, stamps = watch.scratch, watch.scratch + 64
    while running(watch):
        start = now_ns()
        error = enqueue(launch, launch.queue, 0, 0 if stage == ENQUEUE else event)
        if error:
            return error
        if stage == ENQUEUE:
            end_sample(watch, start)
        error = cl.clFinish(launch.queue)
        if error:
            return error
        if stage == ENQUEUE:
            continue
        whole_ns = end_sample(watch, start) - start
        for index in range(4):
            error = cl.clGetEventProfilingInfo(get(event, 0), cl.PROFILING_QUEUED + index, 8, stamps + 8 * index, 0)
            if error:
                return error
        error = cl.clReleaseEvent(get(event, 0))
        if error:
            return error
        queued, submitted, started, ended = get(stamps, 0), get(stamps, 1), get(stamps, 2), get(stamps, 3)
        if submitted < queued or started < submitted or ended < started:
            return MISMATCH
        if stage == QUEUED_TO_START:
            amend_sample(watch, started - queued)
        elif stage == RUN:
            amend_sample(watch, ended - started)
        else:
            amend_sample(watch, whole_ns - (ended - queued))
    return 0


@Loop
def time_releases(watch: Stopwatch, launch: Launch, context: int, settle_ns: int) -> int:
    gate, event, out = watch.scratch, watch.scratch + 8, watch.scratch + 64
    while running(watch):
        put(gate, 0, cl.clCreateUserEvent(context, out))
        error = signed_int(out) or enqueue(launch, launch.queue, gate, event) or cl.clFlush(launch.queue)
        if error:
            return error
        settled = now_ns() + settle_ns
        while now_ns() < settled:
            pass
        error = cl.clGetEventInfo(get(event, 0), cl.EXECUTION_STATUS, 4, out, 0)
        if error:
            return error
        ran_early = signed_int(out) == cl.COMPLETE
        start = now_ns()
        error = cl.clSetUserEventStatus(get(gate, 0), cl.COMPLETE) or cl.clWaitForEvents(1, event)
        if error:
            return error
        end_sample(watch, start)
        error = cl.clReleaseEvent(get(gate, 0)) or cl.clReleaseEvent(get(event, 0))
        if error:
            return error
        if ran_early:
            return MISMATCH
    return 0


@Loop
def time_kernels(watch: Stopwatch, repeats: int, first: Launch, second: Launch) -> int:
    """Time up to two kernels, repeated, until clFinish."""
    while running(watch):
        start = now_ns()
        for _ in range(repeats):
            error = submit(first) or submit(second)
            if error:
                return error
        error = cl.clFinish(first.queue)
        if error:
            return error
        end_sample(watch, start)
    return 0


@Loop
def time_event_chains(watch: Stopwatch, launch: Launch, other_queue: int, links: int) -> int:
    while running(watch):
        start = now_ns()
        for link in range(links):
            queue = other_queue if link & 1 else launch.queue
            event = watch.scratch + 8 * link
            error = enqueue(launch, queue, event - 8 if link else 0, event)
            if error:
                return error
            # A queue must be flushed before another waits on its event.
            error = cl.clFlush(queue) if other_queue != launch.queue else 0
            if error:
                return error
        error = cl.clWaitForEvents(1, watch.scratch + 8 * (links - 1))
        if error:
            return error
        end_sample(watch, start)
        for link in range(links):
            error = cl.clReleaseEvent(get(watch.scratch, link))
            if error:
                return error
    return 0


@Loop
def time_semaphore_chains(watch: Stopwatch, launch: Launch, other_queue: int, semaphores: int, links: int) -> int:
    while running(watch):
        start = now_ns()
        for link in range(links):
            queue = other_queue if link & 1 else launch.queue
            mine, theirs = semaphores + 8 * (link & 1), semaphores + 8 * (~link & 1)
            error = cl.clEnqueueWaitSemaphoresKHR(queue, 1, theirs, 0, 0, 0, 0) if link > 0 else 0
            if error:
                return error
            error = enqueue(launch, queue, 0, 0)
            if error:
                return error
            error = cl.clEnqueueSignalSemaphoresKHR(queue, 1, mine, 0, 0, 0, 0) if link < links - 1 else 0
            if error:
                return error
            error = cl.clFlush(queue)
            if error:
                return error
        error = cl.clFinish(other_queue) or cl.clFinish(launch.queue)
        if error:
            return error
        end_sample(watch, start)
    return 0


@Loop
def time_command_buffers(watch: Stopwatch, queue: int, commands: int) -> int:
    while running(watch):
        start = now_ns()
        error = cl.clEnqueueCommandBufferKHR(0, 0, commands, 0, 0, 0) or cl.clFinish(queue)
        if error:
            return error
        end_sample(watch, start)
    return 0


@Loop
def time_relaunches(watch: Stopwatch, launch: Launch, kind: int, memory: int) -> int:
    """The host writes a number, the kernel adds one, the host reads it."""
    queue = launch.queue
    word = watch.scratch if kind == COPIED else memory
    while running(watch):
        sent = 2 * get(watch.state, SAMPLES) + 1
        start = now_ns()
        put_uint(word, 0, sent)
        if kind == COPIED:
            error = cl.clEnqueueWriteBuffer(queue, memory, 0, 0, 4, word, 0, 0, 0) or submit(launch)
            error = error or cl.clEnqueueReadBuffer(queue, memory, cl.BLOCKING, 0, 4, word, 0, 0, 0)
        elif kind == COARSE:
            error = cl.clEnqueueSVMUnmap(queue, word, 0, 0, 0) or submit(launch)
            error = error or cl.clEnqueueSVMMap(queue, cl.BLOCKING, cl.MAP_READ | cl.MAP_WRITE, word, 4, 0, 0, 0)
        else:
            error = submit(launch) or cl.clFinish(queue)
        if error:
            return error
        if get_uint(word, 0) != sent + 1:
            return MISMATCH
        end_sample(watch, start)
    return 0
