"""A device's plots, as SVG. CaseHistory differ in marker or dash as well as in colour."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullLocator

from clsyncbench.model.declaration import Tag
from clsyncbench.model.names import labelled
from clsyncbench.model.text import one_line
from clsyncbench.records.schema import Declarations, Result
from clsyncbench.reports import units
from clsyncbench.reports.results import bytes_of
from clsyncbench.reports.signals import at_one_distance, working_methods
from clsyncbench.stats import histogram

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS, DASHES = "os^Dv<>P", ("-", "--", "-.", ":")
WIDTH_IN = 8.6
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "clsyncbench",
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e3e3e3",
    "axes.axisbelow": True,
    "legend.frameon": False,
}
# A --full run has a hundred ways to signal, most of them near twins.
MAX_RUNGS_OF_A_BENCHMARK = 16


@dataclass(frozen=True)
class Plot:
    """`svg` is empty if there is nothing to draw, and the caption then says why."""

    name: str
    title: str
    caption: str
    svg: bytes = b""


def _short_name(result: Result, declared: Declarations, without: Sequence[str] = ()) -> str:
    usual = declared[result.benchmark].defaults
    telling = {axis: value for axis, value in result.params.items() if usual.get(axis) != value and axis not in without}
    values = [
        value if isinstance(value, str) and value not in ("yes", "no") else labelled({axis: value})
        for axis, value in telling.items()
    ]
    return one_line(f"{result.benchmark.partition('.')[2]}{': ' * bool(values)}{', '.join(values)}")[:60]


def _axes(height_in: float, left_in: float, right_in: float, top_in: float = 0.15) -> Axes:
    """Fixed margins: laying a figure out costs as much as drawing it."""
    figure = Figure(figsize=(WIDTH_IN, height_in))
    figure.subplots_adjust(left_in / WIDTH_IN, 0.55 / height_in, 1 - right_in / WIDTH_IN, 1 - top_in / height_in)
    return figure.add_subplot()


def _label_log(axis: Axis, label: Callable[[float], str], ticks: Sequence[float] = ()) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(FixedLocator(ticks) if ticks else LogLocator(subs=(1,) if high > 60 * low else (1, 2, 5)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))


def _svg(axes: Axes) -> bytes:
    out = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def _style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def _legend_beside(axes: Axes) -> None:
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=8.5, handlelength=3)


def _ladder(results: Sequence[Result], declared: Declarations) -> bytes:
    def is_floor(result: Result) -> bool:
        return declared.has(result, Tag.FLOOR) or (
            declared.has(result, Tag.GPU_FLOOR) and not any(r.core_trips_ns for r in results)
        )

    taken, chosen_results = Counter[str](), []
    for result in results:
        if result.median_s and (declared.has(result, Tag.SIGNAL) or is_floor(result)):
            taken[result.benchmark] += 1
            chosen_results += [result] if taken[result.benchmark] <= MAX_RUNGS_OF_A_BENCHMARK else []
    rungs = sorted(at_one_distance(chosen_results), key=lambda result: result.median_s or 0)
    if len(floors := list(filter(is_floor, rungs))) == len(rungs):
        return b""
    labels = [_short_name(result, declared) for result in rungs]
    axes = _axes(1.0 + 0.22 * len(rungs), 0.3 + 0.078 * max(map(len, labels)), 0.25, top_in=0.45)
    places = np.arange(len(rungs))
    medians, lows, highs, p99s = np.array([(r.median_s, r.ci_low_s, r.ci_high_s, r.p99_s) for r in rungs], float).T
    axes.hlines(places, lows, highs, color="#555555", linewidth=1.5, label="95% interval")
    kinds = np.array([2 if result in floors else int(not result.guaranteed) for result in rungs])
    for kind, label in enumerate(("median, guaranteed", "median, not guaranteed", "floor")):
        if (chosen := kinds == kind).any():
            axes.plot(medians[chosen], places[chosen], MARKERS[kind], color=COLOURS[kind], label=label)
    axes.plot(p99s, places, "|", color="black", markersize=9, label="p99")
    axes.set(xscale="log", xlabel="round trip", ylim=(len(rungs) - 0.4, -0.6))
    axes.set_yticks(places, labels)
    _label_log(axes.xaxis, lambda seconds: units.duration(seconds, 1))
    assert axes.figure is not None
    axes.figure.legend(loc="upper right", ncols=5, fontsize=8.5)
    return _svg(axes)


def _tails(results: Sequence[Result], declared: Declarations) -> bytes:
    methods = [
        result
        for result in working_methods(results, declared)
        if len(result.histogram) > 1 and sum(result.histogram[1:]) > 0
    ]
    fastest_of_each = {result.benchmark: result for result in reversed(methods)}
    chosen = [r for r in methods if r is fastest_of_each[r.benchmark] or declared.has(r, Tag.COMMON)]
    if not chosen:
        return b""
    axes = _axes(3.6, 0.95, 3.1)
    for index, result in enumerate(chosen):
        edges_s, counts = histogram.expand(result.histogram)
        axes.plot(
            edges_s[:-1],
            counts[::-1].cumsum()[::-1] / counts.sum(),
            label=_short_name(result, declared),
            **_style(index),
        )
    axes.set(xscale="log", yscale="log", xlabel="round trip", ylabel="share of rounds at least this slow")
    _label_log(axes.xaxis, lambda seconds: units.duration(seconds, 1))
    _label_log(axes.yaxis, lambda share: f"{100 * share:.3g}%")
    _legend_beside(axes)
    return _svg(axes)


def _curves(points: pd.DataFrame, x_label: str, y_label: str) -> Axes:
    axes = _axes(3.6, 0.95, 3.1)
    for index, (label, curve) in enumerate(points.sort_values("x", kind="stable").groupby("curve", sort=False)):
        y, low, high = curve[["y", "low", "high"]].to_numpy(float).T
        spread = np.nan_to_num([y - low, high - y]).clip(0)
        axes.errorbar(curve["x"], y, spread, marker=MARKERS[index % len(MARKERS)], label=str(label), **_style(index))
    axes.set(xscale="log", xlabel=x_label, ylabel=y_label)
    _legend_beside(axes)
    return axes


def _points(rows: list[tuple[str, float | str, float, float | None, float | None]]) -> pd.DataFrame:
    return pd.DataFrame(
        [row for row in rows if isinstance(row[1], int) and row[1] > 0],
        columns=["curve", "x", "y", "low", "high"],
    )


def _pipes(results: Sequence[Result], declared: Declarations) -> bytes:
    points = _points(
        [
            (
                _short_name(r, declared, [declared[r.benchmark].bytes_axis]),
                size,
                size / r.median_s,
                r.ci_high_s and size / r.ci_high_s,
                r.ci_low_s and size / r.ci_low_s,
            )
            for r in results
            if r.median_s and (size := bytes_of(r, declared[r.benchmark]))
        ]
    )
    if points.empty:
        return b""
    swept = points[points.groupby("curve")["x"].transform("size") > 1]
    axes = _curves(points if swept.empty else swept, "packet size", "throughput")
    axes.set_yscale("log")
    _label_log(axes.xaxis, lambda size: f"{size:.0f} B", sorted(set(points["x"])))
    _label_log(axes.yaxis, lambda rate: units.rate(rate, "B", 1))
    return _svg(axes)


def _widths(results: Sequence[Result], declared: Declarations) -> bytes:
    points = _points(
        [
            (
                _short_name(r, declared, [*declared[r.benchmark].baseline, axis]),
                r.params.get(axis, 0),
                r.details["ratio"],
                r.details.get("ratio_low"),
                r.details.get("ratio_high"),
            )
            for r in results
            if "ratio" in r.details and (axis := declared[r.benchmark].kib_axis)
        ]
    )
    if points.empty:
        return b""
    axes = _curves(points, "working set with 32-bit entries", "time with 64 bits / time with 32")
    axes.axhline(1, color="#555555", linewidth=0.8)
    _label_log(
        axes.xaxis,
        lambda kib: f"{kib:.0f} KiB" if kib < 1024 else f"{kib / 1024:.0f} MiB",
        sorted(set(points["x"])),
    )
    return _svg(axes)


PLOTS = (
    (
        "ladder",
        "Every way to signal",
        "A whole round trip by each method, on a log scale. Where the distance between the "
        "host's cores moved, the medians here are from the processes that met one distance.",
        _ladder,
    ),
    (
        "tails",
        "Tails",
        "Single rounds from all processes. A line that reaches far to the right has rare long stalls.",
        _tails,
    ),
    (
        "pipes",
        "Throughput against packet size",
        "Only native and ordered are OpenCL pipes. Bars are 95% intervals.",
        _pipes,
    ),
    (
        "widths",
        "The cost of 64-bit addressing",
        "Above 1, 64-bit indices are slower. Bars are 95% intervals.",
        _widths,
    ),
)


def device_plots(results: Sequence[Result], declared: Declarations) -> Iterator[Plot]:
    with mpl.rc_context(STYLE):
        for name, title, caption, draw in PLOTS:
            svg = draw(results, declared)
            yield Plot(name, title, caption if svg else "No plot: none of its cases was measured and ended ok.", svg)
