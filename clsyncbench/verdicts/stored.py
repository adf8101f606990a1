"""Find two stored runs by name, and compare them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from clsyncbench.catalogue import matcher
from clsyncbench.model.outcomes import SetupError
from clsyncbench.records import store
from clsyncbench.records.identity import answers_to, hardware_name, target_title
from clsyncbench.records.schema import Run, Target
from clsyncbench.verdicts.judgement import Judgement, Verdict
from clsyncbench.verdicts.pairs import judge_stored, paired


@dataclass(frozen=True)
class Side:
    run: Run
    targets: list[Target]

    def title(self, target: Target) -> str:
        return f"{target_title(target)} on {self.run.machine}"


def _find_run(name: str, results: Path, warn: store.Warn) -> Run:
    if Path(name).is_file():
        run = store.read_run(Path(name))
        if isinstance(run, store.Unreadable):
            raise SetupError(f"{name}: {run.reason}")
        return run
    found: list[Run] = []
    for run in store.read_runs(results, warn):
        if name and (name == run.label or run.id.startswith(name) or run.id.partition("-")[2].startswith(name)):
            found.append(run)
        if len(found) > 1:
            raise SetupError(f"{name!r} fits several runs, such as {found[0].id} and {found[1].id}")
    if not found:
        raise SetupError(f"no run {name!r} in {results}; give a record's file, a run's label, or the start of its id")
    return found[0]


def find_side(text: str, device: str, results: Path, warn: store.Warn) -> Side:
    """RUN, or RUN@TEXT for those of its devices and drivers that --device TEXT would choose."""
    name, _, part = (text, "", "") if Path(text).is_file() or "@" not in text else text.rpartition("@")
    run = _find_run(name, results, warn)
    targets = [t for t in run.targets if all(answers_to(want, t.device, t.driver, t.twin) for want in (part, device))]
    if not targets:
        raise SetupError(
            f"nothing in {text!r} to compare; it has: {'; '.join(map(target_title, run.targets)) or 'no device'}"
        )
    return Side(run, targets)


def _pair_targets(before: Side, after: Side) -> list[tuple[Target, Target | None]]:
    if len(before.targets) == len(after.targets) == 1:
        return [(before.targets[0], after.targets[0])]
    same_machine = before.run.machine == after.run.machine

    def key(target: Target) -> tuple[str, str, int]:
        return (
            target.driver,
            hardware_name(target.device) if same_machine else target.device.kind,
            target.twin,
        )

    partners = {key(target): target for target in after.targets}
    pairs = [(target, partners.get(key(target))) for target in before.targets]
    if len(partners) < len(after.targets) or not any(partner for _, partner in pairs):
        titles = "; ".join(map(target_title, (*before.targets, *after.targets)))
        raise SetupError(f"which should be compared? Write RUN@TEXT to choose one on each side, of: {titles}")
    return [(old, new) for old, new in pairs if new or (same_machine and old.spec in after.run.specs)]


def compare_stored(before: Side, after: Side, patterns: Iterable[str], min_ratio: float) -> list[Judgement]:
    if before.run.mode != after.run.mode:
        raise SetupError(
            f"a {before.run.mode} run and a {after.run.mode} run are measured differently, and cannot be compared"
        )
    matches, judgements, comparable = matcher(list(patterns)), [], []
    for old, new in _pair_targets(before, after):
        if new is None:
            judgements.append(Judgement(before.title(old), "", Verdict.MISSING, reason="it is not in the second run"))
        else:
            pairs = paired(old.results, (result for result in new.results if matches(result.name)))
            comparable.append((f"{before.title(old)} → {after.title(new)}", pairs))
    if not (cases := sum(len(pairs) for _, pairs in comparable)):
        raise SetupError("the two runs have no chosen case in common")
    for subject, pairs in comparable:
        judgements += judge_stored(subject, pairs, cases, min_ratio, before.run.machine == after.run.machine)
    return judgements
