import numpy as np
import pytest
from msgspec.structs import replace

from clsyncbench.model.outcomes import Outcome
from clsyncbench.reports.verdicts import explanation, headline
from clsyncbench.verdicts.judgement import Judgement, Verdict
from tests.conftest import CASES, CATALOGUE, CONTROL, FINISH
from tests.unit.nights import CASE, OTHER, checker, judged, nights, red, together, verdicts, with_results
from tools import synthetic


def test_a_steady_history_is_the_same():
    assert verdicts(nights([1] * 25, noise=0.002)) == verdicts(nights([1] * 8, noise=0.005)) == ["same"]


def test_a_slowdown_is_red_on_its_first_night_with_both_times_and_where_it_began():
    runs = nights([1] * 20 + [1.2] * 2)
    for length in (21, 22):
        (judgement,) = red(runs[:length])
        assert judgement.since == f"run {runs[20].id}, driver 1.0 → 1.1"
        assert judgement.low < 1.2 < judgement.high
        assert (judgement.before, judgement.after) == pytest.approx((5e-6, 6e-6), rel=0.03)


def test_a_slowdown_that_the_host_could_make_is_told_at_once_and_red_on_its_second_night():
    runs = nights([1] * 20 + [1.1] * 4)
    (first,) = judged(runs[:21])
    assert first.verdict == "inconclusive" and first.low > 1.05 and "if the next run shows it too" in first.reason
    for length in (22, 24):
        assert [judgement.since for judgement in red(runs[:length])] == [f"run {runs[20].id}, driver 1.0 → 1.1"]
    assert not red(nights([1] * 20 + [1.1, 1, 1.1]))


def test_thirty_percent_on_every_case_is_red_after_a_week():
    runs = together(*(nights([1] * 7 + [1.3], case, seed=seed) for seed, case in enumerate(CATALOGUE.select())))
    assert len(red(runs)) == len(CATALOGUE.select()) - 1
    assert not red(runs[:-1])


def test_a_large_step_is_not_blamed_on_a_small_one_before_it():
    runs = nights([1] * 20 + [1.12] * 3 + [3] * 2)
    assert [judgement.since for judgement in red(runs)] == [f"run {runs[23].id}, driver 1.1 → 1.2"]


@pytest.mark.parametrize(("scatter", "verdict"), [(0.02, "slower"), (0.2, "inconclusive")])
def test_on_a_restless_night_many_processes_do_not_make_a_shift_certain(scatter, verdict):
    *old, last = nights([1] * 13)
    times = 1.2 * 5e-6 * np.exp(np.random.default_rng(0).normal(0, scatter, 40))
    assert verdicts([*old, with_results(last, synthetic.result(CASE, times, core_trips_ns=(100,) * 40))]) == [verdict]


def after_a_quiet_week(*factors):
    """Tonight's processes take these multiples of the usual time."""
    *old, last = nights([1] * 8)
    times = 5e-6 * np.array(factors) * np.exp(np.random.default_rng(0).normal(0, 0.01, len(factors)))
    (judgement,) = judged([*old, with_results(last, synthetic.result(CASE, times, core_trips_ns=(100,) * len(times)))])
    return judgement


@pytest.mark.parametrize("spared", [1, 3, 8])
def test_a_host_that_slows_most_processes_is_neither_red_nor_the_same(spared):
    judgement = after_a_quiet_week(*[1] * spared, *[1.5] * (20 - spared))
    assert (judgement.verdict, judgement.ratio) == ("inconclusive", pytest.approx(1.5, rel=0.03))
    assert judgement.low <= 1 and "the host may have been busy" in judgement.reason
    assert judgement.suspicious or spared == 8


def test_a_slowdown_is_red_though_the_host_slows_half_of_the_processes_further():
    judgement = after_a_quiet_week(*[1.2] * 10, *np.linspace(1.4, 2, 10))
    assert judgement.verdict == "slower" and judgement.low < 1.2


def test_busy_nights_in_the_baseline_hide_no_slowdown():
    def busy(run):
        (result,) = run.targets[0].results
        times = np.array(result.medians_s) * np.linspace(0.4, 1.9, 10).clip(1)
        return with_results(run, synthetic.result(CASE, times, core_trips_ns=result.core_trips_ns))

    runs = [busy(run) if night in (0, 2, 3) else run for night, run in enumerate(nights([1] * 7 + [1.2]))]
    assert red(runs) and not red(runs[:-1])


def test_a_distance_that_few_processes_met_does_not_overrule_the_usual_one():
    runs = [*nights([1] * 8, far=[3] * 8), *nights([1], far=[3], moved=3, first=8)]
    assert verdicts(runs) == ["same"]


@pytest.mark.parametrize(("near", "verdict"), [(4, "slower"), (2, "inconclusive")])
def test_a_night_at_a_far_and_noisy_distance_hides_no_slowdown(near, verdict):
    def night(number, level, near):
        times = [*level * np.linspace(5e-6, 5.05e-6, near), *level * np.linspace(8e-6, 14e-6, 10 - near)]
        result = synthetic.result(CASE, times, core_trips_ns=(100,) * near + (440,) * (10 - near))
        return synthetic.run(number, synthetic.target([result]))

    (judgement,) = judged([*(night(number, 1, 6) for number in range(7)), night(7, 1.2, near)])
    assert judgement.verdict == verdict and (judgement.is_regression or judgement.suspicious)


def test_a_night_of_short_trips_is_not_held_against_two_threads_of_one_core():
    def night(number, trips_ns):
        times = [5e-6 * (0.7 if trip < 75 else 1 + place / 500) for place, trip in enumerate(trips_ns)]
        return synthetic.run(number, synthetic.target([synthetic.result(CASE, times, core_trips_ns=trips_ns)]))

    usual = [night(number, (103,) * 10) for number in range(1, 8)]
    assert verdicts([night(0, (68,) * 9 + (103,)), *usual, night(8, (88,) * 10)]) == ["same"]


def test_a_slowdown_shows_at_an_old_distance_though_a_new_one_is_commoner():
    assert red(nights([1] * 8 + [2] * 4, far=[0] * 8 + [7] * 4))


def test_one_bad_night_is_forgotten():
    assert verdicts(nights([1] * 20 + [1.2, 1], noise=0.003)) == ["same"]


@pytest.mark.parametrize("length", [2, 3, 6, 30])
def test_a_slowdown_from_the_second_night_never_becomes_the_baseline(length):
    assert red(nights([1] + [3] * (length - 1)))


def test_a_steady_four_percent_does_not_latch():
    assert not red(nights([1] * 20 + [1.04] * 5 + [1.15] + [1.04] * 3, noise=0))


@pytest.mark.parametrize("good", [6, 20, 100])
def test_a_regression_stays_red_until_fixed_or_accepted(good):
    runs = nights([1] * good + [1.2] * 80)
    assert [judgement.since.split()[1] for judgement in red(runs)] == [f"{runs[good].id},"]
    assert not red([*runs, *nights([1], first=500)])
    assert not red(runs, accept=good + 5)
    assert red(runs, accept=-1, patterns=("wait=event",))
    assert red([*runs, *nights([1], OTHER, first=500)])


def test_timings_are_judged_from_the_first_run_after_an_accept():
    assert red(nights([1] * 20 + [1.3] + [1.6]), accept=20)


def test_slow_drift_adds_up():
    assert red(nights([1.004**night for night in range(60)]))


def test_losing_an_improvement_is_a_regression():
    assert red(nights([1] * 25 + [0.5] * 8 + [0.9]))


def test_a_noisy_case_is_inconclusive_says_what_could_hide_and_widens_no_other():
    slower, noisy = judged(together(nights([1] * 20 + [1.2]), nights([1] * 21, OTHER, noise=0.3)))
    assert (slower.verdict, noisy.verdict) == ("slower", "inconclusive")
    assert "a slowdown of up to" in explanation(noisy)


def test_a_move_of_the_hosts_cores_is_no_regression_and_hides_none():
    far = [3, 5, 2, 6] * 5
    assert not red(nights([1] * 22, far=[*far, 10, 10]))
    assert red(nights([1] * 20 + [1.2] * 2, far=[*far, 0, 10]))


@pytest.mark.parametrize("level", [2, 6, 9])
@pytest.mark.parametrize("later", [1, 12])
def test_cores_that_move_for_good_as_the_driver_changes_give_no_same(level, later):
    levels, far = [1] * 10 + [level] * later, [0] * 10 + [10] * later
    assert verdicts(nights(levels, far=far)) == ["inconclusive"]
    chase = CASES["pointers.chase(bits=32, live=1, kib=16)"]
    assert verdicts(nights(levels, chase, far=far, moved=1)) == ["slower"]


def test_the_control_annotates_and_never_clears():
    levels = [1] * 20 + [2]
    (judgement,) = red(together(nights(levels), nights(levels, CASES[CONTROL])))
    assert (judgement.case, "control" in judgement.reason) == (FINISH, True)


def test_a_new_method_a_changed_kernel_and_a_quick_run_are_no_regression():
    *old, last, later = nights([1] * 20 + [3, 9])
    assert not red([*old, with_results(last, replace(last.targets[0].results[0], version=9))])
    assert not red([*old, replace(last, mode="quick")])
    edited = [with_results(run, replace(run.targets[0].results[0], source="edited")) for run in (last, later)]
    (judgement,) = judged([*old, edited[0]])
    assert (judgement.verdict, "code or kernel changed" in judgement.reason) == ("unjudged", True)
    assert red([*old, *edited])[0].ratio == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("change", "measure"),
    [
        ({"p99_over_median": 200}, "p99"),
        ({"cpu_over_median": 30}, "CPU time"),
        ({"growth_bytes": 4096}, "memory growth"),
    ],
)
def test_a_tail_cpu_time_or_a_leak_is_red_under_an_unchanged_median(change, measure):
    runs = nights([1] * 8)
    runs = [
        with_results(run, synthetic.with_tails(run.targets[0].results[0], **(change if run is runs[-1] else {})))
        for run in runs
    ]
    assert [judgement.measure for judgement in red(runs)] == [measure]


def test_what_else_changed_is_named():
    *old, last = nights([1] * 8 + [2])
    host = replace(last.host, kernel="Linux 7", governor="powersave", cpus=(2, 3), environment={"POCL_AFFINITY": "1"})
    (judgement,) = red(
        [*old, replace(with_results(last, *last.targets[0].results, packages={"numba": "0.99"}), host=host)]
    )
    for words in (
        "OS kernel Linux → Linux 7",
        "governor none → powersave",
        "CPUs 0,1 → 2,3",
        "POCL_AFFINITY none → 1",
        "numba none → 0.99",
    ):
        assert words in judgement.reason


def test_a_tracked_count_is_judged_even_from_zero():
    def night(number, value):
        counted = replace(
            synthetic.result(CASE, [1]), median_s=None, medians_s=(), unit="spills", value=value, values=(value,) * 10
        )
        return synthetic.run(number, synthetic.target([counted]))

    assert [verdicts([night(0, 0), night(1, value)]) for value in (0, 3)] == [["same"], ["slower"]]


def with_reference(levels, host, reference_hashes=None):
    """The host's speed changes from night to night and from set to set, and both drivers feel it."""
    random, runs = np.random.default_rng(2), []
    for night, (level, speed) in enumerate(zip(levels, host, strict=True)):
        common = 5e-6 * speed * np.exp(random.normal(0, 0.1, 10))
        ours, theirs = (synthetic.result(CASE, common * one * np.exp(random.normal(0, 0.01, 10))) for one in (level, 1))
        build = reference_hashes[night] if reference_hashes else "a"
        reference = synthetic.target([theirs], spec="old", driver="old", group=1, library_hash=build)
        runs.append(synthetic.run(night, synthetic.target([ours], group=1), reference, reference="old"))
    return runs


def test_with_a_reference_one_earlier_run_is_enough_and_the_host_is_no_regression():
    assert verdicts(with_reference([1, 1], [1, 3]))[0] == "same"
    assert not red(with_reference([1] * 9, [1] * 8 + [3]))
    (judgement,) = red(with_reference([1, 1.1], [1, 0.5]))
    assert judgement.ratio == pytest.approx(1.1, rel=0.02) == judgement.after / judgement.before


def test_a_changed_reference_starts_a_new_baseline_says_so_and_swallows_no_slowdown():
    runs = with_reference([1] * 9, [1] * 9, "a" * 8 + "b")
    assert not red(runs)
    assert "has changed (a → b), so this run starts a new baseline" in " ".join(checker(runs).notes())
    assert red(with_reference([1] * 8 + [3] * 3, [1] * 11, "a" * 8 + "b" * 3))


def test_the_headline_never_says_no_regression_of_nothing():
    assert headline(judged(nights([1]))).startswith("Nothing was decided")
    assert headline(judged(nights([1] * 9, noise=0.2))).startswith("Nothing was decided")
    assert headline(judged(nights([1] * 9, noise=0.002))).startswith("No regression in the 1 of 1 case")


def test_passed_litmus_tests_do_not_stand_in_for_timings_in_the_headline():
    passed = Judgement("a device", "a litmus test", Verdict.SAME, outcome=Outcome.OK, unit="forbidden results")
    assert headline([*judged(nights([1] * 9, noise=0.2)), passed]).startswith("Nothing was decided")
    assert headline([*judged(nights([1] * 9, noise=0.002)), passed]).startswith("No regression in the 1 of 1 case")
    assert headline([passed]).startswith("No regression in the 1 of 1 case")
