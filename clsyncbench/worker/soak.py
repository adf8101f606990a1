"""Run one case for a long time, and look for stalls and drift."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from clsyncbench.catalogue.benchmark import Case
from clsyncbench.model.outcomes import CaseAborted
from clsyncbench.model.protocol import Measurement, SliceSummary
from clsyncbench.opencl.context import CaseScope
from clsyncbench.opencl.device import Device
from clsyncbench.sampling.samples import Samples
from clsyncbench.worker.measure import need_measurable, source_of, summary_of, take_samples

WINDOW_S = 0.25
# A stall is a sample that is longer than both of these.
STALL_S, STALL_FACTOR = 1e-3, 20
MEDIANS_REMEMBERED = 15


@dataclass
class _Watch:
    """Every timed sample counts here, warm-up and batches too: a stall does not wait for the single rounds."""

    medians: list[float] = field(default_factory=list)
    cpus_s: list[float] = field(default_factory=list)
    single_shares: list[float] = field(default_factory=list)
    counts: Counter[int] = field(default_factory=Counter)
    usual_s: defaultdict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    sums: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    samples: int = 0
    stalls: int = 0
    watched_s: float = 0
    longest_s: float = 0
    longest_at_s: float = 0

    def add(self, window: Samples, at_s: float) -> None:
        self.medians.append(window.median_s)
        self.cpus_s += [part.cpu_s for part in window.slices[:1] if part.cpu_s is not None]
        for part in window.slices:
            summary = summary_of(part)
            self.counts.update(dict(summary.histogram))
            self.single_shares += [summary.single_share] if summary.single_share else []
            for kind, samples_s in enumerate(part.watched_s):
                usual_s = self.usual_s[kind] = [*self.usual_s[kind][-MEDIANS_REMEMBERED:], float(np.median(samples_s))]
                self.stalls += int((samples_s > max(STALL_S, STALL_FACTOR * float(np.median(usual_s)))).sum())
                self.samples += len(samples_s)
                self.watched_s += float(samples_s.sum())
                if samples_s.max() > self.longest_s:
                    self.longest_s, self.longest_at_s = float(samples_s.max()), at_s

    def details(self) -> dict[str, float]:
        quarter = max(1, len(self.medians) // 4)
        first, last = float(np.median(self.medians[:quarter])), float(np.median(self.medians[-quarter:]))
        watched = {
            "soak_rounds": self.samples,
            "soak_stalls": self.stalls,
            "soak_watched_s": self.watched_s,
            "soak_longest_s": self.longest_s,
            "soak_longest_at_s": self.longest_at_s,
        }
        return (watched if self.samples else {}) | ({"soak_drift": last / first} if first else {})


def soak(device: Device, case: Case, soak_s: float) -> Measurement:
    device.need(*case.needs)
    scope, watch = CaseScope(min(WINDOW_S, soak_s / 8), case.benchmark.file.parent), _Watch()
    started = time.monotonic()
    while len(watch.medians) < 2 or time.monotonic() - started < soak_s:
        try:
            window = take_samples(device, case, scope)
        except CaseAborted as failure:
            when = f"after {time.monotonic() - started:.0f} s and {watch.samples} samples: " if watch.samples else ""
            raise CaseAborted(failure.outcome, f"{when}{failure}") from None
        need_measurable(case, window)
        watch.add(window, time.monotonic() - started)
        for name in case.benchmark.declaration.summed_metrics & window.details.keys():
            watch.sums[name] += window.details[name]
    whole = SliceSummary(
        median=float(np.median(watch.medians)),
        cpu_s=float(np.median(watch.cpus_s)) if watch.cpus_s else None,
        max_s=watch.longest_s if watch.counts else None,
        histogram=tuple(watch.counts.items()),
        single_share=float(np.median(watch.single_shares)) if watch.single_shares else None,
    )
    return Measurement((whole,), window.details | watch.sums | watch.details(), source_of(case, scope), scope.note)
