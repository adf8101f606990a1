"""The lockstep engine, on scripted workers."""

import json
import os
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import psutil
import pytest

from clsyncbench.drivers.spec import Spec
from clsyncbench.model.protocol import DriverBuild, DriverDescription, Measurement, SliceSummary
from clsyncbench.reports.results import p99_of
from clsyncbench.stats import histogram
from clsyncbench.supervisor.accumulator import CaseAccumulator, with_baseline_ratios
from clsyncbench.supervisor.discovery import DiscoveredDevice
from clsyncbench.supervisor.lockstep import Lockstep
from clsyncbench.supervisor.process import Worker
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import Loadable, Workspace
from clsyncbench.workflows.compare import measure_until_decided
from tests.conftest import CASES, EVENT, FINISH
from tools import synthetic


class Scripted(Workspace):
    def worker(self, driver, variables=None):
        return Worker(
            [sys.executable, str(Path(__file__).with_name("scripted_worker.py"))], os.environ, self.deadline_s
        )


@pytest.fixture
def engine(tmp_path, monkeypatch):
    monkeypatch.setenv("CLSYNCBENCH_CACHE", str(tmp_path / "cache"))

    def make(deadline_s=30, **scripts):
        workspace = Scripted(tmp_path, print, deadline_s, None)
        workspace.loops = lambda _python: ""
        described = DriverDescription(DriverBuild("", (), "0" * 12), (synthetic.DEVICE,), {})
        sessions = []
        for name, script in scripts.items():
            loadable = Loadable(json.dumps({"name": name, "log": str(tmp_path / "slices.log"), **script}))
            sessions.append(DeviceSession(workspace, DiscoveredDevice(Spec(name), name, loadable, described, 0)))
        return Lockstep(sessions, [CASES[FINISH], CASES[EVENT]])

    return make


def measured(lockstep, sets=1):
    with lockstep:
        for _ in range(sets):
            lockstep.run_set([FINISH, EVENT])
    return {target.driver: {result.name: result for result in target.results} for target in lockstep.targets()}


def logged(tmp_path):
    return [line.split() for line in (tmp_path / "slices.log").read_text().splitlines()]


def test_drivers_take_turns_slice_by_slice_in_random_order_and_fresh_processes(engine, tmp_path):
    measured(engine(a={}, b={}, c={}), sets=2)
    slices = logged(tmp_path)
    turns = [slices[start : start + 3] for start in range(0, len(slices), 3)]
    assert len(turns) == 2 * 2 * 6
    assert all({name for name, _, _ in turn} == set("abc") and len({case for *_, case in turn}) == 1 for turn in turns)
    assert len({tuple(name for name, _, _ in turn) for turn in turns}) > 1
    assert len({pid for _, pid, _ in slices}) == 6


def test_idle_workers_are_suspended(engine):
    lockstep, states = engine(a={}, b={}), []

    def look():
        for session in lockstep.sessions:
            os.waitid(os.P_PID, session.worker.process.pid, os.WSTOPPED | os.WNOWAIT)
            states.append(psutil.Process(session.worker.process.pid).status())

    with lockstep:
        lockstep.run_set([FINISH], step=look)
    assert states == [psutil.STATUS_STOPPED] * 2


def test_a_host_that_slows_down_moves_no_ratio(engine):
    results = measured(engine(a={"drift": 0.02}, b={"drift": 0.02, "level": 2}), sets=3)
    a, b = results["a"][FINISH], results["b"][FINISH]
    assert a.medians_s[-1] > 1.5 * a.medians_s[0]
    assert b.median_s / a.median_s == pytest.approx(2, rel=0.02)


@pytest.mark.parametrize(("fault", "outcome", "deadline_s"), [("crash", "crashed", 30), ("hang", "timeout", 2)])
def test_a_side_that_fails_disturbs_no_other_side_and_no_other_case(engine, fault, outcome, deadline_s):
    results = measured(engine(deadline_s, a={}, b={"fault": fault, "fault_in": "finish"}), sets=2)
    assert results["b"][FINISH].outcome == outcome
    assert [one.processes for one in (*results["a"].values(), results["b"][EVENT])] == [2, 2, 2]


def test_a_device_that_cannot_be_open_twice_gets_whole_processes_in_turn(engine, tmp_path):
    lockstep = engine(a={"exclusive": True}, b={"exclusive": True})
    results = measured(lockstep, sets=2)
    assert {target.pairing for target in lockstep.targets()} == {"alternated"}
    assert [result.processes for side in results.values() for result in side.values()] == [2] * 4
    assert sum(first[1] != second[1] for first, second in pairwise(logged(tmp_path))) == 3
    assert lockstep.errors == []


def test_one_failed_start_costs_nothing_and_is_noted(engine):
    lockstep = engine(a={"failed_starts": [3]})
    assert [result.processes for result in measured(lockstep, sets=3)["a"].values()] == [3, 3]
    assert [(error.expected, "did not start" in error.reason) for error in lockstep.errors] == [(True, True)]


def test_a_driver_that_stops_starting_keeps_its_samples_and_is_a_fault(engine):
    lockstep = engine(a={}, b={"failed_starts": [3, 4, 5, 6]})
    results = measured(lockstep, sets=4)
    assert [results[side][FINISH].processes for side in "ab"] == [4, 2]
    assert lockstep.pairing == "lockstep"
    assert [(error.driver, error.expected) for error in lockstep.errors] == [("b", False)]


def test_a_comparison_stops_once_its_cases_are_decided(engine):
    with engine(a={}, b={"level": 1.2}, c={}) as lockstep:
        judged = measure_until_decided(lockstep, 4, 1.05, lambda *_: lambda: None)
    assert [(side, one.verdict) for side, one in judged] == [(0, "slower")] * 2 + [(1, "same")] * 2
    assert lockstep.sets == 6


def slices(*parts):
    """Each part is a time in µs and the distance between cores in ns."""
    return Measurement(
        tuple(
            SliceSummary(us * 1e-6, us * 1e-6, us * 1e-6, histogram.count(np.full(200, us * 1e-6)), None, ns * 1e-9)
            for us, ns in parts
        )
    )


def test_all_drivers_are_published_at_the_nearest_distance_that_enough_met_and_so_are_their_tails():
    accumulator = CaseAccumulator(CASES[FINISH], [synthetic.DEVICE] * 2)
    for number in range(10):
        parts = [(4, 90)] * 3 + [(9, 450)] * 3 if number < 4 else [(9, 450)] * 6
        accumulator.add(number, {0: slices(*parts), 1: slices(*((us * 1.5, ns) for us, ns in parts))})
    first, second = accumulator.results().values()
    assert (first.median_s, second.median_s, first.core_trip_ns, second.core_trip_ns) == (4e-6, 6e-6, 90, 90)
    assert first.p99_s == pytest.approx(4e-6, rel=0.01)
    assert first.processes == 10


def test_a_case_that_the_distance_does_not_move_is_not_split_by_it():
    accumulator = CaseAccumulator(CASES[FINISH], [synthetic.DEVICE])
    for number in range(10):
        accumulator.add(number, {0: slices((4, 90 if number % 2 else 450))})
    assert accumulator.results()[0].core_trip_ns is None


@pytest.mark.parametrize(("single_ns", "p99_ns"), [(50, None), (95, 95), (130, 130)])
def test_single_rounds_that_are_far_quicker_than_a_batchs_give_no_p99(single_ns, p99_ns):
    accumulator, singles = CaseAccumulator(CASES[FINISH], [synthetic.DEVICE]), np.full(200, single_ns * 1e-9)
    for number in range(10):
        part = SliceSummary(100e-9, None, 2e-6, histogram.count(singles), single_share=single_ns / 100)
        accumulator.add(number, {0: Measurement((part,))})
    (result,) = accumulator.results().values()
    assert (result.p99_s, result.max_s) == (p99_ns and pytest.approx(p99_ns * 1e-9, rel=0.01), 2e-6)
    assert bool(result.histogram) == bool(p99_ns)
    assert (p99_of(result) == "clock disturbs it") == (p99_ns is None)


def test_a_baseline_ratio_is_taken_process_by_process():
    narrow, wide = (CASES[f"pointers.chase(bits={bits}, live=1, kib=512)"] for bits in (32, 64))
    levels = np.arange(1, 11) * 1e-9
    results = [synthetic.result(narrow, levels), synthetic.result(wide, 1.5 * levels)]
    first, second = with_baseline_ratios(results, {narrow.benchmark.name: narrow.benchmark.declaration})
    assert (first.details, second.details) == ({}, {"ratio": 1.5, "ratio_low": 1.5, "ratio_high": 1.5})
