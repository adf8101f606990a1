"""Litmus tests: can two sides see their accesses to two variables in an order that neither made them in?"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from clsyncbench.host.folders import KERNELS
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.outcomes import CaseAborted, NotSeen, Outcome, expect, require, verify
from clsyncbench.native import litmus
from clsyncbench.native.litmus import NEW, OF_Y, OLD, PLAYED, STORES
from clsyncbench.native.pingpong import DATA_OFFSET_BYTES, LINE_BYTES
from clsyncbench.native.stopwatch import Stopwatch
from clsyncbench.opencl import memory
from clsyncbench.opencl.context import Context
from clsyncbench.opencl.kernel import own_kernel
from clsyncbench.sampling.groups import polls_in
from clsyncbench.sampling.host_sides import ORDERS, HostSide
from clsyncbench.sampling.resident import ResidentKernel

Outcomes = NDArray[np.uint8]
LOAD_X, STORE_X, LOAD_Y, STORE_Y = 0, STORES, OF_Y, STORES | OF_Y
NEEDS = {"relaxed": [], "acq_rel": [Capability.ACQ_REL], "seq_cst": [Capability.SEQ_CST], "fence": [Capability.SEQ_CST]}
# A process plays each test for about 3 ms, in which a missing fence on x86 shows dozens of times.
PLAYING_S, MAX_IN_STEP, BATCH = 3e-3, 8192, 16
CROWD, CROWD_GROUP, CROWD_LAUNCHES = 1 << 17, 256, 16
VARIABLES_BYTES = 4 * LINE_BYTES
MEETING_S, ATTEMPTS, ENOUGH_INSTANCES = 0.02, 5, 1000


@dataclass(frozen=True)
class _Test:
    """The first role's two accesses and then the second's, and the age of each one's value in the weak result."""

    accesses: tuple[int, int, int, int]
    weak_ages: tuple[int, int, int, int]
    forbidden_by: tuple[str, ...]

    @property
    def roles(self) -> int:
        return sum(access << 2 * place for place, access in enumerate(self.accesses))

    def count_weak(self, first: Outcomes, second: Outcomes) -> int:
        a, b, c, d = self.weak_ages
        return int(np.count_nonzero((first == PLAYED | a | b << 2) & (second == PLAYED | c | d << 2)))


ORDERED = ("acq_rel", "seq_cst", "fence")
TESTS = {
    "message_passing": _Test((STORE_X, STORE_Y, LOAD_Y, LOAD_X), (NEW, NEW, NEW, OLD), ORDERED),
    "store_buffering": _Test((STORE_X, LOAD_Y, STORE_Y, LOAD_X), (NEW, OLD, NEW, OLD), ("seq_cst", "fence")),
    "load_buffering": _Test((LOAD_X, STORE_Y, LOAD_Y, STORE_X), (NEW, NEW, NEW, NEW), ORDERED),
    "coherence": _Test((STORE_X, STORE_Y, LOAD_X, LOAD_X), (NEW, NEW, NEW, OLD), ("relaxed", *ORDERED)),
}


@dataclass(frozen=True)
class Counts:
    """`is_allowed` says whether this order allows the weak result."""

    instances: int
    weak: int
    is_allowed: bool


class _Leader(HostSide):
    data_bytes = VARIABLES_BYTES

    def __init__(self, roles: int, order: str) -> None:
        self.roles, self.order, self.outcomes = roles, order, np.zeros(MAX_IN_STEP, np.uint32)

    def __call__(self, watch: Stopwatch, ping: int, batch: int) -> int:
        watch, order = watch._replace(max_samples=MAX_IN_STEP // batch), ORDERS.get(self.order, 0)
        return litmus.lead_litmus(
            watch, ping, batch, self.roles, order, self.order == "fence", self.outcomes.ctypes.data
        )


def _defines(order: str) -> str:
    return "ORDER=0 FENCED" if order == "fence" else f"ORDER={ORDERS[order]}"


def _by_role(leader: Outcomes, follower: Outcomes) -> tuple[Outcomes, Outcomes]:
    """The leader has the second role in the first instance, and they swap each time."""
    leads_first = np.arange(len(leader)) % 2 == 1
    return np.where(leads_first, leader, follower), np.where(leads_first, follower, leader)


def _with_host(device: Context, roles: int, order: str, kind: str) -> tuple[Outcomes, Outcomes]:
    host, theirs = _Leader(roles, order), memory.zeros(device, MAX_IN_STEP, np.uint8)
    file, defines = KERNELS / "ordering.cl", _defines(order)
    resident = ResidentKernel(device, file, "follow_host", roles, theirs, host=host, memory=kind, defines=defines)
    played = resident.run(0, BATCH, PLAYING_S).round
    return _by_role(host.outcomes[:played].astype(np.uint8), theirs.read(played))


def _in_step(device: Context, roles: int, order: str, meeting_s: float) -> tuple[Outcomes, Outcomes]:
    require(device.cores > 1 and device.compute_units > 1, "it needs two work-groups at once, on one usable core")
    mailbox = memory.zeros(device, DATA_OFFSET_BYTES + VARIABLES_BYTES, np.uint8)
    outcomes = memory.zeros(device, (2, MAX_IN_STEP), np.uint8)
    arguments = (polls_in(device, meeting_s), mailbox, roles, outcomes, MAX_IN_STEP)
    kernel = own_kernel(device, "ordering.cl", "play_in_step", *arguments, defines=f"{_defines(order)} WITHIN_DEVICE")
    kernel.resize(2, 1)
    kernel.run()
    leader, follower = outcomes.read()
    played = min(np.count_nonzero(leader), np.count_nonzero(follower))
    return _by_role(leader[:played], follower[:played])


def _in_crowd(device: Context, roles: int, order: str) -> tuple[Outcomes, Outcomes]:
    outcomes = memory.zeros(device, (CROWD_LAUNCHES, 2, CROWD), np.uint8)
    arguments = (0, memory.zeros(device, 2 * CROWD), roles, outcomes)
    kernel = own_kernel(device, "ordering.cl", "play_in_crowd", *arguments, defines=f"{_defines(order)} WITHIN_DEVICE")
    kernel.resize(CROWD, CROWD_GROUP, shrinks=True)
    for number in range(1, CROWD_LAUNCHES + 1):
        kernel.set(0, number)
        kernel.run()
    played = outcomes.read()
    return played[:, 0], played[:, 1]


def _play(device: Context, test: _Test, order: str, partner: str) -> Counts:
    device.need(*NEEDS[order])
    require(device.kind != "simulator", "a simulator runs one work-item at a time")
    instances = weak = 0
    for attempt in range(ATTEMPTS):  # On a busy host the two sides may hardly run at the same time.
        if partner != "groups":
            first, second = _with_host(device, test.roles, order, partner)
        elif device.on_host_cores:
            first, second = _in_step(device, test.roles, order, MEETING_S * 2**attempt)
        else:
            first, second = _in_crowd(device, test.roles, order)
        verify((first & second & PLAYED).all(), "the kernel skipped instances of a litmus test")
        instances, weak = instances + first.size, weak + test.count_weak(first, second)
        if instances >= ENOUGH_INSTANCES:
            break
    if not instances:
        raise NotSeen(Outcome.TIMEOUT, "two work-groups never ran at the same time")
    return Counts(instances, weak, is_allowed=order not in test.forbidden_by)


@dataclass
class _Ledger:
    """One worker's games. A game that was played as a proof is `unreported` until its own case has taken it.

    So the case and all that rely on it see the same game, in whatever order they run.
    """

    played: dict[tuple[str, ...], Counts] = field(default_factory=dict)
    unreported: set[tuple[str, ...]] = field(default_factory=set)
    # The orders and partners of proofs that could not be played. Another try would cost another stall.
    unplayable: set[tuple[str, str]] = field(default_factory=set)


def _judge(counts: Counts, test: str, order: str, partner: str) -> None:
    if counts.weak and not counts.is_allowed:
        where = "between work-groups" if partner == "groups" else f"between host and kernel in {partner} memory"
        how = "a fence" if order == "fence" else f"{order} order"
        told = f"{counts.weak} of {counts.instances} instances of {test} {where} gave a result that {how} forbids"
        # Whether memory shared with the host is promised to keep order is for the case's declaration to say.
        raise (CaseAborted if partner == "groups" else NotSeen)(Outcome.WRONG, told)


def play_litmus(device: Context, test: str, order: str, partner: str) -> Counts:
    """One forbidden result ends the case as `wrong`. `partner` is "groups", or the memory shared with the host."""
    expect(test in TESTS and order in NEEDS, f"a test is one of {', '.join(TESTS)}, an order of {', '.join(NEEDS)}")
    ledger, key = device.remember("litmus", _Ledger), (test, order, partner)
    if key not in ledger.unreported:
        ledger.played[key] = _play(device, TESTS[test], order, partner)
    ledger.unreported.discard(key)
    _judge(ledger.played[key], *key)
    return ledger.played[key]


def prove_order(device: Context, order: str, partner: str) -> None:
    """End the case as `wrong` if this order, or a fence, is seen to break its promise in any test.

    A test that cannot be played here proves nothing either way, and the case goes on.
    """
    expect(order in NEEDS, f"an order is one of {', '.join(NEEDS)}")
    ledger = device.remember("litmus", _Ledger)
    for name, test in TESTS.items():
        key = (name, order, partner)
        if order in test.forbidden_by and key not in ledger.played and (order, partner) not in ledger.unplayable:
            try:
                ledger.played[key] = _play(device, test, order, partner)
            except CaseAborted as failure:
                if failure.outcome is Outcome.UNSUPPORTED or isinstance(failure, NotSeen):
                    ledger.unplayable.add((order, partner))
                    continue
                raise
            ledger.unreported.add(key)
        if key in ledger.played:
            _judge(ledger.played[key], *key)
