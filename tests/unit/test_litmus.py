"""What a proof of a memory order remembers within one worker."""

import functools
from types import SimpleNamespace

import pytest

from clsyncbench.model.outcomes import CaseAborted, NotSeen, Outcome
from clsyncbench.sampling import litmus


@pytest.fixture
def device():
    return SimpleNamespace(remember=functools.cache(lambda _key, find: find()))


def test_a_proof_that_stalls_is_tried_once(device, monkeypatch):
    tried = []

    def stall(_device, _test, order, _partner):
        tried.append(order)
        raise NotSeen(Outcome.TIMEOUT, "stalled")

    monkeypatch.setattr(litmus, "_play", stall)
    for order in ("acq_rel", "acq_rel", "fence"):
        litmus.prove_order(device, order, "groups")
    assert tried == ["acq_rel", "fence"]


def test_a_forbidden_result_counts_even_after_another_test_has_stalled(device, monkeypatch):
    def play(_device, test, _order, _partner):
        if test is not litmus.TESTS["store_buffering"]:
            raise NotSeen(Outcome.TIMEOUT, "stalled")
        return litmus.Counts(1000, 3, is_allowed=False)

    monkeypatch.setattr(litmus, "_play", play)
    for attempt in (
        functools.partial(litmus.play_litmus, device, "store_buffering"),
        functools.partial(litmus.prove_order, device),
    ):
        with pytest.raises(CaseAborted, match="3 of 1000 instances of store_buffering"):
            attempt("fence", "groups")
