"""The tidy table: a row per run, device, driver and case."""

import csv
from collections.abc import Iterable, Iterator
from typing import IO, Any

import msgspec
from msgspec import Struct

from clsyncbench.model.text import printable, spreadsheet
from clsyncbench.records.identity import DeviceRegistry, driver_version
from clsyncbench.records.schema import Run, is_noisy

TARGET_COLUMNS = (
    *("run", "started", "machine", "label", "mode", "complete", "noisy"),
    *("device", "device_kind", "driver", "driver_version", "package_version", "library_hash"),
)
CASE_COLUMNS = (
    *("case", "benchmark", "params", "method_version", "per", "guaranteed", "note", "outcome", "reason"),
    *("median_s", "ci_low_s", "ci_high_s", "p99_s", "max_s", "cpu_s", "processes", "details"),
)
COLUMNS = TARGET_COLUMNS + CASE_COLUMNS
Cells = tuple[Any, ...]
_Row: type[Struct] = msgspec.defstruct("Row", COLUMNS, gc=False)


def blocks(runs: Iterable[Run]) -> Iterator[tuple[Cells, list[Cells]]]:
    """For each device and driver of each run: the cells that its rows share, and the rest of each row."""
    registry = DeviceRegistry()
    for run in runs:
        for line, target in zip(registry.lines(run), run.targets, strict=True):
            shared = (
                *(
                    run.id,
                    run.started.isoformat(),
                    run.machine,
                    run.label,
                    run.mode,
                    run.complete,
                    is_noisy(run, target),
                ),
                *(line.device, target.device.kind, line.driver, driver_version(target.device)),
                *(target.package_version, target.library_hash),
            )
            yield (
                shared,
                [
                    (
                        *(
                            r.name,
                            r.benchmark,
                            r.params,
                            r.version,
                            r.per,
                            r.guaranteed,
                            r.note,
                            r.outcome.value,
                            r.reason,
                        ),
                        *(
                            r.median_s,
                            r.ci_low_s,
                            r.ci_high_s,
                            r.p99_s,
                            r.max_s,
                            r.cpu_s,
                            len(r.medians_s),
                            r.details,
                        ),
                    )
                    for r in target.results
                ],
            )


def write_json(runs: Iterable[Run], out: IO[bytes]) -> None:
    separator = b"["
    for shared, rests in blocks(runs):
        if rests:
            out.write(separator + msgspec.json.encode([_Row(*shared, *rest) for rest in rests])[1:-1])
            separator = b",\n"
    out.write(b"[]\n" if separator == b"[" else b"]\n")


class _Line:
    """Makes csv.writer return what it would write."""

    write = str


def write_csv(runs: Iterable[Run], out: IO[bytes]) -> None:
    """`params` and `details` are JSON. Text that a spreadsheet would run gets a leading apostrophe."""
    as_line = csv.writer(_Line).writerow
    declared = CASE_COLUMNS.index("median_s")

    def text_cells(cells: Cells) -> str:
        safe = (spreadsheet(printable(cell)) if isinstance(cell, str) else cell for cell in cells)
        return str(as_line(msgspec.json.encode(cell).decode() if isinstance(cell, dict) else cell for cell in safe))[
            :-2
        ]

    # Most of each row repeats from run to run, and quoting is what takes the time.
    known: dict[Cells, str] = {}
    out.write(as_line(COLUMNS).encode())
    for shared, rests in blocks(runs):
        start, lines = text_cells(shared), []
        for rest in rests:
            if (key := (rest[0], *rest[3:declared])) not in known:
                known[key] = text_cells(rest[:declared])
            numbers = msgspec.json.encode(rest[declared:-1]).decode()[1:-1].replace("null", "")
            details = printable(msgspec.json.encode(rest[-1]).decode()).replace('"', '""')
            lines.append(f'{start},{known[key]},{numbers},"{details}"\r\n')
        out.write("".join(lines).encode())
