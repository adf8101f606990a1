"""The doctor's answers."""

from clsyncbench.host.folders import KERNELS
from clsyncbench.records.identity import target_title
from clsyncbench.records.schema import Target
from clsyncbench.reports import units
from clsyncbench.reports.findings import answer_table, question_table, visibility_table
from clsyncbench.reports.results import why_not
from clsyncbench.reports.tables import Table
from clsyncbench.workflows.doctor import Diagnosis


def _fitness(diagnosis: Diagnosis) -> Table:
    host = diagnosis.host
    faults = {
        "With one usable core, nothing that spins can run on a CPU device.": host.usable_cores < 2,
        f"Other work keeps {diagnosis.busy_cores:.1f} cores busy: stop it, or timings will be noisy.": (
            host.is_crowded_by(diagnosis.busy_cores)
        ),
        f"The {host.governor} governor changes the clock speed: `performance` is steadier.": (
            host.governor not in ("", "performance")
        ),
    }
    found = [fault for fault, applies in faults.items() if applies]
    governor = host.governor or "not visible"
    facts = f"{host.usable_cores} usable cores, {diagnosis.busy_cores:.1f} busy, governor {governor}."
    return Table(
        "Is this machine fit for measuring?",
        sentences=[f"{'Not quite' if found else 'Yes'}: {facts}", *found],
    )


def _drivers(diagnosis: Diagnosis) -> Table:
    loaded = [f"{target_title(target)} loads." for target in diagnosis.targets]
    others = [f"{problem.driver}: {problem.reason}." for problem in diagnosis.problems]
    return Table("Which drivers are there?", sentences=[*loaded, *others])


def _features(target: Target) -> Table:
    def works(benchmark: str, **params: str) -> str:
        results = [r for r in target.results if r.benchmark == benchmark and params.items() <= r.params.items()]
        return next((why_not(result) for result in results if not result.median_s), "yes")

    pipe = next(result for result in target.results if result.benchmark == "pipes.native")
    in_place = pipe.details.get("in_place")
    order = (
        "no pipe to try"
        if in_place is None
        else f"{'yes' if in_place == 1 else 'no'} ({units.share(in_place)} in place)"
    )
    rows = [
        ["Do SVM atomics work?", "if advertised", works("pingpong.atomic", memory="svm")],
        ["Do pipes work?", "if advertised", works("pipes.native")],
        ["Do packets arrive in order?", "not across work-groups", order],
        *(
            [f"Does {r.name} work?", "yes" if r.guaranteed else "no", why_not(r)]
            for r in target.results
            if r.outcome.failed
        ),
    ]
    return Table("Does what it advertises work?", ["question", "guaranteed", "observed here"], rows)


def doctor_tables(diagnosis: Diagnosis) -> list[Table]:
    tables = [_drivers(diagnosis), _fitness(diagnosis)]
    for target in diagnosis.targets:
        tables += [Table(f"== {target_title(target)} =="), question_table(target), visibility_table(target)]
        tables += [_features(target), answer_table(target.results, str(KERNELS))]
    return tables
