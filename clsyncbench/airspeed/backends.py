"""What stands in for asv's repository, environments and benchmark processes."""

import json
import re
from pathlib import Path
from typing import Any, ClassVar

from asv.environment import Environment
from asv.repo import NoSuchNameError, Repo
from asv.runner import Spawner
from asv_runner.benchmarks.track import TrackBenchmark

from clsyncbench.airspeed.benchmarks import asv_functions
from clsyncbench.airspeed.views import Revision
from clsyncbench.model.outcomes import CaseAborted
from clsyncbench.model.text import log_safe

BRANCH = "main"


class Runs(Repo):  # type: ignore[misc]
    """A history with one branch, oldest first."""

    dvcs = "runs"
    _default_branch = BRANCH
    revisions: ClassVar[list[Revision]] = []

    def __init__(self, _url: str, _mirror: str) -> None:
        self.places = {revision.hash: place for place, revision in enumerate(self.revisions)}

    @classmethod
    def url_match(cls, _url: str) -> bool:
        return False

    def pull(self) -> None:
        """Records arrive by copying."""

    def get_hash_from_name(self, name: str | None) -> str:
        if name in self.places:
            return str(name)
        found = re.fullmatch(r"(.*?)(?:~(\d+)|(\^*))", name or BRANCH, re.DOTALL)
        assert found is not None
        base, back = found[1], int(found[2] or len(found[3]))
        fitting = [
            place
            for place, revision in enumerate(self.revisions)
            if base in (BRANCH, "HEAD", revision.tag, *revision.names)
            or (len(base) > 3 and revision.hash.startswith(base))
        ]
        if not fitting or fitting[-1] < back:
            raise NoSuchNameError(name)
        return self.revisions[fitting[-1] - back].hash

    def get_name_from_hash(self, commit: str) -> str | None:
        return self.revisions[self.places[commit]].names[0] if commit in self.places else None

    def get_date(self, commit: str) -> int:
        return self.revisions[self.places[commit]].date_ms

    def get_date_from_name(self, name: str) -> int:
        return self.get_date(self.get_hash_from_name(name))

    def get_tags(self) -> dict[str, str]:
        tags: dict[str, str] = {}
        for revision in self.revisions:
            if revision.tag:
                tags[f"{revision.tag} ({revision.hash[:8]})" if revision.tag in tags else revision.tag] = revision.hash
        return tags

    def get_revisions(self, commits: set[str]) -> dict[str, int]:
        return {commit: self.places[commit] for commit in commits}

    def get_branch_commits(self, _branch: str | None) -> list[str]:
        return list(reversed(self.places))

    def get_range_spec(self, older: str, newer: str) -> str:
        return f"{older}..{newer}"

    def get_new_range_spec(self, latest: str, _branch: str | None = None) -> str:
        return f"{latest}..{BRANCH}"

    def get_hashes_from_range(self, span: str) -> list[str]:
        older, _, newer = span.removesuffix("^!").rpartition("..")
        last = self.places[self.get_hash_from_name(newer)]
        first = self.places[self.get_hash_from_name(older)] + 1 if older else last if span.endswith("^!") else 0
        return [revision.hash for revision in reversed(self.revisions[first : last + 1])]


def _benchmarks() -> list[Any]:
    return [TrackBenchmark(vars(track)["benchmark_name"], track, [track]) for track in asv_functions().values()]


class DriverEnvironment(Environment):  # type: ignore[misc]
    """asv's own Python, and one device of one driver."""

    tool_name = "opencl"
    matches_python_fallback = False

    def __init__(self, conf: Any, python: str, requirements: dict[str, str], variables: dict[Any, str]) -> None:
        self._requirements = requirements
        super().__init__(conf, python, requirements, variables)

    @property
    def name(self) -> str:
        return self._requirements.get("line", "opencl")

    def create(self) -> None:
        """Drivers are downloaded when they are measured, and by `asv setup`."""

    def install_project(self, _conf: Any, _repo: Any, _commit: str) -> None:
        """Drivers are built when they are measured."""

    def run(self, arguments: list[str], **_: Any) -> tuple[str, str, int]:
        """asv asks this to discover or to check the benchmarks. Loading the catalogue has done both."""
        if arguments[1] == "discover":
            plain = (str, int, float, list, dict)
            listing = [
                {key: value for key, value in vars(one).items() if isinstance(value, plain) and key[0] != "_"}
                for one in _benchmarks()
            ]
            Path(arguments[3]).write_text(json.dumps(listing))
        return "", "", 0


class InProcess(Spawner):  # type: ignore[misc]
    """The benchmarks only look a number up, which is not worth a process each."""

    def __init__(self, environment: Any, folder: str) -> None:
        super().__init__(environment, folder)
        self.benchmarks = {benchmark.name: benchmark for benchmark in _benchmarks()}

    def run(self, name: str, result_file_name: str, **_: Any) -> tuple[str, int]:
        name, _dash, index = name.partition("-")
        if index:
            self.benchmarks[name].set_param_idx(int(index))
        try:
            Path(result_file_name).write_text(json.dumps(self.benchmarks[name].do_run()))
        except CaseAborted as failure:
            return log_safe(str(failure)), 1
        return "", 0
