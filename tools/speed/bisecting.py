"""How often `bisect` and `asv find` name the right one of a dozen commits, through the real commands."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tools.driver_repository import BUILD, DriverRepository
from tools.faults import library_of

CASE = "roundtrip.launch(wait=event)"
PERCENT = 7  # The delay disturbs the driver's threads too, and shows as about 10%.


def _output(folder: str, module: str, *arguments: str) -> str:
    return subprocess.run([sys.executable, "-m", module, *arguments], cwd=folder, capture_output=True, text=True).stdout


def bisect_rates(driver: str, tries: int) -> Iterator[str]:
    """The culprit moves from try to try. The commit that does not build is never it, nor its parent."""
    chance, right, times_s, ratios = random.Random(0), {"bisect": 0, "asv find": 0}, [], []
    for number in range(1, tries + 1):
        culprit = chance.randint(1, 11)
        unbuildable = chance.choice([one for one in range(1, 11) if one not in (culprit - 1, culprit)])
        with tempfile.TemporaryDirectory() as folder:
            repository = DriverRepository(Path(folder, "driver"), library_of(driver))
            commit = repository.dozen(culprit, unbuildable, "SLOW_EVENT", PERCENT=PERCENT)
            ends, started = (repository.spec(0), repository.spec(11)), time.monotonic()
            found = json.loads(_output(folder, "clsyncbench", "bisect", *ends, "--build", BUILD, "-b", CASE, "--json"))
            times_s.append(time.monotonic() - started)
            ratios.append(found["ends"][0]["ratio"])
            right["bisect"] += found["first_bad"] == commit
            _output(folder, "clsyncbench", "init", "--git", "driver", "--build", BUILD)
            right["asv find"] += f"found: {commit[:8]}" in _output(folder, "asv", "find", "main~11..main", CASE)
        yield f"right {right} of {number}; ends {statistics.median(ratios):.3f}; {statistics.median(times_s):.0f} s"
