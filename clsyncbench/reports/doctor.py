"""The doctor's answers."""

from clsyncbench.model.capabilities import Capability
from clsyncbench.model.declaration import Tag
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.identity import target_title
from clsyncbench.records.schema import Declarations, Target
from clsyncbench.reports import units
from clsyncbench.reports.findings import answer_table, question_table, visibility_table
from clsyncbench.reports.ordering import reordering_table
from clsyncbench.reports.tables import Table
from clsyncbench.workflows.doctor import Diagnosis


def _fitness(diagnosis: Diagnosis) -> Table:
    host = diagnosis.host
    faults = {
        "With one usable core, nothing that spins can run on a CPU device.": host.usable_cores < 2,
        f"Other work keeps {diagnosis.busy_cores:.1f} cores busy: stop it, or timings will be noisy.": (
            host.is_crowded_by(diagnosis.busy_cores)
        ),
        f"The {host.governor} governor or power plan changes the clock speed: `performance` is steadier.": (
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


def _features(target: Target, declared: Declarations) -> Table:
    def works(capability: Capability) -> str:
        needing = [
            result for result in target.results if capability in declared[result.benchmark].needed_by(result.params)
        ]
        return next((result.cause for result in needing if result.outcome is not Outcome.OK), "yes")

    in_place = next((result.details["in_place"] for result in target.results if "in_place" in result.details), None)
    order = (
        "no pipe to try"
        if in_place is None
        else f"{'yes' if in_place == 1 else 'no'} ({units.share(in_place)} in place)"
    )
    rows = [
        ["Do SVM atomics work?", "if advertised", works(Capability.SVM_ATOMICS)],
        ["Does USM work?", "if advertised", works(Capability.USM)],
        ["Do pipes work?", "if advertised", works(Capability.PIPES)],
        ["Do packets arrive in order?", "not across work-groups", order],
        *(
            [f"Does {r.name} work?", "yes" if r.guaranteed else "no", r.cause]
            for r in target.results
            if r.outcome.failed and not declared.has(r, Tag.LITMUS)
        ),
    ]
    return Table("Does what it advertises work?", ["question", "guaranteed", "observed here"], rows)


def doctor_tables(diagnosis: Diagnosis) -> list[Table]:
    tables = [_drivers(diagnosis), _fitness(diagnosis)]
    declared = Declarations({declaration.name: declaration for declaration in diagnosis.benchmarks})
    for target, options in zip(diagnosis.targets, diagnosis.options, strict=True):
        tables += [Table(f"== {target_title(target)} =="), question_table(target), visibility_table(target)]
        tables += [reordering_table(target.results, declared), _features(target, declared)]
        tables += [answer_table(target.results, declared, options)]
    return tables
