"""A device's results as tables, one for each benchmark."""

from collections import Counter
from collections.abc import Iterable, Sequence

from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.identity import target_title
from clsyncbench.records.schema import DriverError, Result, Run, Target, is_noisy
from clsyncbench.reports import units
from clsyncbench.reports.tables import Table
from clsyncbench.stats.distance import SAME_STATE_FACTOR

QUICK_CAUTION = "A --quick run: one process and no intervals. Do not quote its numbers."


def median_of(result: Result) -> str:
    assert result.median_s is not None
    return units.duration_within(result.median_s, result.ci_low_s, result.ci_high_s)


def interval_of(result: Result) -> str:
    assert result.median_s is not None
    return units.duration_span(result.median_s, result.ci_low_s, result.ci_high_s)


def p99_of(result: Result) -> str:
    if result.p99_s is None:
        return "too few rounds" if result.histogram else "no single rounds"
    return units.duration(result.p99_s)


def cpu_of(result: Result) -> str:
    return "not measured" if result.cpu_s is None else units.duration(result.cpu_s)


def why_not(result: Result) -> str:
    return f"{result.outcome}: {result.reason}"


def width_ratio(result: Result) -> str:
    details = result.details
    return units.ratio(details["ratio"], details.get("ratio_low"), details.get("ratio_high"))


def remarks(result: Result) -> str:
    assert result.median_s is not None
    details, said = result.details, []
    if result.per == "packet" and isinstance(size := result.params.get("bytes"), int):
        digits = units.digits_for(result.median_s, result.ci_low_s, result.ci_high_s)
        said.append(
            f"{units.rate(1 / result.median_s, 'packets', digits)}, {units.rate(size / result.median_s, 'B', digits)}"
        )
    if "in_place" in details and "in_sequence" in details:
        said.append(f"{units.share(details['in_place'])} in place, {units.share(details['in_sequence'])} in sequence")
    if "ratio" in details:
        said.append(f"64/32 = {width_ratio(result)}")
    for key, phrase in (
        ("registers", "{:.0f} registers"),
        ("private_bytes", "{:.0f} B private"),
        ("address_bits", "{:.0f}-bit pointers"),
        ("pause_ticks", "pause of {:.0f} ticks"),
        ("groups", "{:.0f} work-groups"),
        ("members", "{:.0f} work-items"),
        ("soak_stalls", "stalls: {:.0f}"),
        ("soak_rounds", "rounds: {:.0f}"),
        ("soak_drift", "drift: {:.3f}× from first to last quarter"),
    ):
        if details.get(key) or (key in details and key.startswith("soak")):
            said.append(phrase.format(details[key]))
    if "soak_longest_s" in details:
        said.append(
            f"longest: {units.duration(details['soak_longest_s'])} at {details.get('soak_longest_at_s', 0):.0f} s"
        )
    if "elapsed_s" in details:
        said.append(f"{units.duration(details['elapsed_s'])} elapsed")
    return "; ".join([*said, *filter(None, [result.note]), *([] if result.guaranteed else ["not guaranteed"])])


def _in_axis_order(results: Sequence[Result], axes: Sequence[str]) -> list[Result]:
    """Numbers rise, words keep their order, and a 64-bit row follows its 32-bit partner."""
    words = {word: place for place, word in enumerate(dict.fromkeys(v for r in results for v in r.params.values()))}

    def places(result: Result) -> list[int]:
        values = (result.params.get(axis, 0) for axis in sorted(axes, key=lambda axis: axis == "bits"))
        return [value if isinstance(value, int) else words[value] for value in values]

    return sorted(results, key=places)


def _table(results: Sequence[Result]) -> Table:
    first = results[0]
    title = f"{first.benchmark}, per {first.per}"
    if len({(result.outcome, result.reason) for result in results}) == 1 and first.outcome is not Outcome.OK:
        return Table(title, sentences=[why_not(first)])
    axes = list(dict.fromkeys(axis for result in results for axis in result.params))
    tails = any(result.histogram for result in results)
    rows = []
    for result in _in_axis_order(results, axes):
        cells = [str(result.params.get(axis, "")) for axis in axes]
        if result.median_s is None:
            rows.append([*cells, why_not(result)])
            continue
        cells += [median_of(result), interval_of(result)]
        if tails:
            cells += [
                p99_of(result),
                units.duration(result.max_s) if result.max_s else "no single rounds",
                cpu_of(result),
            ]
        rows.append([*cells, remarks(result)])
    return Table(title, [*axes, "median", "95% interval", *(["p99", "max", "host CPU"] * tails), ""], rows)


def result_tables(results: Iterable[Result]) -> list[Table]:
    by_benchmark: dict[str, list[Result]] = {}
    for result in results:
        by_benchmark.setdefault(result.benchmark, []).append(result)
    return [_table(group) for group in by_benchmark.values()]


def outcome_counts(results: Iterable[Result]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome]) or "no results"


def core_trip_range_ns(target: Target) -> tuple[float, float] | None:
    trips = sorted(trip for result in target.results for trip in result.core_trips_ns)
    return (trips[len(trips) // 20], trips[-1 - len(trips) // 20]) if trips else None


def cores_moved(target: Target) -> bool:
    near_ns, far_ns = core_trip_range_ns(target) or (0, 0)
    return far_ns > SAME_STATE_FACTOR * near_ns


def cautions(run: Run, target: Target) -> list[str]:
    moved = "The round trip between cores moved between {:.0f} and {:.0f} ns, and latencies with it: quote intervals."
    applying = {
        moved.format(*core_trip_range_ns(target) or (0, 0)): cores_moved(target),
        QUICK_CAUTION: run.mode == "quick",
        "The run was interrupted: cases are missing or have fewer processes.": not run.complete,
        f"Noisy: other work kept {target.other_load_cores:.1f} cores busy meanwhile.": is_noisy(run, target),
        "A simulator: its times say nothing about hardware.": target.device.kind == "simulator",
    }
    return [caution for caution, applies in applying.items() if applies]


def summary_of(run: Run, target: Target) -> str:
    return " ".join([f"{target_title(target)}: {outcome_counts(target.results)}.", *cautions(run, target)])


def problem_table(problems: Sequence[DriverError]) -> list[Table]:
    rows = [[problem.driver, "skipped" if problem.expected else "FAILED", problem.reason] for problem in problems]
    return [Table("Drivers that gave no device", ["", "", ""], rows)] if rows else []


def closing_tables(run: Run) -> list[Table]:
    tables = []
    for target in run.targets:
        tables += [Table(f"== {target_title(target)} =="), *result_tables(target.results)]
    summary = [summary_of(run, target) for target in run.targets]
    return [
        *tables,
        *problem_table(run.problems),
        Table(f"Run {run.id}, {run.duration_s:.0f} s", sentences=summary),
    ]
