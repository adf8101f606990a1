"""The choice of a bisection's steps, and their verdicts."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from clsyncbench.model.outcomes import Outcome
from clsyncbench.verdicts.bisection import State, Step, bounds, by_outcome, by_timing, next_to_try
from clsyncbench.verdicts.judgement import Judgement, Verdict
from tests.unit.nights import CASE
from tools import synthetic

SLOWER = Judgement("", CASE.name, Verdict.SLOWER, outcome=Outcome.OK, measure="median")


def search(count, culprit, skipped):
    revisions, steps = list(map(str, range(count + 1))), []
    while revision := next_to_try(revisions, steps):
        state = State.BAD if int(revision) >= culprit else State.GOOD
        steps.append(Step(revision, State.SKIPPED if int(revision) in skipped else state))
    return list(map(int, bounds(revisions, steps))), len(steps)


@given(st.integers(1, 40), st.integers(0, 40), st.sets(st.integers(1, 40)))
def test_the_range_holds_the_culprit_and_only_what_was_skipped_beside_it(count, culprit, skipped):
    culprit = min(culprit + 1, count)
    (last_good, *suspects), _ = search(count, culprit, skipped)
    assert last_good < culprit and culprit in suspects and set(suspects[:-1]) <= skipped


def test_a_long_stretch_that_does_not_build_costs_few_steps():
    assert search(1024, 700, set()) == ([699, 700], 10)
    found, steps = search(1024, 900, set(range(400, 600)))
    assert (found, steps <= 14) == ([899, 900], True)


def side_by_side(*levels, noise=0.02, seed=0):
    """The host's own speed changes threefold from set to set."""
    random = np.random.default_rng(seed)
    host = random.uniform(1e-6, 3e-6, 10)
    return [synthetic.result(CASE, host * level * np.exp(random.normal(0, noise, 10))) for level in levels]


@pytest.mark.parametrize(("level", "state"), [(1, State.GOOD), (1.1, State.BAD), (0.5, State.GOOD), (3, State.BAD)])
def test_a_revision_goes_with_the_nearer_end(level, state):
    steps = [by_timing("", SLOWER, side_by_side(1, level, 1.1, seed=seed), 1.05, False) for seed in range(50)]
    assert {step.state for step in steps if step} == {state} and steps.count(None) < 5


def test_of_two_equal_slowdowns_the_first_is_found_and_noise_decides_nothing():
    assert by_timing("", SLOWER, side_by_side(1, 2, 4, noise=0), 1.05, False).state is State.BAD
    noisy = side_by_side(1, 1, 1.1, noise=0.5)
    assert by_timing("", SLOWER, noisy, 1.05, False) is None
    assert by_timing("", SLOWER, noisy, 1.05, True).state is State.SKIPPED


def test_another_failure_than_the_one_looked_for_is_skipped():
    good, _, bad = side_by_side(1, 1, 2)
    hung, crashed = (synthetic.no_number(CASE, outcome) for outcome in (Outcome.TIMEOUT, Outcome.CRASHED))
    crash = Judgement("", CASE.name, Verdict.FAILED, outcome=Outcome.CRASHED)
    assert [by_outcome("", crash, good, one).state for one in (good, crashed, hung)] == list(State)
    assert by_outcome("", crash, crashed, crashed).state is State.SKIPPED
    assert by_timing("", SLOWER, [good, crashed, bad], 1.05, False).state is State.SKIPPED
