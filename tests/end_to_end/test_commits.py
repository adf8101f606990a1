"""A driver's repository, from the red night to the commit."""

import json
import re
import signal

import pytest

from tests.conftest import EVENT, ROOT, needs_x86
from tests.end_to_end.test_asv import published
from tools.driver_repository import BUILD, DriverRepository
from tools.faults import library_of

pytestmark = needs_x86
MAP = "roundtrip.launch(wait=map)"


@pytest.fixture
def repository(user):
    return DriverRepository(user.folder / "my driver", library_of("intel"))


def bisect(user, repository, case, status=0):
    ends = repository.spec(0), repository.spec("main")
    return user.json("bisect", *ends, "--build", BUILD, "-b", case, "--least-effect", "50", status=status)


def test_a_crash_is_found_past_a_commit_that_does_not_build_and_after_an_interruption(user, repository):
    culprit = repository.dozen(7, 5, "CRASH_IN_MAP")
    command = ["clsyncbench", "bisect", repository.spec(0), repository.spec("main"), "--build", BUILD, "-b", MAP]
    with user.start(*command) as process:
        while "is skipped" not in (line := process.stderr.readline()):
            assert line
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    done = user.shell(*command, "--format", "json")
    found = json.loads(done.stdout)
    assert (found["first_bad"], found["last_good"]) == (culprit, repository.commits[6])
    assert found["steps"][0]["state"] == "skipped" and "Resuming" in done.stderr and "is skipped" not in done.stderr
    assert not user.results.exists()


def test_what_cannot_be_told_is_a_range_and_equal_ends_are_said(user, repository):
    for changes in ({}, {"builds": False}, {"fault": "FAIL_START", "EVERY": 99}):
        repository.commit(**changes)
    found = bisect(user, repository, MAP, status=1)
    assert (found["first_bad"], found["range"]) == (None, repository.commits[1:])
    repository.commit(fault="NONE")
    found = bisect(user, repository, EVENT, status=1)
    assert (found["steps"], found["range"], "not found to differ" in found["reason"]) == ([], [], True)
    backwards = repository.spec("main"), repository.spec(0)
    assert "ancestor" in user("bisect", *backwards, "--build", BUILD, "-b", MAP, status=2).stderr


def test_the_commit_inside_a_merge_is_named(user, repository):
    repository.commit()
    repository.git("checkout", "--quiet", "-b", "feature")
    culprit = repository.commit(fault="CRASH_IN_MAP")
    repository.commit()
    repository.git("checkout", "--quiet", "main")
    repository.git("merge", "--quiet", "--no-ff", "--no-edit", "feature")
    assert bisect(user, repository, MAP)["first_bad"] == culprit


def test_asv_follows_the_commits_and_check_leads_to_the_bad_one(user, repository):
    repository.commit()
    user("init", "--git", "my driver")
    for number in range(1, 8):
        repository.commit(f"Part {number}", "SLOW_EVENT" if number == 4 else "", builds=number != 2, PERCENT=400)
    chosen = ("-b", r"launch\(wait=event")
    said = user.shell("asv", "run", "main~6..main", *chosen, status=2).stdout
    assert f"at {repository.commits[2][:10]}: its build failed" in said and "half done" in said
    assert "has been measured" in user.shell("asv", "run", "NEW", *chosen).stdout
    # An old commit, measured last, is not the newest.
    user.shell("asv", "run", "main~7..main", "--skip-existing", *chosen)
    assert [run.commits["git:my driver@main"].hash for run in user.runs()] == repository.commits[1:]
    (judgement,) = (one for one in user.json("check", "--least-effect", "100", status=1) if one["regression"])
    assert judgement["since"].endswith(f"{repository.commits[3][:10]} → {repository.commits[4][:10]}")
    assert f"First bad: {repository.commits[4]}" in user.shell("sh", "-c", judgement["bisect"]).stdout

    user.shell("asv", "publish")
    commits = published(user, "index.json")["revision_to_hash"]
    ((*_, jumps),) = published(user, "regressions.json")["regressions"]
    assert repository.commits[4] in [commits[str(jump[1])] for jump in jumps]
    assert (
        f"regression found: {repository.commits[4][:8]}"
        in user.shell("asv", "find", "main~4..main~2", chosen[1]).stdout
    )
    assert "slower" in user.shell("asv", "continuous", "main~3", *chosen, status=1).stdout
    assert float(re.search(r"([\d.]+) *\| roundtrip", user.shell("asv", "compare", "main~4", "main~3").stdout)[1]) > 2
    user.shell("asv", "continuous", "--factor", "2", "main~1", "main", *chosen)
    assert "half done" in user.shell("asv", "continuous", "main~5", *chosen, status=2).stdout
    assert len(user.runs()) == 7
    user("report")


def test_the_pull_request_recipe_summarizes_a_failure(user, repository):
    repository.commit()
    repository.commit(fault="CRASH_IN_MAP")
    script = (ROOT / "recipes" / "pull-request.yml").read_text().partition("run: |\n")[2]
    user.variables |= {"BUILD": BUILD, "CASES": "wait=map.$", "GITHUB_STEP_SUMMARY": str(user.folder / "summary.md")}
    user.shell("bash", "-eo", "pipefail", "-c", f"cd 'my driver'\n{script}", status=1)
    assert f"| failed | no ratio |  | {MAP} | crashed" in (user.folder / "summary.md").read_text()
