"""Timed loops that move data to a kernel and back: the host's side of kernels/mailbox.h, and the same by copies.

Word `i` of round `r` holds `r + i`, so no stale word can pass for a fresh one.
"""

from clsyncbench.native import opencl as cl
from clsyncbench.native.language import (
    ACQ_REL,
    RELAXED,
    WIDE,
    Loop,
    atomic_load,
    atomic_store,
    differs_from_counting,
    fill_counting,
    get,
    get_uint,
    inlined,
    now_ns,
    prefetch_to_write,
    put_uint,
)
from clsyncbench.native.launches import Launch, submit
from clsyncbench.native.pingpong import DATA_OFFSET_BYTES, LINE_BYTES, Words, end
from clsyncbench.native.stopwatch import (
    MISMATCH,
    POLLS_PER_CLOCK_READ,
    SAMPLES,
    STALLED,
    Stopwatch,
    end_sample,
    renew_deadline,
    running,
    wait_for,
)

SMALL_WORDS = 16  # Also in kernels/mailbox.h.
LOW_HALF = 0xFFFFFFFF
HOST_LINE_WORDS, PREFETCH_BYTES = 16, 2048


@inlined
def wait_for_count(watch: Stopwatch, address: int, count: int) -> int:
    """Spin until a count has come so far. Gives what it then is, or -1."""
    give_up_ns = 0
    while give_up_ns >= 0:
        for _ in range(POLLS_PER_CLOCK_READ):
            seen = atomic_load(address, ACQ_REL)
            if seen >= count:
                return seen
        give_up_ns = renew_deadline(watch, give_up_ns)
    return -1


@inlined
def take_word(watch: Stopwatch, address: int, number: int) -> int:
    """The data that comes with this message's number, or -1."""
    give_up_ns = 0
    while give_up_ns >= 0:
        for _ in range(POLLS_PER_CLOCK_READ):
            seen = atomic_load(address, RELAXED + WIDE)
            if seen & LOW_HALF == number:
                return (seen >> 32) & LOW_HALF
        give_up_ns = renew_deadline(watch, give_up_ns)
    return -1


@Loop
def time_small_payloads(watch: Stopwatch, mailbox: int, batch: int, words: int) -> int:
    rounds = 0
    start = now_ns()
    while running(watch):
        for _ in range(batch):
            for index in range(words):
                atomic_store(mailbox + 8 * index, (rounds + index) << 32 | (rounds + 1), RELAXED + WIDE)
            for index in range(words):
                reply = take_word(watch, mailbox + LINE_BYTES + 8 * index, rounds + 1)
                if reply != ~(rounds + index) & LOW_HALF:
                    return end(watch, rounds, STALLED if reply < 0 else MISMATCH)
            rounds += 1
        start = end_sample(watch, start)
    return end(watch, rounds, 0)


@Loop
def time_payloads(watch: Stopwatch, mailbox: int, batch: int, words: int, part_words: int) -> int:
    data, parts = mailbox + DATA_OFFSET_BYTES, (words + part_words - 1) // part_words
    rounds = answered = 0
    start = now_ns()
    while running(watch):
        for _ in range(batch):
            for part in range(parts):
                at = part * part_words
                fill_counting(data + 4 * at, min(part_words, words - at), rounds + at)
                atomic_store(mailbox, rounds * parts + part + 1, ACQ_REL)
            for part in range(parts):
                if answered <= rounds * parts + part:
                    answered = wait_for_count(watch, mailbox + LINE_BYTES, rounds * parts + part + 1)
                if answered < 0:
                    return end(watch, rounds, STALLED)
                at = part * part_words
                if differs_from_counting(data + 4 * at, min(part_words, words - at), rounds + at, LOW_HALF):
                    return end(watch, rounds, MISMATCH)
            rounds += 1
        start = end_sample(watch, start)
    return end(watch, rounds, 0)


@Loop
def time_exchanges(watch: Stopwatch, mailbox: int, batch: int, request: Words, reply: Words) -> int:
    """The kernel puts its reply behind the request. The host spoils that place first, so a stale reply shows."""
    data = mailbox + DATA_OFFSET_BYTES
    rounds = 0
    start = now_ns()
    while running(watch):
        for _ in range(batch):
            for index in range(request.length):
                put_uint(data, index, get_uint(request.address, index))
            for index in range(reply.length):
                put_uint(data, request.length + index, ~get_uint(reply.address, index))
            atomic_store(mailbox, rounds + 1, ACQ_REL)
            if wait_for(watch, mailbox + LINE_BYTES, rounds + 1, ACQ_REL):
                return end(watch, rounds, STALLED)
            differing = 0
            for index in range(reply.length):
                differing |= get_uint(data, request.length + index) ^ get_uint(reply.address, index)
            if differing:
                return end(watch, rounds, MISMATCH)
            rounds += 1
        start = end_sample(watch, start)
    return end(watch, rounds, 0)


@Loop
def time_stream(watch: Stopwatch, mailbox: int, batch: int, words: int, capacity: int) -> int:
    """Send packets through a ring of `capacity` packets. A sample ends when the kernel has read them all."""
    sent = read = 0
    start = now_ns()
    while running(watch):
        for _ in range(batch):
            if sent - read == capacity:
                read = wait_for_count(watch, mailbox + LINE_BYTES, read + 1)
                if read < 0:
                    return end(watch, sent - capacity, STALLED)
            packet = mailbox + DATA_OFFSET_BYTES + 4 * words * (sent & (capacity - 1))
            # With a store to the count after each packet, a processor waits for one line at a time.
            for line in range(words // HOST_LINE_WORDS):
                prefetch_to_write(packet + 4 * HOST_LINE_WORDS * line + PREFETCH_BYTES)
            fill_counting(packet, words, sent * words)
            sent += 1
            atomic_store(mailbox, sent, ACQ_REL)
        read = wait_for_count(watch, mailbox + LINE_BYTES, sent)
        if read < 0:
            return end(watch, atomic_load(mailbox + LINE_BYTES, RELAXED), STALLED)
        start = end_sample(watch, start)
    return end(watch, sent, 0)


@Loop
def time_copies(watch: Stopwatch, launch: Launch, buffer: int, staging: Words) -> int:
    """Write the data, launch a kernel that inverts it, and read it back."""
    queue, size = launch.queue, 4 * staging.length
    while running(watch):
        start = now_ns()
        first = get(watch.state, SAMPLES)
        fill_counting(staging.address, staging.length, first)
        error = cl.clEnqueueWriteBuffer(queue, buffer, 0, 0, size, staging.address, 0, 0, 0) or submit(launch)
        error = error or cl.clEnqueueReadBuffer(queue, buffer, cl.BLOCKING, 0, size, staging.address, 0, 0, 0)
        if error:
            return error
        if differs_from_counting(staging.address, staging.length, first, LOW_HALF):
            return MISMATCH
        end_sample(watch, start)
    return 0
