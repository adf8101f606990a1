import numpy as np
import pytest
from clsyncbench.verdicts.pairs import judge, judge_in_stages
from hypothesis import given, strategies as st
from msgspec.structs import replace
from scipy import stats

from clsyncbench import catalogue
from clsyncbench.stats import histogram
from clsyncbench.stats.distance import states_of
from clsyncbench.stats.intervals import median_interval, ratio_interval
from tests.conftest import FINISH
from tools import synthetic

CASE = catalogue.by_name()[FINISH]
seeds = st.integers(0, 2**32)


def times(seed, count, level=1.0, spread=0.02):
    return 5e-6 * level * np.exp(np.random.default_rng(seed).normal(0, spread, count))


@given(seeds, st.integers(4, 14), st.integers(4, 14), st.floats(0.9, 1.1))
def test_the_interval_leaves_out_one_just_when_scipys_exact_test_rejects(seed, first, second, level):
    before, after = times(seed, first), times(seed + 1, second, level)
    _, low, high = ratio_interval([(before, after)], 0.0499)
    assert (low > 1 or high < 1) == (stats.mannwhitneyu(before, after, method="exact").pvalue <= 0.0499)


@given(seeds, st.floats(0.01, 100))
def test_the_ratio_scales_and_inverts(seed, factor):
    before, after = times(seed, 10), times(seed + 1, 10)
    ratio, low, high = ratio_interval([(before, after)], 0.05)
    assert ratio_interval([(before, after * factor)], 0.05) == pytest.approx(
        (ratio * factor, low * factor, high * factor)
    )
    assert ratio_interval([(after, before)], 0.05) == pytest.approx((1 / ratio, 1 / high, 1 / low))


def test_intervals_cover_as_often_as_they_claim():
    draws = np.random.default_rng(0).lognormal(0, 1, (2000, 20))
    assert np.mean([low < 1 < high for low, high in map(median_interval, draws[:, :10])]) >= 0.95
    stratified = (ratio_interval([(d[:3], d[3:10]), (9 * d[10:17], 9 * d[17:])], 0.05) for d in draws)
    assert 0.94 <= np.mean([low < 1 < high for _, low, high in stratified]) <= 0.985
    assert median_interval([1, 2, 3, 4, 5]) is None


@given(seeds)
def test_the_histogram_keeps_every_round_and_the_p99(seed):
    rounds = times(seed, 5000, spread=0.5)
    pooled = histogram.pool(histogram.count(rounds[:99]) + histogram.count(rounds[99:]))
    assert histogram.p99_s(pooled) == pytest.approx(np.quantile(rounds, 0.99, method="inverted_cdf"), rel=0.003)
    edges_s, counts = histogram.expand(histogram.coarsen(pooled))
    assert counts.tolist() == np.histogram(rounds, edges_s)[0].tolist()


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=40))
def test_a_host_state_spans_a_factor_of_two_at_most(trips):
    states = states_of(trips)
    for state in set(states):
        assert np.max(np.array(trips)[states == state]) <= 2 * np.min(np.array(trips)[states == state])


def test_only_processes_that_met_the_same_host_are_compared():
    def side(seed, far, level=1.0):
        is_far = np.arange(20) < far
        return synthetic.result(
            CASE,
            times(seed, 20, level, 0.01) * (1 + is_far),
            core_trips_ns=tuple(np.where(is_far, 440, 100).tolist()),
        )

    def verdict(before, after):
        return judge("", before, after, 1e-3, 1.05, same_host=True).verdict

    assert verdict(side(0, 4), side(1, 16)) == "same"
    assert verdict(side(0, 16), side(1, 4, 1.1)) == "slower"
    assert verdict(side(0, 0), side(1, 20)) == "inconclusive"
    assert verdict(side(0, 0), side(1, 20, 20)) == "slower"


def test_more_processes_go_only_to_undecided_cases():
    kinds, asked = {"clear": (2, 0.02), "small": (1.02, 0.001), "noisy": (1, 0.5)}, []

    def measure(names, count):
        asked.append((count, list(names)))
        made = {n: (times(0, count, 1, kinds[n][1]), times(1, count, *kinds[n])) for n in names}
        return {name: tuple(synthetic.result(CASE, side) for side in sides) for name, sides in made.items()}

    assert [j.verdict for j in judge_in_stages("", list(kinds), 150, 1.05, measure)] == [
        "slower",
        "same",
        "inconclusive",
    ]
    assert asked == [(10, list(kinds)), (20, ["noisy"]), (40, ["noisy"])]


def test_stored_runs_of_two_machines_are_compared_worst_first(user):
    chosen = catalogue.select(["roundtrip.launch"])[:3]

    def run(night, levels, **changes):
        results = [synthetic.result(case, times(night, 10, level)) for case, level in zip(chosen, levels, strict=True)]
        return synthetic.run(night, synthetic.target(results), **changes)

    old, new = run(0, [1, 1, 1], label="old"), run(1, [0.5, 1.5, 3], machine="other")
    _, path, _ = user.store(old, new, replace(run(2, [1, 1, 1]), mode="quick", label="quick"))
    judgements = user.json("compare", "--runs", "old", new.id, status=1)
    assert [(j["case"], j["verdict"]) for j in judgements] == [
        (chosen[2].name, "slower"),
        (chosen[1].name, "slower"),
        (FINISH, "faster"),
    ]
    assert "| faster |" in user("compare", "--runs", "old", path, "-b", FINISH, "--format", "markdown").stdout
    assert "cannot be compared" in user("compare", "--runs", "old", "quick", status=2).stderr
    assert "several runs" in user("compare", "--runs", "2024", "old", status=2).stderr
