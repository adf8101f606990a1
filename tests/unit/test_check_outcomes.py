"""No false green: failures, the newest run, and where records lie."""

import shutil
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

import clsyncbench
from clsyncbench.model.outcomes import Outcome, SetupError
from clsyncbench.records import store
from clsyncbench.records.schema import DriverError
from clsyncbench.workflows.check import accept, check
from tests.conftest import CASES, FINISH
from tests.unit.nights import CASE, OTHER, checker, ending_in, nights, red, together, verdicts, with_results
from tools import synthetic
from tools.synthetic import no_number, target

RACY = CASES["roundtrip.second_queue(flush=yes)"]


def dated(run, hours_ago, **changes):
    started = datetime.now(UTC) - timedelta(hours=hours_ago)
    return replace(run, id=store.new_id(started), started=started, **changes)


def checked(user, machine="made-up", **options):
    return [one for one in check(user.results, machine, **options).judgements if one.is_regression]


@pytest.mark.parametrize(
    ("outcomes", "verdict"),
    [
        (["wrong"], "failed"),
        (["wrong"] * 8, "failed"),
        (["ok", "error"], "failed"),
        (["unsupported", "crashed", "crashed"], "failed"),
        (["ok", "unsupported", "unsupported"], "lost"),
        (["wrong", "unsupported"], "lost"),
    ],
)
def test_a_failure_is_red_whatever_came_before_until_it_is_accepted(outcomes, verdict):
    runs = ending_in(*outcomes)
    assert [judgement.verdict for judgement in red(runs) if judgement.case] == [verdict]
    later = [*runs, *ending_in(outcomes[-1], first=20)]
    assert red(later)
    assert not [one for one in red(later, accept=len(runs) - 1) if one.case]


def test_an_accepted_failure_is_shown_and_covers_no_other():
    assert verdicts(ending_in("wrong", "wrong"), accept=0) == ["known"]
    assert (
        verdicts(ending_in("wrong", "crashed"), accept=0)
        == verdicts(ending_in("wrong", "ok", "wrong"), accept=0)
        == ["failed"]
    )


def test_a_failure_is_red_under_a_new_method_or_driver_name():
    passed, failed = ending_in("ok", "wrong")
    result = failed.targets[0].results[0]
    assert red([passed, with_results(failed, replace(result, version=9))])
    assert red([passed, replace(with_results(failed, result, spec="intel==9", driver="intel==9"), specs=("intel==9",))])


def test_a_known_fault_is_shown_and_is_red_only_where_the_case_worked():
    passed, failed = ending_in("ok", "build_failed")
    known = with_results(failed, replace(failed.targets[0].results[0], known_fault="it cannot link"))
    assert (verdicts([known]), verdicts([passed, known])) == (["known"], ["failed"])


@pytest.mark.parametrize("mode", ["quick", "soak"])
def test_one_short_process_finds_a_failure_but_clears_none(mode):
    assert red([*ending_in("wrong"), *ending_in("ok", first=1, mode=mode)])
    assert red([*ending_in("ok"), *ending_in("wrong", first=1, mode=mode)])
    assert not red(ending_in("wrong", "ok", mode=mode))


def test_neither_an_interrupted_run_nor_a_look_at_another_driver_clears_a_failure():
    look = ending_in("ok", case=OTHER, first=2, narrowed=True)
    assert red([*ending_in("wrong"), *ending_in("ok", first=1, complete=False), *look])
    gone = ending_in("ok", specs=("system", "new"), problems=(DriverError("new", "new", "it cannot be loaded"),))
    assert [judgement.subject for judgement in red([*gone, *look])] == ["Driver new"]
    assert not red([*gone, *ending_in("ok", first=1)])


def test_what_is_not_promised_is_lost_only_after_two_quiet_nights():
    runs = together(ending_in("ok", "unsupported", "unsupported", case=RACY), ending_in("ok", "ok", "ok"))
    assert (bool(red(runs[:2])), bool(red(runs))) == (False, True)
    assert not red([with_results(run, *run.targets[0].results, other_load_cores=0.4) for run in runs])


def test_a_run_in_which_nothing_could_run_is_not_green():
    assert [judgement.verdict for judgement in red(ending_in("unsupported"))] == ["broken"]


def test_a_capability_driver_or_device_that_is_gone_is_red_until_accepted():
    first, second = nights([1, 1])
    results = second.targets[0].results
    for change in (
        {"targets": (target(results, synthetic.device(capabilities=())),)},
        {"targets": (target(results, synthetic.device(name="Another")),)},
        {"problems": (DriverError("intel", "intel", "it cannot be loaded"),)},
    ):
        assert red([first, replace(second, **change)])
        assert not red([first, replace(second, **change)], accept=1)


def test_a_driver_taken_out_of_the_job_stops_being_red_but_a_look_at_another_clears_nothing():
    broken, sound = target([no_number(CASE, Outcome.WRONG)], spec="old", driver="old"), ending_in("ok")[0].targets[0]
    both, one = synthetic.run(0, broken, sound), synthetic.run(1, sound)
    assert not red([both, one])
    assert "old is out of the job" in " ".join(checker([both, one]).notes())
    assert red([both, replace(one, narrowed=True)])
    assert red([both, replace(one, narrowed=True, matrix=("old", "system"))])
    assert not red([both, replace(one, narrowed=True, matrix=("system",))])


def test_each_of_a_nights_separate_runs_is_judged():
    broken = synthetic.run(0, target([no_number(CASE, Outcome.WRONG)], spec="other", driver="other"))
    (sound,) = ending_in("ok")
    assert red([dated(broken, 2), dated(sound, 1)])
    assert not red([dated(broken, 25), dated(sound, 1)])
    by_asv = dated(replace(broken, specs=("other", "system"), matrix=("other", "system")), 2)
    assert red([by_asv, dated(sound, 1)])
    assert not red([by_asv, dated(sound, 1, matrix=("system",))])


def test_a_deleted_benchmark_stops_being_red():
    failed = together(ending_in("error", case=RACY), ending_in("ok"))
    assert red([*failed, *ending_in("ok", first=1, narrowed=True)])
    assert not red([*failed, *ending_in("ok", first=1)])


@pytest.mark.parametrize("look", [{"mode": "quick"}, {"narrowed": True}])
def test_a_look_at_one_case_does_not_pass_for_the_job(user, look):
    (job,), (one,) = together(ending_in("ok"), ending_in("ok", case=OTHER)), ending_in("ok")
    user.store(dated(job, 500), dated(one, 1, **look))
    (stale,) = checked(user, max_age=timedelta(hours=36))
    assert "500.0 hours old" in stale.reason
    accept(user.results, "made-up", (), "", "")
    assert not checked(user, max_age=timedelta(hours=36))


def test_a_job_that_always_chooses_its_cases_passes_max_age(user):
    user.store(*(dated(run, age, narrowed=True) for run, age in zip(ending_in("ok", "ok"), (500, 1), strict=True)))
    assert not checked(user, max_age=timedelta(hours=36))


def test_a_run_dated_next_year_hides_nothing(user):
    future, failed = ending_in("ok", "wrong")
    user.store(dated(future, -9000), dated(failed, 100))
    reasons = " ".join(one.reason for one in checked(user, max_age=timedelta(hours=36)))
    assert all(words in reasons for words in ("in the future", "past --max-age", "wrong: planted"))


@pytest.mark.parametrize("way", ["subfolder", "link", "renamed"])
def test_every_command_finds_records_wherever_they_lie(user, way):
    *old, _ = user.store(*nights([1] * 8 + [2]))
    elsewhere = (
        user.folder / "archive" if way == "link" else user.results / ("made-up/1996" if way == "subfolder" else "x")
    )
    elsewhere.mkdir()
    for number, path in enumerate(old):
        shutil.move(path, elsewhere / (f"{9 - number}.json" if way == "renamed" else path.name))
    if way == "link":
        (user.results / "linked").symlink_to(elsewhere)
        (elsewhere / "loop").symlink_to(user.results)
    assert [one.verdict for one in checked(user)] == ["slower"]
    assert len(clsyncbench.load(user.results)) == 9


def test_a_link_to_a_folder_that_is_gone_is_named(user):
    user.store(*nights([1]))
    (user.results / "made-up" / "1995").symlink_to(user.folder / "unmounted")
    assert "1995 is left out" in str(*check(user.results, "made-up").unreadable)


def test_a_name_that_changes_every_night_turns_red_and_many_new_nodes_do_not(user):
    user.store(*(replace(run, machine=f"pod-{night}") for night, run in enumerate(nights([1] * 3))))
    assert "pod-0" in check(user.results, "pod-1").notes[0]
    assert "seems to change with every run" in checked(user, "pod-2")[0].reason
    shutil.rmtree(user.results)
    user.store(*(dated(run, 1 - node / 100, machine=f"node-{node}") for node, run in enumerate(nights([1] * 5))))
    assert not checked(user, "node-4")


@pytest.mark.parametrize("hosts", [({"id": "aaaaaa"}, {"id": "bbbbbb"}), ({"cpu": "One"}, {"cpu": "Two"})])
def test_two_hosts_of_one_name_have_a_history_each(user, hosts):
    runs = nights([1, 3] * 8 + [3])
    user.store(
        *(replace(run, machine="ubuntu", host=replace(run.host, **hosts[night % 2])) for night, run in enumerate(runs))
    )
    first, second = clsyncbench.load(user.results)["machine"].unique()
    assert (len(checked(user, first)), len(checked(user, second))) == (1, 0)
    with pytest.raises(SetupError, match="several hosts"):
        checked(user, "ubuntu")


def test_identical_devices_at_one_address_hide_no_slowdown():
    tile = synthetic.device(pci_address="0000:03:00.0")
    runs = [
        replace(slow, targets=(target(slow.targets[0].results, tile), target(steady.targets[0].results, tile, twin=1)))
        for slow, steady in zip(nights([1] * 8 + [3]), nights([1] * 9), strict=True)
    ]
    assert [(one.subject, one.verdict) for one in red(runs)] == [("Card with system:acme", "slower")]


def test_accept_takes_one_device_or_driver_and_lists_what_it_cleared(user):
    def cards(run, *names):
        return replace(
            run, targets=tuple(target(run.targets[0].results, synthetic.device(name=name)) for name in names)
        )

    *old, last = nights([1] * 8 + [2])
    user.store(*(cards(run, "Kept", "Kept too") for run in old), cards(last, "Kept too"))
    assert "matches none of" in user("accept", "--driver", "nvidia", status=2).stderr
    said = user("accept", "--device", "Kept").stdout
    assert "missing" in said and "slower" not in said
    assert [one.verdict for one in checked(user)] == ["slower"]
    assert FINISH in user("accept", "--driver", "system").stdout
    assert not checked(user)


def test_the_command_says_when_history_is_short_and_writes_its_files(user):
    assert "clsyncbench run" in user("check", status=2).stderr
    user.store(*nights([1, 1]))
    assert "too little history" in user("check").stdout
    assert "made-up" in user("check", "--machine", "other", status=2).stderr
    user("check", "--max-age", "2d", status=1)
    user.store(dated(synthetic.run(3, target([no_number(CASE, Outcome.WRONG, "<&\x07>")])), 0))
    user("check", "--max-age", "2d", "--junit", "out/check.xml", "--markdown", "check.md", status=1)
    (failure,) = ElementTree.parse(user.folder / "out/check.xml").iter("failure")
    assert "<&" in failure.get("message")
    assert f"-b '{FINISH}'" in (user.folder / "check.md").read_text()


def test_a_path_that_this_machine_never_measured_gets_no_command(user):
    (run,) = ending_in("wrong")
    user.store(
        replace(with_results(run, *run.targets[0].results, spec="nightly", driver="nightly"), specs=("nightly",))
    )
    assert [one.rerun for one in checked(user)] == [""]


def test_an_unreadable_newest_record_cannot_pass(user):
    oldest, _, newest = user.store(*nights([1, 1, 1]))
    oldest.write_text("{")
    assert oldest.name in user("check").stderr
    newest.write_bytes(newest.read_bytes()[:200])
    assert newest.name in user("check", status=1).stdout
