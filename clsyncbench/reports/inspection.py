"""The folder that `inspect` writes."""

import csv
import io
import itertools
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import msgspec
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MultipleLocator, NullFormatter

from clsyncbench.model.text import one_line, slug
from clsyncbench.records.identity import target_title
from clsyncbench.records.schema import Result
from clsyncbench.reports import units
from clsyncbench.reports.device import setting_table
from clsyncbench.reports.results import cautions, problem_table, result_tables
from clsyncbench.reports.tables import Table, as_markdown
from clsyncbench.workflows.inspection import Evidence, Inspection

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
STYLE: Any = {"text.parse_math": False, "axes.grid": True, "grid.color": "#e3e3e3", "legend.frameon": False}
CONTENTS = {
    "record.json": "The run's record",
    "samples.png": "Every sample in time order",
    "samples.csv": "The same as numbers",
    "kernels": "Each program as it was built: source (.cl), options, build log, and the driver's binary (.bin)",
    "driver-output.txt": "All that the driver printed",
    "stacks.txt": "Where it crashed or hung, in a further process",
    "build.log": "The output of the driver's build",
}


def _samples_csv(side: Evidence) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["process", "slice", "core_trip_ns", "value"])
    for number, measurement in side.measurements.items():
        for place, part in enumerate(measurement.slices):
            trip_ns = part.core_trip_s and round(part.core_trip_s * 1e9)
            writer.writerows([number, place, trip_ns, f"{value:.5g}"] for value in part.samples)
    return text.getvalue().encode()


def _draw(every: Axes, medians: Axes, side: Evidence, colour: str) -> None:
    assert side.target is not None
    places, slices = [], []
    for number, measurement in side.measurements.items():
        for place, part in enumerate(measurement.slices):
            within = (place + np.arange(len(part.samples)) / len(part.samples)) / len(measurement.slices)
            places.append(number + 0.55 + 0.9 * within)
            slices.append(part)
    samples = np.concatenate([part.samples for part in slices])
    every.plot(np.concatenate(places), samples, ".", color=colour, markersize=2 if len(samples) > 2000 else 6)
    middles, label = [np.mean(some) for some in places], one_line(target_title(side.target))
    medians.plot(middles, [part.median for part in slices], "o", color=colour, markersize=4, label=label)


def _plot(sides: Sequence[Evidence], result: Result) -> bytes:
    """Drivers that took turns are drawn over each other, slice by slice."""
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(11, 7), layout="constrained")
        every, medians = figure.subplots(2, sharex=True)
        for side, colour in zip(sides, itertools.cycle(COLOURS)):
            _draw(every, medians, side, colour)
        every.set(title=one_line(f"{result.name}, per {result.per}"), yscale="log", ylabel="every sample")
        medians.set(xlabel="process, and within it time", ylabel="the median of each slice")
        medians.xaxis.set_major_locator(MultipleLocator(1))
        every.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        every.yaxis.set_minor_formatter(NullFormatter())
        for axes in (every, medians):
            axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: units.amount(value, result.unit)))
        figure.legend(loc="outside lower center")
        figure.savefig(picture := io.BytesIO(), format="png", dpi=110)
    return picture.getvalue()


def outcome_tables(inspection: Inspection) -> list[Table]:
    run, tables = inspection.run, []
    for target in run.targets:
        heading = Table(f"== {target_title(target)} ==", sentences=cautions(run, target))
        tables += [heading, *result_tables(target.results, run.declared)]
    return [*tables, *problem_table(run.problems)]


def files_of(inspection: Inspection) -> dict[str, bytes]:
    """With several drivers or devices, each has a folder."""
    run, sides = inspection.run, inspection.sides
    files = {"record.json": msgspec.json.encode(run) + b"\n", "command.txt": f"{inspection.command}\n".encode()}
    for side in sides:
        own = side.files | ({"samples.csv": _samples_csv(side)} if side.measurements else {})
        folder = f"{slug(side.target.driver if side.target else side.name)}/" if len(sides) > 1 else ""
        folder = f"{slug(side.name)}/" if any(name.startswith(folder) for name in files) and folder else folder
        files |= {folder + name: content for name, content in own.items()}
    if measured := [side for side in sides if side.measurements]:
        files["samples.png"] = _plot(measured, run.targets[0].results[0])
    present = {part for name in files for part in name.split("/")}
    tables = [
        Table(inspection.case, sentences=[run.benchmarks[0].description], commands=[inspection.command]),
        *outcome_tables(inspection),
        *(setting_table(f"The setting of {target_title(target)}", run, target) for target in run.targets),
        Table("Files", ["file", "holds"], [[name, holds] for name, holds in CONTENTS.items() if name in present]),
    ]
    return files | {"README.md": as_markdown(tables).encode()}
