"""How loops record samples, and how they wait without ever waiting for ever.

A loop returns 0, a negative OpenCL error, STALLED or MISMATCH.
"""

from typing import NamedTuple

from clsyncbench.native.language import atomic_load, cpu_ticks, get, inlined, now_ns, put

STALLED, MISMATCH = 1, 2
# The slots of Stopwatch.state. ROUND and SLOT say how far a conversation with a kernel has come.
SAMPLES, FIRST_NS, LAST_NS, ROUND, SLOT, CPU_TICKS = range(6)
POLLS_PER_CLOCK_READ = 1 << 16


class Stopwatch(NamedTuple):
    state: int
    samples_ns: int
    min_samples: int
    max_samples: int
    budget_ns: int
    timeout_ns: int
    cpu_clock: int
    cpu_from: int  # The sample at which CPU time starts to count.
    scratch: int  # Room for events and out-parameters.


@inlined
def running(watch: Stopwatch) -> bool:
    """An early call and the last also read the CPU clock, so that CPU time has no Python in it."""
    samples = get(watch.state, SAMPLES)
    if samples == watch.cpu_from:
        put(watch.state, CPU_TICKS, cpu_ticks(watch.cpu_clock))
    if samples < watch.min_samples:
        return True
    if samples < watch.max_samples and get(watch.state, LAST_NS) - get(watch.state, FIRST_NS) < watch.budget_ns:
        return True
    put(watch.state, CPU_TICKS, cpu_ticks(watch.cpu_clock) - get(watch.state, CPU_TICKS))
    return False


@inlined
def end_sample(watch: Stopwatch, start_ns: int) -> int:
    """End a sample now, and return the time."""
    end_ns = now_ns()
    samples = get(watch.state, SAMPLES)
    if samples == 0:
        put(watch.state, FIRST_NS, start_ns)
    put(watch.samples_ns, samples, end_ns - start_ns)
    put(watch.state, SAMPLES, samples + 1)
    put(watch.state, LAST_NS, end_ns)
    return end_ns


@inlined
def amend_sample(watch: Stopwatch, elapsed_ns: int) -> None:
    put(watch.samples_ns, get(watch.state, SAMPLES) - 1, elapsed_ns)


@inlined
def wait_for(watch: Stopwatch, address: int, value: int, access: int) -> int:
    """Spin until a word holds a value. The clock is read only once the wait has grown long."""
    give_up_ns = 0
    while True:
        for _ in range(POLLS_PER_CLOCK_READ):
            if atomic_load(address, access) == value:
                return 0
        give_up_ns = renew_deadline(watch, give_up_ns)
        if give_up_ns < 0:
            return STALLED


@inlined
def renew_deadline(watch: Stopwatch, give_up_ns: int) -> int:
    """Given 0, the time at which to give up. Given that time, the same until it has passed, then -1."""
    if give_up_ns == 0:
        return now_ns() + watch.timeout_ns
    return give_up_ns if now_ns() < give_up_ns else -1
