"""A device's charts. They draw the very figures that its tables hold."""

from collections import Counter
from collections.abc import Sequence

from clsyncbench.model.declaration import Tag
from clsyncbench.model.names import labelled
from clsyncbench.records.schema import Declarations, Result
from clsyncbench.reports import units
from clsyncbench.reports.charts import Axis, Chart, Point, Series, by_name
from clsyncbench.reports.results import baseline_ratio, bytes_of, median_of, p99_of
from clsyncbench.reports.signals import choose, payloads_by_size, working_methods
from clsyncbench.stats import histogram
from clsyncbench.stats.distance import is_same_distance

NOTHING = "There is nothing to draw: none of its cases was measured and ended ok."
# A --full run has a hundred ways to signal, most of them near twins.
MAX_ROWS_OF_A_BENCHMARK = 9
# As many as there are colours.
MAX_CURVES = 7
# It ties up a compute unit and a host core.
WORTH_A_RESIDENT_KERNEL = 1.1
ROUND_TRIP = Axis("time for a round trip", "seconds")


def short_name(result: Result, declared: Declarations, without: Sequence[str] = ()) -> str:
    """Without its family, and without the axes that have their usual value."""
    usual = declared[result.benchmark].defaults
    telling = {axis: value for axis, value in result.params.items() if usual.get(axis) != value and axis not in without}
    values = [
        value if isinstance(value, str) and value not in ("yes", "no") else labelled({axis: value})
        for axis, value in telling.items()
    ]
    return f"{result.benchmark.partition('.')[2]}{': ' * bool(values)}{', '.join(values)}"


def _recommended(results: Sequence[Result], declared: Declarations) -> list[Result]:
    choice = choose(results, declared)
    return [one for one in (choice.fastest, choice.steadiest, choice.guaranteed) if one] if choice else []


def _signals(results: Sequence[Result], declared: Declarations) -> Chart:
    chart = Chart("signals", "Ways to signal", NOTHING, ROUND_TRIP)
    if not (methods := working_methods(results, declared)):
        return chart
    floor_tags = [Tag.FLOOR] if any(one.core_trips_ns for one in results) else [Tag.FLOOR, Tag.GPU_FLOOR]
    floors = [one for one in results if one.median_s and any(declared.has(one, tag) for tag in floor_tags)]
    taken, shown, named = Counter[str](), list(floors), _recommended(results, declared)
    for result in methods:
        taken[result.benchmark] += 1
        if taken[result.benchmark] <= MAX_ROWS_OF_A_BENCHMARK or result in named:
            shown.append(result)
    shown.sort(key=lambda result: result.median_s or 0)
    nearest_ns = min((one.core_trip_ns for one in shown if one.core_trip_ns), default=0)
    points = []
    for row, result in enumerate(shown):
        is_far = result.core_trip_ns and not is_same_distance(result.core_trip_ns, nearest_ns)
        chart.rows.append(short_name(result, declared) + (f" (cores {result.core_trip_ns} ns apart)" if is_far else ""))
        kind = "for reference" if result in floors else "guaranteed" if result.guaranteed else "not guaranteed"
        points.append((kind, Point(result.median_s or 0, row, result.ci_low_s, result.ci_high_s, median_of(result))))
    tails = [("p99", Point(one.p99_s, row, text=p99_of(one))) for row, one in enumerate(shown) if one.p99_s]
    chart.series, (first, last) = by_name(points + tails), (methods[0], methods[-1])
    chart.result = (
        f"A round trip takes from {median_of(first)} ({short_name(first, declared)}) "
        f"to {median_of(last)} ({short_name(last, declared)})."
    )
    chart.caption = "A mark is the median, and a bar its 95% interval. A reference leaves part of the job out."
    return chart


def _tails(results: Sequence[Result], declared: Declarations) -> Chart:
    chart = Chart(
        "tails", "Rare slow rounds", NOTHING, ROUND_TRIP, y=Axis("share of rounds at least this slow", "share")
    )
    methods = [result for result in working_methods(results, declared) if sum(result.histogram[1:]) > 0]
    fastest_of_each = {result.benchmark: result for result in reversed(methods)}
    wanted = [*_recommended(results, declared), *(one for one in methods if declared.has(one, Tag.COMMON))]
    chosen = {one.name: one for one in (*wanted, *fastest_of_each.values()) if one in methods}
    for result in (shown := list(chosen.values())[:MAX_CURVES]):
        edges_s, counts = histogram.expand(result.histogram)
        shares = counts[::-1].cumsum()[::-1] / counts.sum()
        points = [Point(float(f"{x:.3g}"), float(f"{y:.3g}")) for x, y in zip(edges_s, shares, strict=False) if y]
        chart.series.append(Series(short_name(result, declared), points))
    if shown:
        worst = max(shown, key=lambda one: one.max_s or 0)
        chart.result = (
            f"The slowest single round here took {units.duration(worst.max_s or 0)}, "
            f"by {short_name(worst, declared)}, whose median is {median_of(worst)}."
        )
        chart.caption = "A line that reaches far to the right has rare long stalls."
    return chart


def _where_residency_pays(by_size: dict[int, list[Result]], declared: Declarations) -> str:
    gains = {}
    for size, some in by_size.items():
        resident, copied = (
            min((one.median_s or 0 for one in some if declared.has(one, Tag.RESIDENT) == kind), default=0)
            for kind in (True, False)
        )
        trips_ns = [one.core_trip_ns for one in some if one.core_trip_ns]
        if resident and copied and is_same_distance(min(trips_ns, default=0), max(trips_ns, default=0)):
            gains[size] = copied / resident
    if not gains:
        least = min(next(iter(by_size.values())), key=lambda one: one.median_s or 0)
        return f"{min(by_size):,} bytes take {median_of(least)} at best. No size has both methods to compare."
    each = ", ".join(f"{units.ratio(gain)} at {size:,} bytes" for size, gain in gains.items())
    losing = [size for size, gain in gains.items() if gain < WORTH_A_RESIDENT_KERNEL]
    verdict = f"stops paying at {losing[0]:,} bytes" if losing else "pays at each of these sizes"
    return f"A resident kernel {verdict}. Copies and a launch take this many times as long: {each}."


def _payloads(results: Sequence[Result], declared: Declarations) -> Chart:
    chart = Chart("payloads", "Data there and back", NOTHING, Axis("data", "bytes"), y=ROUND_TRIP)
    if by_size := payloads_by_size(results, declared):
        chart.series = by_name(
            (
                short_name(one, declared, [declared[one.benchmark].bytes_axis]),
                Point(size, one.median_s or 0, one.ci_low_s, one.ci_high_s, median_of(one)),
            )
            for size, some in by_size.items()
            for one in some
        )[:MAX_CURVES]
        chart.result, chart.caption = _where_residency_pays(by_size, declared), "Bars are 95% intervals."
    return chart


def _throughput(results: Sequence[Result], declared: Declarations) -> Chart:
    chart = Chart("throughput", "Throughput", NOTHING, Axis("packet size", "bytes"), y=Axis("throughput", "bytes/s"))
    points = []
    for result in results:
        declaration = declared[result.benchmark]
        if (
            result.median_s
            and (size := bytes_of(result, declaration) or 0) > 0
            and not declared.has(result, Tag.PAYLOAD)
        ):
            low, high = (time_s and size / time_s for time_s in (result.ci_high_s, result.ci_low_s))
            point = Point(size, size / result.median_s, low, high, units.rate(size / result.median_s, "B"))
            points.append((short_name(result, declared, [declaration.bytes_axis]), point))
    curves = by_name(sorted(points, key=lambda named: named[1].x))
    # The shorter a name, the fewer of its axes are unusual.
    swept = sorted((one for one in curves if len(one.points) > 1), key=lambda one: one.name.count(","))
    if shown := (swept or curves)[:MAX_CURVES]:
        least = min(point.x for one in shown for point in one.points)
        slowest, *_, fastest = sorted(
            [(point.y, one.name) for one in shown for point in one.points if point.x == least] * 2
        )
        chart.series, chart.caption = shown, "Bars are 95% intervals. Only native and ordered are OpenCL's pipes."
        chart.result = (
            f"At {least:g} bytes, throughput is from {units.rate(slowest[0], 'B')} ({slowest[1]}) "
            f"to {units.rate(fastest[0], 'B')} ({fastest[1]})."
        )
    return chart


def _widths(results: Sequence[Result], declared: Declarations) -> Chart:
    chart = Chart("widths", "The cost of 64-bit indices", NOTHING, Axis("time with 64 bits over time with 32", "ratio"))
    shown = [result for result in results if "ratio" in result.details and declared[result.benchmark].kib_axis]
    shown.sort(key=lambda result: -result.details["ratio"])
    chart.rows = [short_name(result, declared, list(declared[result.benchmark].baseline)) for result in shown]
    chart.series = by_name(
        (
            one.benchmark,
            Point(
                one.details["ratio"],
                row,
                one.details.get("ratio_low"),
                one.details.get("ratio_high"),
                baseline_ratio(one),
            ),
        )
        for row, one in enumerate(shown)
    )
    if shown:
        most, least = (units.ratio(one.details["ratio"]) for one in (shown[0], shown[-1]))
        chart.result = (
            f"64-bit indices take from {least} to {most} the time of 32-bit ones. The worst is {chart.rows[0]}."
        )
        chart.caption = "Bars are 95% intervals."
    return chart


def device_charts(results: Sequence[Result], declared: Declarations) -> list[Chart]:
    return [draw(results, declared) for draw in (_signals, _tails, _payloads, _throughput, _widths)]
