"""Benchmarks as they are written for asv itself."""

import time
from pathlib import Path

import pyopencl as cl


class Naps:
    params = (0, 4)
    param_names = ("ms",)

    def setup_cache(self):
        Path("unit.txt").write_text("0.001")
        return "unit.txt"

    def setup(self, file, ms):
        if not ms:
            raise NotImplementedError
        self.nap_s = ms * float(Path(file).read_text())

    def time_nap(self, file, ms):
        time.sleep(self.nap_s)


def track_version():
    return float(cl.create_some_context(interactive=False).devices[0].driver_version)


track_version.unit = "version"


def track_nothing():
    return 0
