import numpy as np
import pytest
from msgspec.structs import replace

from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.schema import Declarations
from clsyncbench.verdicts.comparison import judge_pair
from tests.conftest import CASES, CATALOGUE, FINISH
from tools import synthetic

CASE = CASES[FINISH]
DECLARED = Declarations({benchmark.name: benchmark.declaration for benchmark in CATALOGUE.benchmarks})


def times(seed, count=10, level=1.0, spread=0.01):
    return 5e-6 * level * np.exp(np.random.default_rng(seed).normal(0, spread, count))


def side(seed, far=0, level=1.0, case=CASE, moved=2):
    is_far = np.arange(10) < far
    return synthetic.result(
        case,
        times(seed, 10, level) * np.where(is_far, moved, 1),
        core_trips_ns=tuple(np.where(is_far, 440, 100).tolist()),
    )


def judged(before, after, paired=False):
    return judge_pair("", before, after, DECLARED, 140, 1.05, paired)


@pytest.mark.parametrize(("level", "verdict"), [(1, "same"), (1.03, "same"), (1.08, "slower"), (0.9, "faster")])
def test_pairs_cancel_what_the_host_did_to_both(level, verdict):
    host = np.exp(np.random.default_rng(9).normal(0, 0.5, 16))
    judgement = judged(
        *(synthetic.result(CASE, times(seed, 16, one) * host) for seed, one in enumerate([1, level])), paired=True
    )
    assert judgement.verdict == verdict
    assert judgement.ratio == pytest.approx(level, rel=0.01)


def test_a_verdicts_interval_covers_nine_times_in_ten():
    pairs = ([synthetic.result(CASE, times(2 * seed + side, 16)) for side in (0, 1)] for seed in range(500))
    assert 0.87 <= np.mean([one.low < 1 < one.high for one in (judged(*pair, paired=True) for pair in pairs)]) <= 0.93


def test_paired_verdicts_are_rarely_false_even_with_outlying_processes():
    random = np.random.default_rng(0)

    def noisy():
        return synthetic.result(
            CASE, 5e-6 * np.exp(random.normal(0, 0.07, 16)) * np.where(random.random(16) < 0.03, 2.8, 1)
        )

    assert not any(judged(noisy(), noisy(), paired=True).verdict == "slower" for _ in range(500))


@pytest.mark.parametrize(("level", "verdict"), [(1, "inconclusive"), (1.15, "inconclusive"), (1.4, "slower")])
def test_two_separate_runs_show_only_a_large_change_and_rule_no_small_one_out(level, verdict):
    assert judged(side(0), side(1, level=level)).verdict == verdict


def test_only_processes_that_met_one_distance_are_compared():
    assert judged(side(0, 3), side(1, 7)).verdict != "slower"
    assert judged(side(0, 7), side(1, 3, 1.5)).verdict == "slower"
    unbridged = judged(side(0, 0), side(1, 10, 20))
    assert (unbridged.verdict, unbridged.ratio, unbridged.before) == ("inconclusive", None, None)


@pytest.mark.parametrize("shared", [1, 2, 3, 4, 5])
def test_a_gross_slowdown_shows_in_a_few_processes_at_one_distance(shared):
    judgement = judged(side(0, 0), side(1, 10 - shared, 20))
    assert (judgement.verdict, judgement.ratio) == ("slower", pytest.approx(20, rel=0.05))


def test_a_case_that_the_distance_does_not_move_is_compared_across_distances():
    chase = CASES["pointers.chase(bits=32, live=1, kib=16)"]
    assert judged(side(0, 0, case=chase), side(1, 10, 2, chase, moved=1)).verdict == "slower"


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(
    ("change", "measure"),
    [
        ({"p99_over_median": 200}, "p99"),
        ({"cpu_over_median": 30}, "CPU time"),
        ({"growth_bytes": 4096}, "memory growth"),
    ],
)
def test_a_tail_cpu_time_or_a_leak_is_a_regression_under_an_unchanged_median(change, measure, paired):
    judgement = judged(synthetic.with_tails(side(0)), synthetic.with_tails(side(1), **change), paired)
    assert (judgement.verdict, judgement.measure) == ("slower", measure)
    assert judgement.after > 10 * judgement.before


@pytest.mark.parametrize(
    ("before", "after", "verdict", "red"),
    [
        ("ok", "wrong", "failed", True),
        ("unsupported", "crashed", "failed", True),
        ("ok", "unsupported", "lost", True),
        ("wrong", "wrong", "known", False),
        ("wrong", "ok", "gained", False),
        ("unsupported", "unsupported", "unjudged", False),
    ],
)
def test_a_change_of_outcome(before, after, verdict, red):
    judgement = judged(
        *(side(0) if name == "ok" else synthetic.no_number(CASE, Outcome(name)) for name in (before, after))
    )
    assert (judgement.verdict, judgement.is_regression) == (verdict, red)


@pytest.mark.parametrize("change", [{"version": 9}, {"source": "edited"}])
def test_another_method_or_kernel_is_not_compared(change):
    assert judged(side(0), replace(side(1, level=3), **change)).verdict == "unjudged"


def test_stored_runs_of_two_machines_are_compared_worst_first_and_the_printed_command_works(user):
    chosen = CATALOGUE.select(["roundtrip.launch"])[:3]

    def run(night, levels, **changes):
        results = [synthetic.result(case, times(night, 10, level)) for case, level in zip(chosen, levels, strict=True)]
        return synthetic.run(night, synthetic.target(results), **changes)

    old, new = run(0, [1, 1, 1], label="old"), run(1, [0.5, 1.5, 3], machine="other")
    user.results = user.folder / "else where"
    _, path, _ = user.store(old, new, replace(run(2, [1, 1, 1]), mode="quick", label="quick"))
    stored = ("compare", "--runs", "--results", user.results)
    judgements = user.json(*stored, "old", new.id, "--least-effect", "20", status=1)
    assert [(j["case"], j["verdict"]) for j in judgements] == [
        (chosen[2].name, "slower"),
        (chosen[1].name, "slower"),
        (FINISH, "faster"),
    ]
    assert "--least-effect 20" in judgements[0]["rerun"]
    assert "5.0" in user.shell("sh", "-c", judgements[0]["rerun"], status=1).stdout.replace("4.9", "5.0")
    assert "| faster |" in user(*stored, "old", path, "-b", FINISH, "--format", "markdown").stdout
    assert "cannot be compared" in user(*stored, "old", "quick", status=2).stderr
    assert "several runs" in user(*stored, "1996", "old", status=2).stderr


def test_a_run_never_differs_from_itself(user):
    racy = CASES["roundtrip.second_queue(flush=no)"]
    results = [
        side(0),
        synthetic.no_number(CASES["roundtrip.pyopencl"], Outcome.WRONG),
        synthetic.no_number(racy, Outcome.UNSUPPORTED),
    ]
    (path,) = user.store(synthetic.run(0, synthetic.target(results)))
    assert [one["verdict"] for one in user.json("compare", "--runs", path, path)] == ["known", "same", "unjudged"]
