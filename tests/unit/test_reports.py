"""What the terminal and the mail say first, and what the tables beside the figures explain."""

import dataclasses
import json

import pytest
from msgspec.structs import replace

from clsyncbench.model.outcomes import Outcome, SetupError
from clsyncbench.records import store
from clsyncbench.reports.archive import read_archive
from clsyncbench.reports.device import device_reports, twin_tables
from clsyncbench.reports.findings import answer_table
from clsyncbench.reports.front import headline_rows
from clsyncbench.reports.headlines import headlines_of
from clsyncbench.reports.plots import device_charts, short_name
from clsyncbench.reports.selection import Selection
from clsyncbench.reports.signals import choose
from clsyncbench.reports.site import BATCH_SIZE, site_files
from clsyncbench.reports.summary import summary_text
from clsyncbench.reports.surprises import surprises
from clsyncbench.reports.tables import as_markdown
from clsyncbench.reports.verdicts import as_findings, headline
from clsyncbench.verdicts.comparison import judge_pair
from tests.conftest import CASES, CATALOGUE, CONTROL, FINISH, FROZEN
from tests.unit.nights import judged, nights, together
from tools import synthetic

REAL = FROZEN / "format1"


@pytest.fixture(scope="module")
def snapshots():
    return read_archive(Selection(REAL), pytest.fail).current


@pytest.mark.parametrize("width", [60, 80, 200])
@pytest.mark.parametrize("drivers", [1, 2, 7])
def test_a_summary_fits_the_terminal_and_keeps_the_failures_however_much_there_is_to_say(width, drivers):
    results = [
        synthetic.result(case, [1e-6] * 10) if place % 2 else synthetic.no_number(case, Outcome.WRONG, f"{place} " * 99)
        for place, case in enumerate(CATALOGUE.select())
    ]
    run = synthetic.run(0, *(synthetic.target(results, driver=f"driver {n}") for n in range(drivers)))
    lines = summary_text(run, width).splitlines()
    assert len(lines) <= 47 and max(map(len, lines)) <= width
    assert "Failures" in lines and "clsyncbench inspect" in lines[lines.index("Next") + 1]


def test_a_real_runs_summary_has_a_figure_for_each_family_and_the_best_signal():
    runs = store.read_runs(REAL, pytest.fail)
    text = summary_text(next(run for run in runs if run.specs == ("intel==2026.2.1",) and run.mode == "default"), 100)
    for words in ("Launch and clFinish", "SVM ping-pong", "Native pipe", "up to", "Best way to signal"):
        assert words in text


@pytest.mark.parametrize("is_host", [True, False])
def test_a_slowdown_of_everything_is_one_finding_but_a_far_worse_case_is_its_own(is_host):
    first, *others = [case for case in CATALOGUE.select(["roundtrip"]) if case.name != CONTROL]
    levels = {first.name: 9, CONTROL: 1.5 if is_host else 1} | {case.name: 1.5 for case in others}
    judgements = judged(together(*(nights([1] * 8 + [level] * 2, CASES[name]) for name, level in levels.items())))
    worst, whole = (one for one in as_findings(judgements) if one.is_regression)
    assert (worst.case, whole.case) == (first.name, f"{len(others)} cases together")
    assert ("the whole host is slower" in whole.reason) == is_host
    assert headline(judgements).startswith(f"2 regressions, in {len(others) + 1} cases.")


def test_every_built_in_axis_and_word_is_explained():
    wanted = {
        (case.benchmark.name, key)
        for case in CASES.values()
        for axis, value in case.params.items()
        for key in ([axis, f"{axis}={value}"] if isinstance(value, str) else [axis])
    }
    explained = {(one.name, key) for one in CATALOGUE.benchmarks for key in one.declaration.glossary}
    assert len(wanted) > 100 and wanted - explained == set()


def test_the_recommended_method_is_in_the_chart_and_every_chart_states_its_result(snapshots):
    for snapshot in snapshots:
        signals, *others = device_charts(snapshot.results, snapshot.declared)
        if choice := choose(snapshot.results, snapshot.declared):
            row = [name.partition(" (")[0] for name in signals.rows].index(
                short_name(choice.fastest, snapshot.declared)
            )
            assert (choice.fastest.median_s, row) in [(one.x, one.y) for some in signals.series for one in some.points]
        assert all(any(map(str.isdigit, chart.result)) for chart in (signals, *others) if chart.series)


def test_a_capability_with_one_failure_among_many_passes_is_not_said_to_fail(snapshots):
    intel = next(one for one in snapshots if one.line.driver == "intel==2026.2.1")
    assert "| pipes | yes | in part (" in as_markdown(next(device_reports([intel])).tables)


def test_the_overview_marks_the_best_of_a_column_and_not_the_worst(snapshots):
    headlines = headlines_of(snapshots[0].declared.values())
    column = 1 + [one.title for one in headlines].index("Launch and clFinish")
    rows = [row for row in headline_rows(snapshots, headlines) if row.figures[column].value]
    best, *_, worst = sorted(rows, key=lambda row: row.figures[column].value)
    assert column in best.best and column not in worst.best


def test_a_32_bit_process_stands_beside_its_64_bit_twin(tmp_path):
    case = CATALOGUE.select(["pointers.process"])[0]
    targets = [
        synthetic.target(
            [synthetic.result(case, [bits * 1e-9] * 10, details={"address_bits": bits})],
            synthetic.device(address_bits=bits),
            driver=f"{bits}-bit",
        )
        for bits in (32, 64)
    ]
    store.save(tmp_path, synthetic.run(0, *targets))
    ((_, table),) = twin_tables(read_archive(Selection(tmp_path), pytest.fail).current)
    assert table.rows == [[case.name, "32.0 ns", "64.0 ns", "2.0×"]]


def test_the_h100s_callback_cliff_is_the_first_surprise_and_no_other_device_has_one(snapshots):
    said = {one.title: next(surprises(one.target, one.results, one.declared), "") for one in snapshots}
    (cliff,) = (text for text in said.values() if "cliff" in text)
    assert cliff.startswith("A cliff: roundtrip.cpu_time(wait=callback, kernel_us=100) has 13 ms elapsed")


def test_the_advice_never_leaves_relaxed_order_for_data_and_ends_with_examples():
    relaxed, payload = (CATALOGUE.select([name])[0] for name in ("atomic.*order=relaxed", "payload.*bytes=4096"))
    results = [synthetic.result(relaxed, [1e-7] * 10), synthetic.result(payload, [2e-7] * 10)]
    results += [synthetic.result(case, [1.5e-7] * 10) for case in CATALOGUE.select([r"(payload|copies).*bytes=64\)"])]
    declared = synthetic.run(0, synthetic.target(results)).declared
    advice = answer_table(results, declared, ["--driver", "pocl"])
    assert f"never put data behind it. With data: {payload.name}" in advice.sentences[-2]
    assert advice.commands == [f"clsyncbench example '{one.name}' --driver pocl" for one in (relaxed, payload)]
    assert "That takes acquire and release" in answer_table(results[:1], declared).sentences[-2]


def test_the_payload_chart_says_where_a_resident_kernel_stops_paying():
    cases = CATALOGUE.select(["payload.memory=svm", "copies"])
    costs_s = {"pingpong.payload": (1e-6, 4e-10), "pingpong.copies": (1e-5, 1e-10)}
    results = [
        synthetic.result(case, [fixed_s + each_s * case.params["bytes"]] * 10)
        for case in cases
        for fixed_s, each_s in [costs_s[case.benchmark.name]]
    ]
    charts = device_charts(results, synthetic.run(0, synthetic.target(results)).declared)
    (chart,) = (one for one in charts if one.series)
    assert chart.result.startswith("A resident kernel stops paying at 65,536 bytes.") and len(chart.series) == 2


def test_two_machines_are_compared_each_at_its_own_distance():
    before, after = (
        synthetic.result(CASES[FINISH], [near_s] * 7 + [9e-6] * 3, core_trips_ns=(trip_ns,) * 7 + (900,) * 3)
        for near_s, trip_ns in ((1e-6, 60), (3e-6, 200))
    )
    declared = synthetic.run(0, synthetic.target([before])).declared
    judgement = judge_pair("", before, after, declared, 1, 1.05, paired=False, same_machine=False)
    assert (judgement.verdict, judgement.ratio) == ("slower", pytest.approx(3))


def test_one_name_on_two_designs_of_processor_is_two_machines():
    unsaid, older, newer = (synthetic.run(0, host=replace(synthetic.HOST, cpu_design=one)) for one in ("", "25", "26"))
    assert [one.is_on_the_machine_of(newer) for one in (unsaid, older, newer)] == [True, False, True]


def test_machines_that_are_read_apart_share_a_case_that_gained_an_axis(tmp_path, monkeypatch):
    """The first machine is from before the axis, and by the last one its default has changed."""
    monkeypatch.setattr("clsyncbench.host.parallel.MAX_PROCESSES", 1)
    for number, default in enumerate([None, *["plain"] * BATCH_SIZE, *["profiling"] * BATCH_SIZE]):
        result = synthetic.result(CASES[FINISH], [1e-6 * (number + 1)] * 10)
        run = synthetic.run(number, synthetic.target([result]), machine=f"node{number:02}")
        if default:
            wider = dataclasses.replace(run.benchmarks[0], axes=("queue", "wait"), defaults={"queue": default})
            result = replace(result, params={"queue": default, **result.params})
            run = replace(run, targets=(synthetic.target([result]),), benchmarks=(wider,))
        store.save(tmp_path, run)
    files, lines = site_files(Selection(tmp_path, [("node20", "zed")], hidden=["node05"]), False, pytest.fail)
    data = json.loads(files["data/comparison.js"].removeprefix(b'loaded("comparison",').removesuffix(b");\n"))
    cases = {column["machine"]: [*column["cells"]] for column in data["columns"]}
    assert cases.keys() == {line.machine for line in lines} and len(cases) == 2 * BATCH_SIZE and "node05" not in cases
    assert cases["node00"] == cases["node10"] == ["roundtrip.launch(queue=plain, wait=finish)"]
    assert cases["zed"] == ["roundtrip.launch(queue=profiling, wait=finish)"]
    with pytest.raises(SetupError, match=r"matches none of: .*node00.*node20"):
        site_files(Selection(tmp_path, shown=["node00", "typo"]), False, pytest.fail)
