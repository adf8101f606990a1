"""The host's part in a litmus test. kernels/ordering.cl has the same for a work-item, and explains the codes."""

from clsyncbench.native.language import RELAXED, Loop, atomic_load, atomic_store, fence, inlined, now_ns, put_uint
from clsyncbench.native.pingpong import DATA_OFFSET_BYTES, LINE_BYTES, end
from clsyncbench.native.stopwatch import STALLED, Stopwatch, end_sample, running, wait_for

STORES, OF_Y = 1, 2
LATER, OLD, NEW = range(3)
PLAYED = 16


@inlined
def age_of(value: int, number: int) -> int:
    return OLD if value < number else NEW if value == number else LATER


@inlined
def access_one(variables: int, access_code: int, number: int, order: int) -> int:
    address = variables + (LINE_BYTES if access_code & OF_Y else 0)
    return atomic_store(address, number, order) if access_code & STORES else atomic_load(address, order)


@Loop
def lead_litmus(watch: Stopwatch, mailbox: int, batch: int, roles: int, order: int, fenced: int, outcomes: int) -> int:
    rounds = 0
    start = now_ns()
    while running(watch):
        for _ in range(batch):
            number = rounds + 1
            role, variables = roles >> 4 * (number & 1), mailbox + DATA_OFFSET_BYTES + (number & 1) * 2 * LINE_BYTES
            atomic_load(variables, RELAXED)
            atomic_load(variables + LINE_BYTES, RELAXED)
            atomic_store(mailbox, number, RELAXED)
            if wait_for(watch, mailbox + LINE_BYTES, number, RELAXED):
                return end(watch, rounds, STALLED)
            if number & 4:
                put_uint(mailbox + LINE_BYTES, 1, 0)
            first = access_one(variables, role, number, order)
            if fenced:
                fence()
            second = access_one(variables, role >> 2, number, order)
            put_uint(outcomes, rounds, PLAYED | age_of(first, number) | age_of(second, number) << 2)
            rounds += 1
        start = end_sample(watch, start)
    return end(watch, rounds, 0)
