"""Tune a load/store ping-pong to its device, one setting at a time."""

from collections.abc import Iterable

import numpy as np

from clsyncbench.sampling.resident import PLACES, ResidentKernel
from clsyncbench.sampling.samples import Samples

PAUSE_ARGUMENT, PLAYER_ARGUMENT = 5, 6
PAUSES_TICKS = (0, 64, 128, 256, 384, 512, 640, 768, 1024, 1536, 2560)
PLAYERS_TRIED, FINALISTS = 33, 4
TRIAL_S, TRIAL_BATCH = 2e-4, 16


def sample_calibrated(resident: ResidentKernel, groups: int) -> Samples:
    """The samples are taken after the choice, so a lucky trial cannot become the result."""
    best = {"pause_ticks": 0, "place": 0, "compute_unit": 0}

    def use(setting: dict[str, int]) -> None:
        resident.kernel.set(PAUSE_ARGUMENT, setting["pause_ticks"])
        resident.kernel.set(PLAYER_ARGUMENT, setting["compute_unit"])

    def round_s(setting: dict[str, int], trial_s: float = TRIAL_S) -> float:
        use(setting)
        return float(np.median(resident.play(setting["place"], TRIAL_BATCH, trial_s).warm_s))

    def tune(name: str, values: Iterable[int]) -> None:
        finalists = sorted(({**best, name: value} for value in values), key=round_s)[:FINALISTS]
        best.update(min(finalists, key=lambda setting: round_s(setting, 4 * TRIAL_S)))

    # Too short a pause costs a second poll, and too long a one costs itself.
    tune("pause_ticks", PAUSES_TICKS)
    if not resident.device.on_host_cores:
        tune("place", range(PLACES))
        tune("compute_unit", range(0, groups, -(-groups // PLAYERS_TRIED)))
        tune("place", range(PLACES))  # Which lines are near depends on the compute unit.
    tune("pause_ticks", sorted({best["pause_ticks"] * step // 12 for step in range(7, 16)}))
    use(best)
    samples = resident.sample() if resident.device.on_host_cores else resident.sample([best["place"]])
    return samples.noting(pause_ticks=best["pause_ticks"])
