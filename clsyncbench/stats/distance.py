"""Sort processes by how far apart the host's cores were while they measured.

In a virtual machine that distance jumps severalfold from one second to the next, and takes a CPU device's latencies
with it. Verdicts compare only samples from the same state.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

SAME_STATE_FACTOR = 2.0
# A contended lock has been seen to move 6 times where the round trip moved 4.4.
MAX_AMPLIFIED = 1.3


def states_of(core_trips_ns: ArrayLike) -> NDArray[np.int64]:
    """A state's number for each value. State 0 is the range that holds the most, 1 the most of the rest, and so on."""
    values, inverse, counts = np.unique(core_trips_ns, return_inverse=True, return_counts=True)
    states = np.full(len(values), -1)
    ends = np.searchsorted(values, values * SAME_STATE_FACTOR, side="right")
    for state in range(len(values)):
        if not (left := states < 0).any():
            break
        held = np.concatenate([[0], np.cumsum(counts * left)])
        first = int(np.argmax((held[ends] - held[:-1]) * left))
        states[first : ends[first]][left[first : ends[first]]] = state
    return states[inverse]


def explained_by_host(change: float, trips_before_ns: ArrayLike, trips_after_ns: ArrayLike) -> float:
    """How much of a change, as a logarithm, a move of the cores could account for at most."""
    before_ns, after_ns = (max(1.0, float(np.median(np.asarray(trips)))) for trips in (trips_before_ns, trips_after_ns))
    moved = MAX_AMPLIFIED * math.log(after_ns / before_ns)
    return min(max(change, min(0.0, moved)), max(0.0, moved))
