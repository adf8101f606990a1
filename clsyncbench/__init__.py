"""What it costs an OpenCL host and device to wait for each other."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    import pandas as pd

__version__ = "0.1.0"
__all__ = ["load"]


def load(path: str | PathLike[str] = "results") -> pd.DataFrame:
    """The runs in a results folder or one record: a row per run, device, driver and case.

    Each unreadable file is named in a warning and left out.
    """
    # Imported here so that workers and `--help` do not pay for pandas.
    from clsyncbench.records.frame import load_frame

    return load_frame(path)
