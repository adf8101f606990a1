"""A device's plots, as SVG. CaseHistory differ in marker or dash as well as in colour."""

import io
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

from clsyncbench import catalogue
from clsyncbench.model.names import CONTROL, labelled
from clsyncbench.model.text import one_line
from clsyncbench.records.schema import Result
from clsyncbench.reports import units
from clsyncbench.reports.signals import in_one_host_state, working_methods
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
USUAL = {
    "order": "relaxed",
    "lines": 1,
    "polling": "plain",
    "bits": 32,
    "group": 256,
    "batch": 1,
    "lanes": "scattered",
}


@dataclass(frozen=True)
class Plot:
    """`svg` is empty if there is nothing to draw, and the caption then says why."""

    name: str
    title: str
    caption: str
    svg: bytes = b""


def _short_name(result: Result, without: Sequence[str] = ()) -> str:
    telling = {axis: value for axis, value in result.params.items() if USUAL.get(axis) != value and axis not in without}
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


def _ladder(results: Sequence[Result]) -> bytes:
    wide = {name for name, case in catalogue.by_name().items() if case.wide}
    results = in_one_host_state([result for result in results if result.name not in wide] or results)
    if not (methods := working_methods(results)):
        return b""
    # A floor is a rung too, but a CPU device's read of its own cache is no floor.
    floors = [
        r
        for r in results
        if r.median_s and (r.name == CONTROL or (r.benchmark == "pingpong.device_read" and not r.core_trips_ns))
    ]
    rungs = sorted([*methods, *floors], key=lambda result: result.median_s or 0)
    labels = [_short_name(result) for result in rungs]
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


def _tails(results: Sequence[Result]) -> bytes:
    methods = [
        result for result in working_methods(results) if len(result.histogram) > 1 and sum(result.histogram[1:]) > 0
    ]
    fastest_of_each = {result.benchmark: result for result in reversed(methods)}
    chosen = [r for r in methods if r is fastest_of_each[r.benchmark] or r.params.get("wait") in ("finish", "callback")]
    if not chosen:
        return b""
    axes = _axes(3.6, 0.95, 3.1)
    for index, result in enumerate(chosen):
        edges_s, counts = histogram.expand(result.histogram)
        axes.plot(
            edges_s[:-1],
            counts[::-1].cumsum()[::-1] / counts.sum(),
            label=_short_name(result),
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


def _points(rows: list[tuple[str, int | str, float, float | None, float | None]]) -> pd.DataFrame:
    return pd.DataFrame(
        [row for row in rows if isinstance(row[1], int) and row[1] > 0],
        columns=["curve", "x", "y", "low", "high"],
    )


def _pipes(results: Sequence[Result]) -> bytes:
    points = _points(
        [
            (
                _short_name(r, ["bytes"]),
                size,
                size / r.median_s,
                r.ci_high_s and size / r.ci_high_s,
                r.ci_low_s and size / r.ci_low_s,
            )
            for r in results
            if r.per == "packet"
            and r.median_s
            and isinstance(size := r.params.get("bytes"), int)
            and r.params.get("group", 256) == 256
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


def _widths(results: Sequence[Result]) -> bytes:
    points = _points(
        [
            (
                _short_name(r, ["bits", "kib"]),
                r.params.get("kib", 0),
                r.details["ratio"],
                r.details.get("ratio_low"),
                r.details.get("ratio_high"),
            )
            for r in results
            if "ratio" in r.details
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
        "A whole round trip by each method of the default suite, on a log scale. Where the distance between the "
        "host's cores moved, the medians here are from the processes that met them nearest.",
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


def device_plots(results: Sequence[Result]) -> Iterator[Plot]:
    with mpl.rc_context(STYLE):
        for name, title, caption, draw in PLOTS:
            svg = draw(results)
            yield Plot(name, title, caption if svg else "No plot: none of its cases was measured and ended ok.", svg)
