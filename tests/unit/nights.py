"""Made-up nights, and `check`'s verdicts on them."""

import numpy as np
from msgspec.structs import replace

from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.schema import FORMAT, Acceptance
from clsyncbench.verdicts.check import Checker
from clsyncbench.verdicts.history import History
from tests.conftest import CASES, EVENT, FINISH
from tools import synthetic

CASE, OTHER = CASES[FINISH], CASES[EVENT]


def nights(levels, case=CASE, far=None, noise=0.01, first=0, moved=2, seed=1):
    """A run for each level, with a new driver version wherever the level changes."""
    random, runs, version = np.random.default_rng(seed), [], 0
    for night, level in enumerate(levels):
        version += night > 0 and level != levels[night - 1]
        is_far = np.arange(10) < (far[night] if far else 0)
        times = 5e-6 * level * np.where(is_far, moved, 1) * np.exp(random.normal(0, noise) + random.normal(0, 0.02, 10))
        result = synthetic.result(case, times, core_trips_ns=tuple(np.where(is_far, 440, 100).tolist()))
        runs.append(
            synthetic.run(first + night, synthetic.target([result], synthetic.device(driver_version=f"1.{version}")))
        )
    return runs


def ending_in(*outcomes, case=CASE, first=0, **changes):
    def result(name):
        return synthetic.result(case, [1e-6] * 10) if name == "ok" else synthetic.no_number(case, Outcome(name))

    return [
        synthetic.run(first + night, synthetic.target([result(name)]), **changes) for night, name in enumerate(outcomes)
    ]


def with_results(run, *results, **changes):
    return replace(run, targets=(replace(run.targets[0], results=results, **changes),))


def together(*histories):
    """The cases of several histories, in one run a night."""
    return [
        replace(
            with_results(runs[0], *(run.targets[0].results[0] for run in runs)),
            benchmarks=sum((run.benchmarks for run in runs), ()),
        )
        for runs in zip(*histories, strict=True)
    ]


def checker(runs, accept=None, patterns=(), **options):
    history = History()
    for run in runs:
        history.add(run)
    acceptances = [Acceptance(FORMAT, runs[accept].id, "made-up", patterns)] if accept is not None else []
    return Checker(history, acceptances, **options)


def judged(runs, **options):
    return checker(runs, **options).judgements()


def verdicts(runs, **options):
    return [judgement.verdict for judgement in judged(runs, **options)]


def red(runs, **options):
    return [judgement for judgement in judged(runs, **options) if judgement.is_regression]
