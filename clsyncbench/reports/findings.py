"""What was observed of a device, kept apart from what OpenCL guarantees."""

from collections.abc import Sequence

from clsyncbench.host.shell import command_line
from clsyncbench.model.capabilities import Capability, in_words
from clsyncbench.model.declaration import Tag
from clsyncbench.model.devices import Finding
from clsyncbench.model.outcomes import Outcome
from clsyncbench.model.questions import ACCESSES, MEMORIES, QUESTIONS, atomics_are_seen, visibility_key
from clsyncbench.records.schema import Declarations, Result, Target
from clsyncbench.reports import units
from clsyncbench.reports.results import interval_of, median_of, outcome_counts, p99_of
from clsyncbench.reports.signals import best_of, choose, payloads_by_size, working_methods
from clsyncbench.reports.tables import Table

NOT_EXAMINED = "Not examined: runs with -b or --quick skip these experiments. `clsyncbench run` or `doctor` does them."

HOW_ACCESSED = {"plain": "ordinary", "volatile": "volatile", "atomic": "atomic"}
# Records keep the short words.
DIRECTIONS = {
    "both": "yes, both ways",
    "neither": "no",
    "host sees kernel": "only the host sees",
    "kernel sees host": "only the kernel sees",
}


def _said(finding: Finding | None) -> str:
    if finding is None:
        return "not examined"
    answer = DIRECTIONS.get(finding.answer, finding.answer)
    return f"{answer} ({finding.detail})" if finding.detail else answer


def question_table(target: Target) -> Table:
    if not target.findings:
        return Table("How it behaves", sentences=[NOT_EXAMINED])
    rows = [
        [question.text, question.guaranteed, _said(target.findings.get(key))] for key, question in QUESTIONS.items()
    ]
    return Table("How it behaves", ["question", "guaranteed", "observed here"], rows)


def visibility_table(target: Target) -> Table:
    title = "Do a running kernel and the host see each other's writes?"
    if not target.findings:
        return Table(title, sentences=[NOT_EXAMINED])
    rows = []
    for memory, description in MEMORIES.items():
        seen = [_said(target.findings.get(visibility_key(memory, access))) for access in ACCESSES]
        promised = atomics_are_seen(memory, target.device.capabilities)
        same_reason = len(set(seen)) == 1 and seen[0].partition(" ")[0] in list(Outcome)
        rows.append([description, "atomic only" if promised else "no", *(seen[:1] if same_reason else seen)])
    return Table(title, ["memory", "guaranteed", *(f"{HOW_ACCESSED[access]} accesses" for access in ACCESSES)], rows)


def capability_table(target: Target, results: Sequence[Result], declared: Declarations) -> Table:
    rows, needs = [], [declared[result.benchmark].needed_by(result.params) for result in results]
    known = {
        one for each in declared.values() for some in (*each.needs.values(), *each.promised_by.values()) for one in some
    }
    for capability in Capability:
        relying, need = (
            [result for result, needed in zip(results, needs, strict=True) if capability in needed],
            in_words(capability),
        )
        tried = [result for result in relying if result.outcome is not Outcome.UNSUPPORTED]
        failed = next((result for result in tried if result.outcome.failed), None)
        if capability not in target.device.capabilities:
            # An older record was not asked about capabilities that came later.
            rows += [[need, "no", "not tried"]] if capability in known else []
        elif failed:
            extent = "in part" if any(result.outcome is Outcome.OK for result in tried) else "NO"
            rows.append([need, "yes", f"{extent} ({outcome_counts(tried)}); {failed.name} is {failed.cause[:200]}"])
        elif tried:
            rows.append([need, "yes", f"yes ({outcome_counts(tried)})"])
        else:
            rows.append([need, "yes", "no case that needs it could run" if relying else "not tried"])
    return Table("Capabilities", ["capability", "advertised", "verified"], rows)


def _cost(result: Result) -> str:
    if not (result.cpu_s and result.median_s):
        return ""
    busy = ": it keeps a host core busy" if result.cpu_s > 0.9 * result.median_s else ""
    return f" It costs {units.duration(result.cpu_s)} of host CPU a round{busy}."


def _promise(result: Result, declared: Declarations) -> str:
    if not result.guaranteed:
        return "OpenCL does not guarantee it: it was only seen to work here."
    once = ", once the kernel is running" if declared.has(result, Tag.RESIDENT) else ""
    return f"OpenCL guarantees it on this device{once}."


def _for_data(fastest: Result, results: Sequence[Result], declared: Declarations) -> tuple[str, Result | None]:
    caution = (
        "The first method carries a bare number: never put data behind it. "
        if declared.has(fastest, Tag.UNORDERED)
        else ""
    )
    sizes = payloads_by_size(results, declared).values()
    if best := best_of(next((some for some in sizes if not any(declared.has(one, Tag.UNORDERED) for one in some)), [])):
        return f"{caution}With data: {best.name}, {median_of(best)}. {_promise(best, declared)}", best
    return caution and f"{caution}That takes acquire and release.", None


def answer_table(results: Sequence[Result], declared: Declarations, options: Sequence[str] = ()) -> Table:
    """`options` choose this driver and device in a command."""
    title = "The best way to signal"
    if not (choice := choose(results, declared)):
        return Table(title, sentences=["No way to signal was measured and found to work."])
    fastest, steadiest, guaranteed = choice.fastest, choice.steadiest, choice.guaranteed
    apart = f"; cores {fastest.core_trip_ns} ns apart" if fastest.core_trip_ns else ""
    figures = f"{median_of(fastest)} (interval: {interval_of(fastest)}; p99: {p99_of(fastest)}{apart})"
    said = [f"At the median: {fastest.name}, {figures}.{_cost(fastest)} {_promise(fastest, declared)}"]
    if steadiest is fastest:
        said.append("At p99: the same method.")
    elif steadiest:
        said.append(f"At p99: {steadiest.name}, {p99_of(steadiest)}.{_cost(steadiest)} {_promise(steadiest, declared)}")
    if guaranteed and not fastest.guaranteed:
        said.append(f"The fastest that is guaranteed: {guaranteed.name}, {median_of(guaranteed)}.{_cost(guaranteed)}")
    if (quickest := working_methods(results, declared)[0]) is not fastest:
        said.append(f"{quickest.name} took {median_of(quickest)}, but is not guaranteed and gains little.")
    advice, for_data = _for_data(fastest, results, declared)
    said += [advice] if advice else []
    exported = [one for one in results if one.median_s and declared.has(one, Tag.EXAMPLE)]
    examples = [best_of(working_methods(exported, declared)), for_data if for_data in exported else None]
    commands = [command_line(["clsyncbench", "example", one.name, *options]) for one in examples if one]
    if (file := declared[fastest.benchmark].kernel_file) and fastest not in examples:
        said.append(f"The first one's kernel is in {file}.")
    said += ["For a kernel and a C program to start from:"] if commands else []
    return Table(title, sentences=said, commands=commands)
