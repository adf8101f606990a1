"""The tidy table: a row per run, device, driver and case."""

import csv
import functools
import io
import operator
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
from msgspec import Struct

from clsyncbench.model.text import printable, spreadsheet
from clsyncbench.records.identity import driver_version
from clsyncbench.records.registry import DeviceRegistry
from clsyncbench.records.schema import Run, is_noisy

TARGET_COLUMNS = (
    *("run", "started", "machine", "label", "mode", "complete", "noisy"),
    *("device", "device_kind", "driver", "driver_version", "package_version", "library_hash"),
)
# Programs may count on the places of columns, so new ones go last.
CASE_COLUMNS = (
    *("case", "benchmark", "params", "method_version", "per", "guaranteed", "note", "outcome", "reason"),
    *("median_s", "ci_low_s", "ci_high_s", "p99_s", "max_s", "cpu_s", "processes", "details"),
    *("core_trip_ns", "growth_bytes", "value", "unit", "source", "known_fault"),
)
REST_COLUMNS = (*CASE_COLUMNS, "commit")
COLUMNS = TARGET_COLUMNS + REST_COLUMNS
_ATTRIBUTES = {"case": "name", "method_version": "version", "outcome": "outcome.value", "value": "figure"}
_case_cells = operator.attrgetter(*(_ATTRIBUTES.get(column, column) for column in CASE_COLUMNS))
Cells = tuple[Any, ...]
_Row: type[Struct] = msgspec.defstruct("Row", COLUMNS, gc=False)


def blocks(runs: Iterable[Run]) -> Iterator[tuple[Cells, list[Cells]]]:
    """For each device and driver of each run: the cells that its rows share, and the rest of each row."""
    registry = DeviceRegistry()
    for run in runs:
        of_run = run.id, run.started.isoformat(), run.machine, run.label, run.mode, run.complete
        for key, target in zip(registry.keys(run), run.targets, strict=True):
            of_driver = key.driver, driver_version(target.device), target.package_version, target.library_hash
            shared = (*of_run, is_noisy(run, target), key.device, target.device.kind, *of_driver)
            yield shared, [(*cells, target.commit) for cells in map(_case_cells, target.results)]


def write_json(runs: Iterable[Run], out: IO[bytes]) -> None:
    separator = b"["
    for shared, rests in blocks(runs):
        if rests:
            out.write(separator + msgspec.json.encode([_Row(*shared, *rest) for rest in rests])[1:-1])
            separator = b",\n"
    out.write(b"[]\n" if separator == b"[" else b"]\n")


@functools.lru_cache(4096)  # Most text repeats from run to run.
def _text_cell(text: str) -> str:
    return spreadsheet(printable(text))


def _csv_cells(cells: Cells) -> list[Any]:
    return [
        _text_cell(cell)
        if (kind := type(cell)) is str
        else _text_cell(msgspec.json.encode(cell).decode())
        if kind is dict
        else cell
        for cell in cells
    ]


def write_csv(runs: Iterable[Run], out: IO[bytes]) -> None:
    """`params` and `details` are JSON. Text that a spreadsheet would run gets a leading apostrophe."""
    text = io.TextIOWrapper(out, encoding="utf-8", newline="")
    try:
        writer = csv.writer(text)
        writer.writerow(COLUMNS)
        for shared, rests in blocks(runs):
            start = _csv_cells(shared)
            writer.writerows(start + _csv_cells(rest) for rest in rests)
    finally:
        text.detach()
