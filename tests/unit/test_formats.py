"""What a released version stored opens whole, and a case keeps its identity."""

import dataclasses
import gzip
import json

import msgspec
import pytest
from msgspec.structs import replace

import clsyncbench
from clsyncbench.model import capabilities
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.declaration import Declaration
from clsyncbench.records import store
from clsyncbench.records.registry import CaseRegistry
from clsyncbench.verdicts.history import History
from clsyncbench.workflows.check import check
from tests.conftest import FROZEN, ROOT
from tests.unit.nights import nights, red, with_results

FORMAT_1 = FROZEN / "format1"


@pytest.mark.parametrize("path", store.json_files(FORMAT_1), ids=lambda path: path.stem)
def test_a_format_1_record_keeps_every_field(path):
    stored, run = json.loads(path.read_text()), store.read_run(path)
    opened = json.loads(msgspec.json.encode(run))
    for theirs, ours in zip(stored["targets"], opened["targets"], strict=True):
        assert len(theirs["device"].pop("capabilities")) == len(
            set(ours["device"].pop("capabilities")) & set(Capability)
        )
        assert ours["device"].pop("uuid") == ""
        assert all(result.pop("known_fault") for result in ours["results"] if result["outcome"] == "build_failed")
    assert {key: opened[key] for key in stored} == stored | {"format": 2}
    assert all(run.declared[result.benchmark].description for target in run.targets for result in target.results)


def test_format_1_exports_as_its_release_did(user):
    released = json.loads(gzip.decompress((FROZEN / "format1-export.json.gz").read_bytes()))
    exported = json.loads(user("export", "--results", FORMAT_1).stdout)
    assert [dict(list(row.items())[: len(released[0])]) for row in exported] == released


@pytest.mark.parametrize("machine", ["epyc-vm", "h100-host"])
def test_the_faults_that_format_1s_release_called_known_are_not_red(machine):
    assert [one for one in check(FORMAT_1, machine).judgements if one.is_regression] == []


def test_an_acceptance_of_format_1_still_counts(user):
    *_, path = user.store(*(runs := nights([1] * 8 + [2])))
    user("check", status=1)
    accepted = {"format": 1, "accepts": runs[-1].id, "machine": "made-up", "patterns": ["launch"]}
    path.with_name(f"{runs[-1].id}-abcdef.accepted.json").write_text(json.dumps(accepted))
    user("check")


def test_the_reference_runs_open_whole():
    shelf = store.open_shelf(ROOT / "results")
    assert len(list(shelf.runs())) == len(store.json_files(shelf.folder)) > 0


@pytest.mark.parametrize("folder", [FORMAT_1, ROOT / "results"], ids=["format 1", "reference"])
def test_sorted_keys_split_no_history(tmp_path, folder):
    for path in store.json_files(folder):
        (tmp_path / path.name).write_text(json.dumps(json.loads(path.read_text()), sort_keys=True, indent=1))
    assert clsyncbench.load(tmp_path)["case"].tolist() == clsyncbench.load(folder)["case"].tolist()


def test_rewording_a_capability_changes_no_verdict(monkeypatch):
    before = check(FORMAT_1, "h100-host").judgements
    monkeypatch.setitem(capabilities.WORDING, Capability.SEMAPHORES, "signal posts")
    assert check(FORMAT_1, "h100-host").judgements == before
    targets = [target for run in store.read_runs(FORMAT_1 / "h100-host", pytest.fail) for target in run.targets]
    assert "semaphores" in {capability for target in targets for capability in target.device.capabilities}


def test_a_history_goes_on_through_a_new_axis_with_a_default():
    *old, last = nights([1] * 8 + [2])
    (declaration,), (result,) = last.benchmarks, last.targets[0].results
    wider = dataclasses.replace(declaration, axes=("queue", "wait"), defaults={"queue": "plain"})
    results = [replace(result, params={"queue": queue, **result.params}) for queue in ("plain", "profiling")]
    runs = [*old, replace(with_results(last, *results), benchmarks=(wider,))]
    assert [judgement.case for judgement in red(runs)] == ["roundtrip.launch(queue=plain, wait=finish)"]
    history = History()
    for run in runs:
        history.add(run)
    assert [len(case.runs) for device in history.devices.values() for case in device.cases.values()] == [9, 1]


def test_a_default_that_changes_later_merges_no_two_cases():
    registry = CaseRegistry()
    old, new = (Declaration("a.b", "", axes=("group",), defaults={"group": group}) for group in (256, 128))
    assert registry.key(old, {"group": 256}) == registry.key(new, {"group": 256}) != registry.key(new, {"group": 128})
