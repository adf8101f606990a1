"""What a case returns.

A sample is one timed stretch: one operation, or a batch of them. A slice is the samples of a few milliseconds, in
which no other driver runs.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from clsyncbench.model.outcomes import require

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Slice:
    """`seconds`, `cpu_s` and `growth_bytes` are for one operation.

    `singles_s` are samples of one operation each, the only source of tails. `watched_s` are all samples as they were
    timed, warm-up and batches too, in which a soak looks for stalls.
    """

    seconds: Floats
    singles_s: Floats | None = None
    cpu_s: float | None = None
    watched_s: tuple[Floats, ...] = ()
    growth_bytes: float | None = None
    core_trip_s: float | None = None


@dataclass(frozen=True)
class Samples:
    slices: tuple[Slice, ...]
    details: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, value: float) -> Self:
        """One figure that is no time, for a case that declares a `unit`."""
        return cls((Slice(np.array([value], np.float64)),))

    @property
    def median_s(self) -> float:
        return float(np.median([np.median(part.seconds) for part in self.slices]))

    def noting(self, **details: float) -> Self:
        """Add further figures. The case's `metrics` give their units."""
        return replace(self, details={**self.details, **{name: float(value) for name, value in details.items()}})

    def as_cpu_time(self) -> "Samples":
        """The host's CPU time in place of the elapsed time, which becomes the figure `elapsed_s`."""
        require(self.slices[0].cpu_s is not None, "this system does not count CPU time finely enough")
        slices = tuple(
            replace(part, seconds=np.array([part.cpu_s]), singles_s=None, cpu_s=None) for part in self.slices
        )
        return replace(self, slices=slices).noting(elapsed_s=self.median_s)
