"""Tune a load/store ping-pong to its device, one setting at a time."""

from collections.abc import Iterable

import numpy as np

from clsyncbench.sampling.resident import PLACES, ResidentKernel
from clsyncbench.sampling.samples import Samples

PAUSES_TICKS = (0, 64, 128, 256, 384, 512, 640, 768, 1024, 1536, 2560)
GROUPS_TRIED, FINALISTS = 33, 4
TRIAL_S, TRIAL_BATCH = 2e-4, 16


def time_calibrated(resident: ResidentKernel, pause_argument: int, group_argument: int | None = None) -> Samples:
    """Find the best pause before the kernel's first poll, and on a GPU the best cache line and work-group.

    The two arguments are places in the kernel's list. Without the second, only the pause is tuned. The samples are
    taken after the choice, so a lucky trial cannot become the result.
    """
    groups, has_places = resident.kernel.items[0], group_argument is not None and not resident.device.on_host_cores
    best = {"pause_ticks": 0, "place": 0, "compute_unit": 0}

    def use(setting: dict[str, int]) -> None:
        resident.kernel.set(pause_argument, setting["pause_ticks"])
        if group_argument is not None:
            resident.kernel.set(group_argument, setting["compute_unit"])

    def round_s(setting: dict[str, int], trial_s: float = TRIAL_S) -> float:
        use(setting)
        return float(np.median(resident.run(setting["place"], TRIAL_BATCH, trial_s).warm_s))

    def tune(name: str, values: Iterable[int]) -> None:
        finalists = sorted(({**best, name: value} for value in values), key=round_s)[:FINALISTS]
        best.update(min(finalists, key=lambda setting: round_s(setting, 4 * TRIAL_S)))

    # Too short a pause costs a second poll, and too long a one costs itself.
    tune("pause_ticks", PAUSES_TICKS)
    if has_places:
        tune("place", range(PLACES))
        tune("compute_unit", range(0, groups, -(-groups // GROUPS_TRIED)))
        tune("place", range(PLACES))  # Which lines are near depends on the compute unit.
    tune("pause_ticks", sorted({best["pause_ticks"] * step // 12 for step in range(7, 16)}))
    use(best)
    samples = resident.time([best["place"]]) if has_places else resident.time()
    return samples.noting(pause_ticks=best["pause_ticks"])
