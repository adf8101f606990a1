"""The tidy table as a DataFrame."""

import warnings
from os import PathLike
from pathlib import Path

import pandas as pd

from clsyncbench.records import rows, store


def load_frame(path: str | PathLike[str]) -> pd.DataFrame:
    if not Path(path).exists():
        raise FileNotFoundError(str(store.no_runs(Path(path))))
    unreadable: list[store.Unreadable] = []
    blocks = list(rows.blocks(store.read_runs(Path(path), unreadable.append)))
    for file in unreadable:
        warnings.warn(str(file), stacklevel=3)
    shared = pd.DataFrame([cells for cells, _ in blocks], columns=list(rows.TARGET_COLUMNS))
    shared["started"] = pd.to_datetime(shared["started"], utc=True, format="ISO8601")
    rests = pd.DataFrame([rest for _, rests in blocks for rest in rests], columns=list(rows.CASE_COLUMNS))
    repeated = shared.loc[shared.index.repeat([len(rests) for _, rests in blocks])].reset_index(drop=True)
    seconds = {column: float for column in rows.CASE_COLUMNS if column.endswith("_s")}
    return pd.concat([repeated, rests.astype(seconds)], axis=1)
