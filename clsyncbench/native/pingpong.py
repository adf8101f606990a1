"""Timed loops in which the host takes turns with a kernel that is already running.

Each sample starts where the last ended. The partner works while the clock is read, so a gap would hide its time.
"""

from typing import NamedTuple

from clsyncbench.native import opencl as cl
from clsyncbench.native.language import (
    Loop,
    atomic_load,
    atomic_store,
    compare_and_swap,
    get,
    get_uint,
    inlined,
    now_ns,
    put,
    put_uint,
)
from clsyncbench.native.stopwatch import (
    POLLS_PER_CLOCK_READ,
    ROUND,
    SLOT,
    STALLED,
    Stopwatch,
    end_sample,
    renew_deadline,
    running,
    wait_for,
)

# These three are also in kernels/portable.h.
STOP = 0xFFFFFFFF
LINE_BYTES = 128  # Two 64-byte lines, since processors fetch them in pairs.
DATA_OFFSET_BYTES = 4096
LINE_WORDS = LINE_BYTES // 4
# From one mailbox to the next, so that they fall into different sets of the cache.
PLACE_BYTES = DATA_OFFSET_BYTES + 2 * LINE_BYTES


class Mailbox(NamedTuple):
    """The word that the host writes, the word that it reads, and how it accesses them."""

    ping: int
    pong: int
    access: int


class Words(NamedTuple):
    address: int
    length: int


@inlined
def end(watch: Stopwatch, rounds: int, status: int) -> int:
    put(watch.state, ROUND, rounds)
    return status


@inlined
def swap_when_ready(watch: Stopwatch, mailbox: Mailbox, expected: int) -> int:
    give_up_ns = 0
    while give_up_ns >= 0:
        for _ in range(POLLS_PER_CLOCK_READ):
            if compare_and_swap(mailbox.ping, expected, expected + 1, mailbox.access):
                return 0
        give_up_ns = renew_deadline(watch, give_up_ns)
    return STALLED


@Loop
def time_swaps(watch: Stopwatch, mailbox: Mailbox, batch: int) -> int:
    """One word: the host turns even into odd, the partner odd into even."""
    compare_and_swap(mailbox.ping, 0, 1, mailbox.access)
    if swap_when_ready(watch, mailbox, 2):
        return STALLED
    rounds = 1
    start = now_ns()
    while running(watch):
        for _ in range(batch):
            if swap_when_ready(watch, mailbox, 2 * rounds + 2):
                return end(watch, rounds, STALLED)
            rounds += 1
        start = end_sample(watch, start)
    if wait_for(watch, mailbox.ping, 2 * rounds + 2, mailbox.access):
        return end(watch, rounds, STALLED)
    return end(watch, rounds + 1, 0)


@Loop
def time_stores(watch: Stopwatch, mailbox: Mailbox, batch: int) -> int:
    """Two words: the host stores the round's number, and the partner echoes it."""
    rounds = 0
    atomic_store(mailbox.ping, 1, mailbox.access)
    start = now_ns()
    while running(watch):
        for _ in range(batch):
            if wait_for(watch, mailbox.pong, rounds + 1, mailbox.access):
                return end(watch, rounds, STALLED)
            rounds += 1
            atomic_store(mailbox.ping, rounds + 1, mailbox.access)
        start = end_sample(watch, start)
    if wait_for(watch, mailbox.pong, rounds + 1, mailbox.access):
        return end(watch, rounds, STALLED)
    return end(watch, rounds + 1, 0)


@Loop
def echo(watch: Stopwatch, mailbox: Mailbox) -> int:
    """A host thread in the kernel's place. Returns the rounds that it answered."""
    rounds = 0
    give_up_ns = 0
    while give_up_ns >= 0:
        for _ in range(POLLS_PER_CLOCK_READ):
            seen = atomic_load(mailbox.ping, mailbox.access)
            if seen == rounds + 1:
                rounds += 1
                atomic_store(mailbox.pong, rounds, mailbox.access)
                give_up_ns = 0
            elif seen == STOP:
                return rounds
        give_up_ns = renew_deadline(watch, give_up_ns)
    return rounds


@Loop
def time_slots(watch: Stopwatch, mailbox: Mailbox, batch: int, slots: int) -> int:
    """All slots are served before any is awaited: work-items need not run at the same time."""
    rounds = 0
    start = now_ns()
    while running(watch):
        for _ in range(batch):
            for slot in range(slots):
                atomic_store(mailbox.ping + slot * LINE_BYTES, rounds + 1, mailbox.access)
            for slot in range(slots):
                if wait_for(watch, mailbox.pong + slot * LINE_BYTES, rounds + 1, mailbox.access):
                    put(watch.state, SLOT, slot)
                    return end(watch, rounds, STALLED)
            rounds += 1
        start = end_sample(watch, start)
    return end(watch, rounds, 0)


@Loop
def time_feeds(watch: Stopwatch, queue: int, buffer: int) -> int:
    """As time_stores, but the host reaches both words through commands on a second queue."""
    word = watch.scratch
    start = now_ns()
    while running(watch):
        sent = get(watch.state, ROUND) + 1
        put_uint(word, 0, sent)
        error = cl.clEnqueueWriteBuffer(queue, buffer, cl.BLOCKING, 0, 4, word, 0, 0, 0)
        if error:
            return error
        put_uint(word, 0, 0)
        give_up_ns = 0
        while get_uint(word, 0) != sent:
            error = cl.clEnqueueReadBuffer(queue, buffer, cl.BLOCKING, LINE_BYTES, 4, word, 0, 0, 0)
            if error:
                return error
            give_up_ns = renew_deadline(watch, give_up_ns)
            if give_up_ns < 0:
                return STALLED
        put(watch.state, ROUND, sent)
        start = end_sample(watch, start)
    return 0
