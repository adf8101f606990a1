"""asv's commands where the x axis is a driver's own commits."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log
from asv.repo import get_repo

from clsyncbench.airspeed.configuration import Project
from clsyncbench.airspeed.running import ASV_FAILURE, choice_of, chosen_environments, run_and_show
from clsyncbench.catalogue.benchmark import Case
from clsyncbench.drivers.git import Repository
from clsyncbench.drivers.resolve import Resolver
from clsyncbench.drivers.spec import Spec
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records import store
from clsyncbench.records.identity import short_commit
from clsyncbench.reports.bisection import bisection_tables
from clsyncbench.reports.console import progress, say, show
from clsyncbench.reports.verdicts import verdict_tables
from clsyncbench.supervisor.lockstep import workers_that_fit
from clsyncbench.verdicts.judgement import Verdict
from clsyncbench.workflows import bisect, compare
from clsyncbench.workflows.run import SETS
from clsyncbench.workflows.settings import machine_name

MAX_COMMITS = 1000
# Commits that are measured side by side. All are built first, and an interruption loses no more than these.
MAX_TOGETHER = 12


def open_repository(project: Project, conf: Any, resolver: Resolver, fetch: bool) -> Repository:
    """asv then reads the same folder as we do, and makes no mirror of its own."""
    repository = resolver.repository(project.repository)
    if fetch:
        repository.fetch()
    conf.repo = str(repository.folder)
    conf.branches = [branch or repository.default_branch() for branch in conf.branches]
    for branch in conf.branches:
        get_repo(conf).get_hash_from_name(branch)
    return repository


def _measured(project: Project, args: Namespace) -> dict[str, dict[str, bool]]:
    """By commit, on this machine: has each case failed? One that gave no device has the empty name."""
    found: dict[str, dict[str, bool]] = {}
    shelf, machine = store.open_shelf(project.records), machine_name(args.machine)
    for name in {entry.machine for entry in shelf.entries if entry.header.machine == machine}:
        for run in (run for run in shelf.runs(name) if run.complete and (args.quick or run.mode == "default")):
            for spec, commit in run.commits.items():
                results = [result for target in run.targets if target.spec == spec for result in target.results]
                cases = found.setdefault(commit.hash, {})
                cases.pop("", None)
                cases |= {result.name: result.is_fault for result in results} or {"": True}
    return found


def _named_commits(conf: Any, span: str | None, existing: Sequence[str]) -> list[str]:
    """What asv means by a range, newest first."""
    repo = get_repo(conf)
    if span in ("NEW", "ALL"):
        return list(repo.get_new_branch_commits(conf.branches, existing if span == "NEW" else []))
    if span is None or span in ("HEAD", "EXISTING", "TAGS"):
        names = {None: conf.branches, "HEAD": ["HEAD"], "EXISTING": existing}.get(span)
        names = list(reversed(repo.get_tags())) if names is None else names
    elif span.startswith("HASHFILE:"):
        file = span.removeprefix("HASHFILE:")
        names = (sys.stdin.read() if file == "-" else Path(file).read_text("utf-8-sig", "replace")).split()
    else:
        try:
            return list(repo.get_hashes_from_range(span))
        except util.ProcessError:
            raise SetupError(f"git does not know the range {span!r}") from None
    return list(dict.fromkeys(map(repo.get_hash_from_name, names)))


def _is_skipped(args: Namespace, failed: dict[str, bool], cases: Sequence[Case]) -> bool:
    """A commit is measured with all its chosen cases, or not at all."""
    skipped = {False: args.skip_existing_successful, True: args.skip_existing_failed, None: False}
    states = [failed.get(case.name, failed.get("")) for case in cases]
    return args.skip_existing_commits or all(skipped[one] or (args.skip_existing and one is not None) for one in states)


def _batches(
    project: Project, conf: Any, args: Namespace, repository: Repository, commits: list[str]
) -> Iterator[list[Spec]]:
    """Oldest first, so that each batch has the one before as its baseline."""
    on_branch = {branch: set(repository.git("rev-list", branch, "--").split()) for branch in conf.branches}
    sides = []
    for commit in sorted(commits, key=lambda commit: repository.place(commit).order):
        branch = next((branch for branch in on_branch if commit in on_branch[branch]), None)
        lines = chosen_environments(project.at(branch or repository.branch_of(commit) or commit), args.env_spec)
        sides.append(
            [
                replace(one.at_commit(commit), name=f"{one.name}:{short_commit(commit)}", stored_name=one.name)
                for one in lines
            ]
        )
    count = max(1, min(MAX_TOGETHER, workers_that_fit() - 1) // len(sides[0]))
    for start in range(0, len(sides), count):
        yield [spec for specs in sides[start : start + count] for spec in specs]


def run_range(project: Project, conf: Any, args: Namespace, asv_run: Callable[..., Any]) -> int:
    resolver = Resolver(say, project.build)
    repository = open_repository(project, conf, resolver, fetch=not args.no_pull)
    (cases, _), measured = choice_of(conf, args).cases(), _measured(project, args)
    commits = _named_commits(conf, args.range, list(measured))
    if args.date_period:
        commits = get_repo(conf).filter_date_period(commits, args.date_period, measured if args.range == "NEW" else ())
    if args.steps:
        commits = util.pick_n(commits, args.steps)
    if not commits and args.range != "NEW":
        raise SetupError(f"the range {args.range!r} holds no commit")
    if not (commits := [one for one in commits if not (one in measured and _is_skipped(args, measured[one], cases))]):
        log.info("Every commit asked for has been measured on this machine.")
        return 0
    if len(commits) > MAX_COMMITS:
        raise SetupError(f"that is {len(commits)} commits, and {MAX_COMMITS} is the most; give a range, or --steps")
    matrix = resolver.drivers(spec for branch in conf.branches for spec in project.at(branch, "0" * 40))
    batches = _batches(project, conf, args, repository, commits)
    return max(run_and_show(project, conf, args, asv_run, specs, matrix) for specs in batches)


def pair_folder(conf: Any, base: str, head: str) -> Path:
    """The records of `asv continuous`, which are for `asv compare` and for no history."""
    return Path(f"{conf.results_dir}-continuous", f"{base[:12]}-{head[:12]}")


def continuous(project: Project, conf: Any, args: Namespace, _original: Callable[..., Any]) -> int:
    """0 if nothing is worse, 1 if something is slower, and 2 if the head fails."""
    for option, is_given in {"--quick": args.quick, "--no-stats": not args.use_stats}.items():
        if is_given:
            raise SetupError(f"`asv continuous` does not take {option}: it gives no verdict that it has not tested")
    if args.factor <= 1:
        raise SetupError("--factor must be over 1")
    resolver = Resolver(say, project.build)
    repository = open_repository(project, conf, resolver, fetch=True)
    names = args.base or f"{args.branch}^", args.branch
    base, head = map(repository.commit, names)
    choice = replace(choice_of(conf, args), least_effect=round(100 * (args.factor - 1), 6), build=project.build)
    judgements, notes, folder = [], [], pair_folder(conf, base, head)
    for path in store.json_files(folder):
        path.unlink()
    for sides in zip(*(chosen_environments(project.at(name), args.env_spec) for name in names), strict=True):
        request = compare.CompareRequest(
            **vars(choice), sides=sides, min_sets=SETS
        )  # Fewer are too few for `asv compare`.
        comparison = compare.compare(request, say, progress)
        compare.store_by_commit(comparison, request, resolver, folder, machine_name(args.machine))
        judgements += comparison.judgements
        notes += comparison.notes
    show(verdict_tables(f"{names[0]} against {names[1]}", judgements, notes, every_case=not args.only_changed))
    red = {one.verdict for one in judgements if one.is_regression}
    return ASV_FAILURE if red - {Verdict.SLOWER} else int(bool(red))


def find(project: Project, conf: Any, args: Namespace, _original: Callable[..., Any]) -> int:
    resolver = Resolver(say, project.build)
    repository = open_repository(project, conf, resolver, fetch=True)
    if not (commits := _named_commits(conf, args.range, [])):
        raise SetupError(f"the range {args.range!r} holds no commit")
    # A range leaves its start out, but the first commit in it may be the bad one.
    good = next(iter(repository.parents(commits[-1])), commits[-1])
    first, *more = zip(
        *(chosen_environments(project.at(one), args.env_spec) for one in (good, commits[0])), strict=True
    )
    if more:
        raise SetupError(
            f"the matrix has several settings; choose one, as in -E '{first[0].settings or more[0][0].settings}'"
        )
    choice = replace(choice_of(conf, args), patterns=[args.bench], build=project.build)
    found = bisect.bisect(
        bisect.BisectRequest(**vars(choice), good=first[0], bad=first[1], faster=args.invert), say, progress
    )
    show(bisection_tables(found))
    if found.first_bad:
        what = "improvement" if args.invert else "regression"
        log.info(f"Greatest {what} found: {get_repo(conf).get_decorated_hash(found.first_bad, 8)}")
    return int(not found.first_bad)
