import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from clsyncbench.stats import histogram
from clsyncbench.stats.distance import at_distance, distances, nearest_met
from clsyncbench.stats.historical import Chart, Levels, Prior
from clsyncbench.stats.intervals import median_interval, paired_levels, trimmed_mean, trimmed_means

seeds = st.integers(0, 2**32)


def draws(seed, *shape, spread=0.02):
    return np.random.default_rng(seed).normal(0, spread, shape)


@given(seeds, st.integers(3, 30), st.integers(3, 30))
def test_the_difference_of_trimmed_means_is_scipys_yuen_test(seed, first, second):
    before, after = draws(seed, first), draws(seed + 1, second, spread=0.05)
    ours, theirs = (
        trimmed_mean(after).minus(trimmed_mean(before)),
        stats.ttest_ind(after, before, equal_var=False, trim=0.2),
    )
    assert (ours.value / math.sqrt(ours.variance), ours.freedom) == pytest.approx((theirs.statistic, theirs.df))


@given(seeds, st.lists(st.integers(2, 12), min_size=1, max_size=5))
def test_padding_changes_no_trimmed_mean(seed, counts):
    rows = np.where(np.arange(12) < np.array(counts)[:, None], draws(seed, len(counts), 12), np.nan)
    alone = [trimmed_mean(row[:count]) for row, count in zip(rows, counts, strict=True)]
    means, variances, *_ = trimmed_means(rows)
    assert [*means, *variances] == pytest.approx([one.value for one in alone] + [one.variance for one in alone])


@pytest.mark.parametrize("count", [3, 5, 6, 10])
def test_intervals_cover_as_often_as_they_claim(count):
    values = np.exp(draws(0, 2000, count, spread=1))
    assert np.mean([low < 1 < high for low, high in map(median_interval, values)]) >= 0.94
    assert 0.92 <= np.mean([abs(one.value) < one.margin() for one in map(trimmed_mean, np.log(values))]) <= 0.97
    assert median_interval([1, 2]) is None


@given(seeds)
def test_paired_levels_keep_the_neighbours_ratio_and_a_steady_side_as_it_is(seed):
    slices = np.exp(draws(seed, 2, 5, spread=1))
    first, second = paired_levels(slices)
    assert second / first == pytest.approx(np.median(slices[1] / slices[0]))
    slices[0] = 7
    assert paired_levels(slices)[0] == pytest.approx(7)


@pytest.mark.parametrize("night", [0.005, 0.015, 0.04])
@pytest.mark.parametrize("levels", [Levels.of_processes, Levels.of_quartiles])
def test_a_prediction_interval_from_twenty_runs_holds_the_next(night, levels):
    inside = []
    for seed in range(300):
        rows = draws(seed, 21, 1, spread=night) + draws(seed + 1000, 21, 10, spread=0.04)
        estimate = Chart(levels(np.sort(rows), [10] * 21), Prior(0.015, 4), 1e-4, 0.05).newest(0).estimate
        inside.append(abs(estimate.value) < estimate.margin())
    assert 0.9 <= np.mean(inside) < 1


def test_two_threads_of_one_core_are_at_another_distance_than_two_near_cores():
    trips = [64, 65, 66, 68, 93, 100, 104, 113, 126]
    assert [at_distance(trips, trip).sum() for trip in distances(trips)] == [4, 5]


@given(seeds)
def test_the_histogram_keeps_every_sample_and_the_p99(seed):
    samples = 5e-6 * np.exp(draws(seed, 5000, spread=0.5))
    pooled = histogram.pool(histogram.count(samples[:99]) + histogram.count(samples[99:]))
    assert histogram.p99_s(pooled) == pytest.approx(np.quantile(samples, 0.99, method="inverted_cdf"), rel=0.003)
    edges_s, counts = histogram.expand(histogram.coarsen(pooled))
    assert counts.tolist() == np.histogram(samples, edges_s)[0].tolist()


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=40))
def test_every_trip_is_at_one_of_the_distances(trips):
    assert np.any([at_distance(trips, trip) for trip in distances(trips)], axis=0).all()


def test_the_nearest_distance_needs_enough_trips():
    assert [nearest_met([90, 95, 450, 440, 460, 455], enough) for enough in (2, 3, 5)] == [95, 455, 455]
