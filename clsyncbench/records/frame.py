"""The tidy table as a DataFrame."""

from collections.abc import Iterable

import pandas as pd

from clsyncbench.records import rows
from clsyncbench.records.schema import Run

NUMBERS = [*(column for column in rows.CASE_COLUMNS if column.endswith("_s")), "core_trip_ns", "growth_bytes", "value"]


def frame_of(runs: Iterable[Run]) -> pd.DataFrame:
    blocks = list(rows.blocks(runs))
    shared = pd.DataFrame([cells for cells, _ in blocks], columns=list(rows.TARGET_COLUMNS))
    shared["started"] = pd.to_datetime(shared["started"], utc=True, format="ISO8601")
    rests = pd.DataFrame([rest for _, rests in blocks for rest in rests], columns=list(rows.REST_COLUMNS))
    repeated = shared.loc[shared.index.repeat([len(rests) for _, rests in blocks])].reset_index(drop=True)
    return pd.concat([repeated, rests.astype(dict.fromkeys(NUMBERS, float))], axis=1)
