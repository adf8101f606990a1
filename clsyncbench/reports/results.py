"""A device's results as tables, one for each benchmark."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from clsyncbench.model.declaration import Declaration, Metric, Tag
from clsyncbench.model.names import labelled
from clsyncbench.model.outcomes import Outcome
from clsyncbench.model.text import slug
from clsyncbench.records.identity import target_title
from clsyncbench.records.schema import Declarations, DriverError, Result, Run, Target, is_noisy
from clsyncbench.reports import units
from clsyncbench.reports.ordering import evidence
from clsyncbench.reports.tables import Table
from clsyncbench.stats.distance import is_steady
from clsyncbench.stats.intervals import median_interval
from clsyncbench.workflows.compare import ALTERNATED

QUICK_CAUTION = "A --quick run: one process and no intervals. Do not quote its numbers."
UNSTEADY_CORES = (
    "The distance between the host's cores changed during the run, as it does in virtual machines. "
    'That moves most times, so quote "cores apart" with each.'
)
MIN_GROWTH_SHOWN_BYTES = 64
SOAK_METRICS = {
    "soak_stalls": "stalls: {:.0f}",
    "soak_rounds": "samples: {:.0f}",
    "soak_watched_s": "time inside samples: {:.3g} s",
    "soak_drift": "drift: {:.3f}× from first to last quarter",
    "soak_longest_s": "longest: {:.3g} s",
    "soak_longest_at_s": "at {:.0f} s",
}


def median_of(result: Result) -> str:
    if result.median_s is None:
        return units.amount(result.value or 0, result.unit)
    return units.duration_within(result.median_s, result.ci_low_s, result.ci_high_s)


def interval_of(result: Result) -> str:
    if result.median_s is None:
        return (
            " to ".join(units.amount(end, result.unit) for end in median_interval(result.values) or ())
            or "too few processes"
        )
    return units.duration_span(result.median_s, result.ci_low_s, result.ci_high_s)


def p99_of(result: Result) -> str:
    if result.p99_s is not None:
        return units.duration(result.p99_s)
    if result.histogram:
        return "too few rounds"
    return "clock disturbs it" if result.max_s else "no single rounds"


def cpu_of(result: Result) -> str:
    return "not measured" if result.cpu_s is None else units.duration(result.cpu_s)


def baseline_ratio(result: Result) -> str:
    details = result.details
    return units.ratio(details["ratio"], details.get("ratio_low"), details.get("ratio_high"))


def _metric(name: str, value: float, metric: Metric | None) -> str:
    if name in SOAK_METRICS:
        return SOAK_METRICS[name].format(value)
    return f"{units.amount(value, metric.unit)} {metric.label}".strip() if metric else f"{name} = {value:.5g}"


def bytes_of(result: Result, declaration: Declaration) -> int | None:
    """What one operation moves, where the benchmark has an axis for it."""
    size = result.params.get(declaration.bytes_axis)
    return size if isinstance(size, int) else None


def remarks(result: Result, declaration: Declaration) -> str:
    if declaration.has(Tag.LITMUS, result.params):
        return evidence(result, declaration)
    said, metrics = [], declaration.metrics
    if result.median_s and (size := bytes_of(result, declaration)):
        digits = units.digits_for(result.median_s, result.ci_low_s, result.ci_high_s)
        each, moved = (
            units.rate(1 / result.median_s, f"{result.per}s", digits),
            units.rate(size / result.median_s, "B", digits),
        )
        said.append(f"{moved} each way" if declaration.has(Tag.PAYLOAD, result.params) else f"{each}, {moved}")
    if "ratio" in result.details:
        said.append(f"{baseline_ratio(result)} the time of {labelled(declaration.baseline) or 'its baseline'}")
    for name in dict.fromkeys([*metrics, *SOAK_METRICS, *sorted(result.details)]):
        value, metric = result.details.get(name), metrics.get(name)
        is_none_of = value == 0 and metric and metric.unit != "share"
        if value is not None and not is_none_of and name not in ("ratio", "ratio_low", "ratio_high"):
            said.append(_metric(name, value, metric))
    if result.growth_bytes and result.growth_bytes >= MIN_GROWTH_SHOWN_BYTES:
        said.append(f"memory grows by {result.growth_bytes:.0f} B a {result.per}")
    return "; ".join([*said, *filter(None, [result.note]), *([] if result.guaranteed else ["not guaranteed"])])


def _in_axis_order(results: Sequence[Result], axes: Sequence[str], declaration: Declaration) -> list[Result]:
    """Numbers rise, words keep their order, and the rows that share a baseline stand together."""
    words = {word: place for place, word in enumerate(dict.fromkeys(v for r in results for v in r.params.values()))}

    def places(result: Result) -> list[float]:
        values = (result.params.get(axis, 0) for axis in sorted(axes, key=lambda axis: axis in declaration.baseline))
        return [words[value] if isinstance(value, str) else value for value in values]

    return sorted(results, key=places)


def _table(results: Sequence[Result], declaration: Declaration, spans: Mapping[str, str]) -> Table:
    first = results[0]
    title = f"{first.benchmark}, per {first.per}"
    logs = list(
        {one.reason: (f"The whole log of {one.name}", one.reason) for one in results if "\n" in one.reason}.values()
    )
    if len({(result.outcome, result.reason) for result in results}) == 1 and first.outcome is not Outcome.OK:
        return Table(title, sentences=[first.cause], logs=logs, anchors=[slug(one.name) for one in results])
    axes = list(dict.fromkeys(axis for result in results for axis in result.params))
    columns: dict[str, Callable[[Result], str]] = {"median": median_of, "95% interval": interval_of}
    if declaration.has(Tag.LITMUS, first.params):
        columns = {"result": median_of}
    if any(result.max_s for result in results):
        columns["p99"] = p99_of
        columns["max"] = lambda result: units.duration(result.max_s) if result.max_s else "no single rounds"
        columns["host CPU"] = cpu_of
    if any(result.core_trip_ns for result in results):
        columns["cores apart"] = lambda result: f"{result.core_trip_ns} ns" if result.core_trip_ns else "any"
    if any(result.name in spans for result in results):
        columns["over runs"] = lambda result: spans.get(result.name, "one run")
    columns[""] = lambda result: remarks(result, declaration)
    results = _in_axis_order(results, axes, declaration)
    rows = [
        [str(result.params.get(axis, "")) for axis in axes]
        + ([cell(result) for cell in columns.values()] if result.outcome is Outcome.OK else [result.cause])
        for result in results
    ]
    return Table(
        title, [*axes, *columns], rows, logs=logs, naming=len(axes), anchors=[slug(one.name) for one in results]
    )


def by_benchmark(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.benchmark, []).append(result)
    return groups


def result_tables(
    results: Iterable[Result], declared: Declarations, spans: Mapping[str, str] | None = None
) -> list[Table]:
    return [_table(group, declared[name], spans or {}) for name, group in by_benchmark(results).items()]


def glossary_of(declaration: Declaration, results: Sequence[Result]) -> list[tuple[str, str]]:
    """What its axes mean, and those of their values that these results have."""
    met = {f"{axis}={value}" for result in results for axis, value in result.params.items()}
    return [(key, text) for key, text in declaration.glossary.items() if "=" not in key or key in met]


def outcome_counts(results: Iterable[Result]) -> str:
    counts = Counter("known fault" if result.known_fault else result.outcome for result in results)
    return ", ".join(f"{counts[kind]} {kind}" for kind in (*Outcome, "known fault") if counts[kind]) or "no results"


def core_trip_range_ns(target: Target) -> tuple[float, float] | None:
    trips = sorted(trip for result in target.results for trip in result.core_trips_ns)
    return (trips[len(trips) // 20], trips[-1 - len(trips) // 20]) if trips else None


def cores_moved(target: Target) -> bool:
    return not is_steady(*core_trip_range_ns(target) or (0, 0))


def cautions(run: Run, target: Target, briefly: bool = False) -> list[str]:
    """Those that are said `briefly` have no figures, and so are alike for the drivers of one run."""
    moved = (
        "The host's cores were from {:.0f} to {:.0f} ns apart, by a round trip between them, which moves most times. "
        "Each figure is from one distance: quote it too."
    )
    applying = {
        UNSTEADY_CORES if briefly else moved.format(*core_trip_range_ns(target) or (0, 0)): cores_moved(target),
        ALTERNATED: target.pairing == "alternated",
        "In this older record, p99, the maximum and CPU time are from all those distances.": (
            cores_moved(target) and not any(result.core_trip_ns or result.p99s_s for result in target.results)
        ),
        QUICK_CAUTION: run.mode == "quick",
        "The run was interrupted: cases are missing or have fewer processes.": not run.complete,
        f"Noisy: other work kept {target.other_load_cores:.1f} cores busy meanwhile.": is_noisy(run, target),
        "A simulator: its times say nothing about hardware.": target.device.kind == "simulator",
    }
    return [caution for caution, applies in applying.items() if applies]


def summary_of(run: Run, target: Target) -> str:
    return " ".join([f"{target_title(target)}: {outcome_counts(target.results)}.", *cautions(run, target)])


def problem_table(problems: Sequence[DriverError]) -> list[Table]:
    rows = [[problem.driver, "no fault" if problem.expected else "FAILED", problem.reason] for problem in problems]
    logs = [problem.build_log for problem in problems if problem.build_log]
    return [Table("Trouble with drivers", ["", "", ""], rows, commands=logs)] if rows else []


def closing_tables(run: Run) -> list[Table]:
    tables = []
    for target in run.targets:
        tables += [Table(f"== {target_title(target)} =="), *result_tables(target.results, run.declared)]
    summary = [summary_of(run, target) for target in run.targets]
    return [
        *tables,
        *problem_table(run.problems),
        Table(f"Run {run.id}, {run.duration_s:.0f} s", sentences=summary),
    ]
