"""Repositories, builds and their cache, and history in the order of commits. No driver is loaded."""

import os
from datetime import timedelta

import psutil
import pytest
from msgspec.structs import replace

from clsyncbench.drivers import cached
from clsyncbench.drivers.builds import BuildFailed, Builds
from clsyncbench.drivers.resolve import Resolver
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records import store
from clsyncbench.records.schema import Commit
from clsyncbench.workflows import cache, check
from tests.conftest import wait_until
from tests.unit.nights import ending_in
from tools.driver_repository import DriverRepository

COPY = 'cp settings.h "$PREFIX"'


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("CLSYNCBENCH_CACHE", str(tmp_path / "a cache"))
    monkeypatch.setenv("CLSYNCBENCH_LOCK", str(tmp_path / "lock"))
    made = DriverRepository(tmp_path / "my driver", "")
    for number in range(3):
        made.commit(PERCENT=number)
    return made


def source(text, build=COPY):
    return Resolver(print, build).one(text, "it").source


def everything_in(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_a_build_leaves_the_checkout_alone_even_from_a_hook(repository, monkeypatch):
    (repository.folder / "settings.h").write_text("work in progress")
    monkeypatch.setenv("GIT_DIR", str(repository.folder / ".git"))
    before = everything_in(repository.folder)
    prefix = Builds(print).prefix(source(repository.spec("main~1"), f"{COPY} && git rm -q Makefile"))
    assert "PERCENT 1" in (prefix / "settings.h").read_text()
    assert everything_in(repository.folder) == before


def test_builds_are_kept_by_commit_and_command(repository):
    said = []
    for revision, build in [("main", COPY), (2, COPY), (1, COPY), (2, f"{COPY}; true")]:
        Builds(said.append).prefix(source(repository.spec(revision), build))
    assert len(said) == len(cached.builds()) == 3


def test_the_oldest_builds_go_at_the_limit_but_none_in_use(repository, monkeypatch):
    monkeypatch.setenv("CLSYNCBENCH_BUILDS_GB", "0.0025")
    sources = [source(repository.spec(number), 'head -c 1000000 /dev/zero >"$PREFIX/x"') for number in range(3)]
    together = Builds(print)
    assert all(prefix.exists() for prefix in list(map(together.prefix, sources)))
    cache.prune(["*"], None, print)
    prefixes = [Builds(print).prefix(sources[number]) for number in (0, 1, 0, 2)]
    assert [prefix.exists() for prefix in prefixes] == [True, False, True, True]


def test_a_failed_build_shows_its_first_error_hides_secrets_and_is_tried_again(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("CI_TOKEN", "hunter22")
    wanted = source(
        repository.spec(0), f'test -e {tmp_path}/fixed && {COPY} || (echo "error: $CI_TOKEN"; seq 99; exit 3)'
    )
    with pytest.raises(BuildFailed, match="status 3") as failure:
        Builds(print).prefix(wanted)
    assert failure.value.excerpt.split("\n")[::6] == ["error: (hidden)", "99"]
    assert [item.kind for item in cached.builds()] == ["failed build"]
    (tmp_path / "fixed").touch()
    assert Builds(print).prefix(wanted).exists()
    with pytest.raises(BuildFailed, match="installed nothing"):
        Builds(print).prefix(source(repository.spec(0), "true"))


def test_nothing_that_a_build_started_runs_on(repository):
    prefix = Builds(print).prefix(source(repository.spec(0), 'sleep 600 & echo $! >"$PREFIX/pid"'))
    pid = int((prefix / "pid").read_text())
    wait_until(lambda: not any(one.pid == pid and one.info["cmdline"] for one in psutil.process_iter(["cmdline"])))


def test_an_address_is_fetched_each_time_and_a_shallow_clone_builds(repository, tmp_path):
    address = repository.folder.as_uri()
    assert source(f"git:{address}@main").commit == repository.commits[-1]
    newest = repository.commit(PERCENT=7)
    assert source(f"git:{address}@main").commit == newest
    repository.git("clone", "--quiet", "--depth=2", address, str(tmp_path / "shallow"))
    assert (Builds(print).prefix(source(f"git:{tmp_path}/shallow@HEAD^")) / "settings.h").exists()
    repository.folder.rename(tmp_path / "gone")
    assert source(f"git:{address}@{newest}").commit == newest
    with pytest.raises(SetupError, match="cannot be fetched"):
        source(f"git:{address}@main")


def test_what_is_no_repository_or_revision_is_named(repository):
    (repository.folder / "inner").mkdir()
    for text, words in [
        (f"git:{repository.folder}/inner@main", "not the top"),
        (repository.spec("--all"), "no revision"),
    ]:
        with pytest.raises(SetupError, match=words):
            source(text)


def test_a_commit_alone_joins_its_branchs_history(repository):
    repository.git("checkout", "--quiet", "-b", "feature")
    repository.commit()
    resolver = Resolver(print, COPY)

    def names(*revisions):
        return [
            spec.alias.partition("@")[2]
            for spec in resolver.for_history(resolver.drivers(map(repository.spec, revisions)))
        ]

    assert names(0) == names("main~1") == names("main") == ["main"]
    assert names("HEAD") == ["feature"]
    assert names("main~1", "main") == ["main~1", "main"]
    assert resolver.reference(repository.spec("main")) == resolver.reference(repository.spec(2))


def test_commits_are_in_order_whatever_their_dates(repository, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
    repository.commit()
    places = [Resolver(print).repository(str(repository.folder)).place(one).order for one in repository.commits]
    assert places == sorted(set(places))


def stored_at_commits(folder, *commits_and_outcomes, first=0):
    numbers, outcomes = zip(*commits_and_outcomes, strict=True)
    for number, run in zip(numbers, ending_in(*outcomes, first=first), strict=True):
        commit = Commit(f"{number}" * 40, 0, number)
        store.save(
            folder, replace(run, commits={"system": commit}, targets=(replace(run.targets[0], commit=commit.hash),))
        )


def test_measuring_an_old_commit_later_clears_no_red_and_narrows_where_it_began(tmp_path):
    def red():
        return [one.builds for one in check.check(tmp_path, "made-up").judgements if one.is_regression]

    stored_at_commits(tmp_path, (1, "ok"), (5, "crashed"), (2, "ok"), (4, "crashed"))
    assert red() == [("2" * 10, "4" * 10)]
    check.accept(tmp_path, "made-up", [], "", "")
    stored_at_commits(tmp_path, (3, "ok"), (6, "crashed"), first=4)
    assert red() == []


def test_pruning_takes_only_what_is_old_or_named(repository):
    old, new = (Builds(print).prefix(source(repository.spec(number))) for number in (0, 1))
    for path in (old, f"{old}.log"):
        os.utime(path, (0, 0))
    (theirs := old.parents[1] / "theirs").mkdir()
    assert [item.path for item in cache.prune([], None, print)] == [old]
    assert cache.prune([new.name], timedelta(days=1), print) == []
    with pytest.raises(SetupError, match="nothing named"):
        cache.prune(["theirs"], None, print)
    cache.prune(["*"], None, print)
    assert (cached.everything(), theirs.exists()) == ([], True)
