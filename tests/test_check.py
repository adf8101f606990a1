from datetime import UTC, datetime
from xml.etree import ElementTree

import numpy as np
import pytest
from msgspec.structs import replace

from clsyncbench import catalogue
from clsyncbench.model.names import CONTROL
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.schema import FORMAT, Acceptance, DriverError
from clsyncbench.verdicts.check import Checker
from clsyncbench.verdicts.history import History
from tests.conftest import FINISH
from tools import synthetic
from tools.synthetic import DEVICE, no_number, target

CASE, OTHER = catalogue.by_name()[FINISH], catalogue.by_name()["roundtrip.launch(wait=event)"]


def nights(levels, case=CASE, far=None, noise=0.01, first=0):
    """A run for each level, with a new driver version wherever the level changes."""
    random, runs, version = np.random.default_rng(1), [], 0
    for night, level in enumerate(levels):
        version += night > 0 and level != levels[night - 1]
        is_far = np.arange(10) < (far[night] if far else 0)
        times = 5e-6 * level * (1 + is_far) * np.exp(random.normal(0, noise) + random.normal(0, 0.02, 10))
        result = synthetic.result(case, times, core_trips_ns=tuple(np.where(is_far, 440, 100).tolist()))
        runs.append(synthetic.run(first + night, target([result], replace(DEVICE, driver_version=f"1.{version}"))))
    return runs


def judged(runs, accept=None, patterns=()):
    history = History()
    for run in runs:
        history.add(run)
    acceptances = [Acceptance(FORMAT, runs[accept].id, "made-up", patterns)] if accept is not None else []
    return Checker(history, acceptances, 1.05).judgements()


def red(runs, **options):
    return [judgement for judgement in judged(runs, **options) if judgement.is_regression]


def test_a_steady_history_is_the_same():
    assert [judgement.verdict for judgement in judged(nights([1] * 25, noise=0.002))] == ["same"]


def test_a_slowdown_turns_red_once_confirmed_and_names_where_it_began():
    runs = nights([1] * 20 + [1.12] * 2)
    (once,) = judged(runs[:-1])
    assert (once.verdict, "next run" in once.reason) == ("inconclusive", True)
    (twice,) = red(runs)
    assert twice.since == f"run {runs[20].id}, driver 1.0 → 1.1"
    assert twice.low < 1.12 < twice.high


def test_a_large_step_is_not_blamed_on_a_small_one_before_it():
    runs = nights([1] * 20 + [1.12] * 3 + [3] * 2)
    assert [judgement.since for judgement in red(runs)] == [f"run {runs[23].id}, driver 1.1 → 1.2"]


def test_one_bad_night_passes_and_a_gross_one_does_not():
    assert not red(nights([1] * 20 + [1.2, 1]))
    assert red(nights([1] * 20 + [2]))


@pytest.mark.parametrize("good", [6, 20, 100])
def test_a_regression_stays_red_until_fixed_or_accepted(good):
    runs = nights([1] * good + [1.2] * 80)
    assert [judgement.since.split()[1] for judgement in red(runs)] == [f"{runs[good].id},"]
    assert not red([*runs, *nights([1], first=500)])
    assert not red(runs, accept=good + 5)
    assert red(runs, accept=-1, patterns=("wait=event",))
    assert red([*runs, *nights([1], OTHER, first=500)])


def test_timings_are_judged_from_the_first_run_after_an_accept():
    assert red(nights([1] * 20 + [1.3] + [1.6] * 2), accept=20)


def test_slow_drift_adds_up():
    assert red(nights([1.004**night for night in range(60)]))


def test_losing_an_improvement_is_a_regression():
    assert red(nights([1] * 25 + [0.5] * 8 + [0.9] * 2))


def test_a_noisy_case_is_inconclusive_and_widens_no_other():
    steady, noisy = nights([1] * 20 + [1.12] * 2), nights([1] * 22, OTHER, noise=0.3)
    runs = [
        replace(a, targets=(target(a.targets[0].results + b.targets[0].results),))
        for a, b in zip(steady, noisy, strict=True)
    ]
    assert [judgement.verdict for judgement in judged(runs)] == ["slower", "inconclusive"]


def test_a_move_of_the_hosts_cores_is_no_regression_and_hides_none():
    far = [3, 5, 2, 6] * 5
    assert not red(nights([1] * 22, far=[*far, 10, 10]))
    assert red(nights([1] * 20 + [1.12] * 2, far=[*far, 0, 10]))
    assert [judgement.verdict for judgement in judged(nights([1] * 22, far=[0] * 20 + [10, 10]))] == ["inconclusive"]


@pytest.mark.parametrize(("good", "bad"), [(20, 1), (7, 4), (7, 12)])
@pytest.mark.parametrize(("was_far", "is_far"), [(0, 10), (10, 0)])
def test_a_move_of_the_cores_excuses_no_more_than_it_can_cause(good, bad, was_far, is_far):
    assert red(nights([1] * good + [20] * bad, far=[was_far] * good + [is_far] * bad))


def test_the_control_annotates_and_never_clears():
    levels = [1] * 20 + [2] * 2
    pairs = zip(nights(levels), nights(levels, catalogue.by_name()[CONTROL]), strict=True)
    (judgement,) = red([replace(a, targets=(target(a.targets[0].results + b.targets[0].results),)) for a, b in pairs])
    assert (judgement.case, "control" in judgement.reason) == (FINISH, True)


def test_a_new_method_and_a_quick_run_are_no_regression():
    *old, last = nights([1] * 20 + [3])
    new_method = target([replace(last.targets[0].results[0], version=2)])
    assert not red([*old, replace(last, targets=(new_method,))])
    assert not red([*old, replace(last, mode="quick")])


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ("ok", "unsupported", "lost"),
        ("ok", "wrong", "failed"),
        ("unsupported", "crashed", "failed"),
        ("wrong", "wrong", "unjudged"),
    ],
)
def test_outcomes_are_judged_from_the_second_run(before, after, verdict):
    results = [
        synthetic.result(CASE, [1e-6]) if name == "ok" else no_number(CASE, Outcome(name))
        for name in (before, after, after)
    ]
    runs = [synthetic.run(night, target([result])) for night, result in enumerate(results)]
    assert (
        [judgement.verdict for judgement in judged(runs[:2])]
        == [verdict]
        == [judgement.verdict for judgement in judged(runs)]
    )
    assert not red(runs, accept=1)


def test_a_capability_driver_or_device_that_is_gone_is_red_until_accepted():
    first, second = nights([1, 1])
    results = second.targets[0].results
    changes = (
        {"targets": (target(results, replace(DEVICE, capabilities=())),)},
        {"targets": (target(results, replace(DEVICE, name="Another")),)},
        {"problems": (DriverError("intel", "intel", "it cannot be loaded"),)},
    )
    for change in changes:
        assert red([first, replace(second, **change)])
        assert not red([first, replace(second, **change)], accept=1)
    assert not red([first, replace(second, specs=("pocl",), targets=(target(results, spec="pocl", driver="pocl"),))])


def test_the_command_says_when_history_is_short_and_writes_its_files(user):
    assert "clsyncbench run" in user("check", status=2).stderr
    user.store(*nights([1, 1]))
    assert "too little history" in user("check").stdout
    assert "made-up" in user("check", "--machine", "other", status=2).stderr
    user("check", "--max-age", "2d", status=1)
    user.store(
        replace(synthetic.run(3, target([no_number(CASE, Outcome.WRONG, "<&\x07>")])), started=datetime.now(UTC))
    )
    user("check", "--max-age", "2d", "--junit", "out/check.xml", "--markdown", "check.md", status=1)
    (failure,) = ElementTree.parse(user.folder / "out/check.xml").iter("failure")
    assert "<&" in failure.get("message")
    assert f"-b '{FINISH}'" in (user.folder / "check.md").read_text()


def test_an_unreadable_newest_record_cannot_pass(user):
    oldest, _, newest = user.store(*nights([1, 1, 1]))
    oldest.write_text("{")
    assert oldest.name in user("check").stderr
    newest.write_bytes(newest.read_bytes()[:200])
    assert newest.name in user("check", status=1).stdout
