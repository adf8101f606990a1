"""A user's git repository. A folder is only ever read, and an address is mirrored in the cache."""

import functools
import hashlib
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from clsyncbench.drivers.spec import Source, without_login
from clsyncbench.host.cache import cache_folder, remove_tree
from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import slug
from clsyncbench.records.schema import Commit

USUAL_BRANCHES = ("main", "master")
# git sets these for its hooks, and they would turn our commands on the user's own checkout.
_LOCAL_VARIABLES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|COMMON_DIR|PREFIX|SHALLOW_FILE)")


def environment_without_repository() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _LOCAL_VARIABLES.fullmatch(name)}


def git(folder: Path, *arguments: str) -> str:
    # A folder that is no repository must not be taken for the one that it lies in.
    environment = environment_without_repository() | {"GIT_CEILING_DIRECTORIES": str(folder.parent)}
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except FileNotFoundError:
        raise SetupError("a git: driver needs git, which is not installed") from None
    if done.returncode:
        raise SetupError(without_login(" ".join(done.stderr.split())) or f"git {arguments[0]} failed")
    return done.stdout.strip()


class Repository:
    def __init__(self, location: str, say: Callable[[str], None] = lambda _: None) -> None:
        self.location, self.shown, self.say = location, without_login(location), say
        self.is_local, self._is_fetched = Path(location).is_absolute(), False
        digest = hashlib.sha256(os.fsencode(self.shown)).hexdigest()[:6]
        mirror = cache_folder() / "repositories" / f"{slug(Source(location, '').project)}-{digest}"
        self.folder = Path(location) if self.is_local else mirror
        if self.is_local:
            try:
                self.git("rev-parse", "--git-dir")
            except SetupError as error:
                raise SetupError(f"{location} is not the top folder of a git repository: {error}") from None
        elif not mirror.is_dir():
            self.fetch()
        else:
            os.utime(mirror)

    def git(self, *arguments: str) -> str:
        return git(self.folder, *arguments)

    def fetch(self) -> None:
        """Once. A branch that cannot be brought up to date is an error, or an old commit would be measured."""
        if self.is_local or self._is_fetched:
            return
        self.say(f"Fetching {self.shown}")
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.folder.with_name(f".{self.folder.name}")
        try:
            with FileLock(f"{unfinished}.lock"):
                if not self.folder.is_dir():
                    remove_tree(unfinished)
                    git(self.folder.parent, "clone", "--quiet", "--mirror", "--", self.location, unfinished.name)
                    git(unfinished, "config", "remote.origin.url", self.shown)
                    unfinished.replace(self.folder)
                else:
                    self.git("fetch", "--quiet", "--prune", "--", self.location, "+refs/*:refs/*")
        except SetupError as error:
            raise SetupError(f"{self.shown} cannot be fetched: {error}") from None
        self._is_fetched = True

    def _lookup(self, revision: str) -> str:
        try:
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        except SetupError:
            return ""

    def commit(self, revision: str) -> str:
        if not (re.fullmatch(r"[0-9a-f]{7,}", revision) and self._lookup(revision)):
            self.fetch()
        if not (commit := self._lookup(revision)):
            raise SetupError(f"{self.shown} has no revision {revision!r}")
        return commit

    def _branches(self, *filters: str) -> list[str]:
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2)", *filters, "refs/heads", "refs/remotes")
        return [name for name in listed.splitlines() if not name.endswith("/HEAD")]

    def is_branch(self, revision: str) -> bool:
        return revision in self._branches()

    def branch_of(self, commit: str) -> str:
        """Of those that hold it, the main one if that does."""
        holding = self._branches("--contains", commit)
        return min(holding, key=lambda name: name.removeprefix("origin/") not in USUAL_BRANCHES, default="")

    def default_branch(self) -> str:
        """A checkout is often on a branch of the moment, so the usual names come first."""
        branches = self._branches()
        if not branches:
            raise SetupError(f"{self.shown} has no branch with a commit")
        usual = [name for name in USUAL_BRANCHES if name in branches] if self.is_local else []
        return next(name for name in (*usual, self.git("branch", "--show-current"), *branches) if name in branches)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return not self.git("rev-list", "--max-count=1", older, f"^{newer}")

    def parents(self, commit: str) -> list[str]:
        return self.git("rev-parse", f"{commit}^@").split()

    def after(self, older: str, newer: str) -> list[str]:
        """Along first parents, oldest first, with `newer` as the last."""
        return self.git("rev-list", "--first-parent", "--reverse", newer, f"^{older}").split()

    def subject(self, commit: str) -> str:
        return self.git("log", "--max-count=1", "--no-show-signature", "--format=%s", commit)

    def place(self, commit: str) -> Commit:
        dates = [int(line.partition(" ")[0]) for line in self.git("rev-list", "--timestamp", commit).splitlines()]
        return Commit(commit, max(dates), len(dates))

    def check_out(self, commit: str, folder: Path) -> None:
        """A clone that borrows the objects. Unlike a worktree, it leaves no trace in the repository."""
        git(folder.parent, "clone", "--quiet", "--shared", "--no-checkout", "--", str(self.folder), folder.name)
        git(folder, "fetch", "--quiet", "--update-shallow", "origin", commit)  # A shallow one lends nothing.
        git(folder, "checkout", "--quiet", "--detach", commit)
        if (folder / ".gitmodules").exists():
            # Submodules' addresses may be relative to the real origin's.
            origin = self.git("config", "--default", self.location, "remote.origin.url") if self.is_local else ""
            git(folder, "config", "remote.origin.url", origin or self.location)
            git(folder, "submodule", "--quiet", "update", "--init", "--recursive")


def opener(say: Callable[[str], None]) -> Callable[[str], Repository]:
    """For one command, which then fetches each repository once."""
    return functools.cache(lambda location: Repository(location, say))
