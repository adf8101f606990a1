"""What the litmus tests show of a device."""

from collections.abc import Sequence

from clsyncbench.model.declaration import Declaration, Tag
from clsyncbench.model.names import labelled
from clsyncbench.model.outcomes import Outcome
from clsyncbench.records.schema import Declarations, Result
from clsyncbench.reports.tables import Table

# If nothing is seen in n trials, the rate is under 3/n with 95% confidence.
RULE_OF_THREE = 3


def _one_in(instances: float, weak: float) -> str:
    return f"1 in {float(f'{instances / weak:.2g}'):,.0f}"


def evidence(result: Result, declaration: Declaration) -> str:
    """How much a pass shows."""
    instances, weak, details = result.details["instances"], result.details["weak"], result.details
    if weak:
        return f"the weak result, which is allowed, came in {weak:,.0f} of {instances:,.0f}"
    said = f"no weak result in {instances:,.0f}, so under {_one_in(instances, RULE_OF_THREE)}"
    if details["is_allowed"]:
        return f"{said}; it is allowed"
    weakest = labelled(declaration.baseline)
    if declaration.baseline.items() <= result.params.items():
        return f"{said}; no order allows it"
    if "baseline_weak" not in details:
        return f"{said}; {weakest} gave no count to hold that against"
    if not details["baseline_weak"]:
        return f"{said}; this shows little, since {weakest} gave none either"
    return f"{said}; {weakest} gave {details['baseline_weak']:,.0f}"


def _cell(result: Result) -> str:
    if result.outcome is not Outcome.OK:
        return "WRONG" if result.outcome is Outcome.WRONG else result.outcome
    weak = result.details["weak"]
    return f"{_one_in(result.details['instances'], weak)}, allowed" if weak else "not seen"


def _conclusions(results: Sequence[Result], declared: Declarations) -> list[str]:
    seen: dict[str, dict[str, None]] = {}
    for result in (one for one in results if one.details.get("weak")):
        declaration = declared[result.benchmark]
        meaning = declaration.glossary.get(f"test={result.params.get('test')}", result.benchmark)
        seen.setdefault(meaning, {}).update(dict.fromkeys(str(result.params[axis]) for axis in declaration.baseline))
    said = [f"{meaning}: seen with {' and '.join(orders)}, which OpenCL allows." for meaning, orders in seen.items()]
    wrong = [f"{one.name} is {one.cause}." for one in results if one.outcome is Outcome.WRONG]
    if counts := [one.details["instances"] for one in results if one.outcome is Outcome.OK]:
        bound = _one_in(min(counts), RULE_OF_THREE)
        said.append(f'What was "not seen" is rarer than {bound}. That is no promise of what the order does not forbid.')
    return [*wrong[:3], *([] if seen or wrong or not counts else ["No reordering was seen."]), *said]


def reordering_table(results: Sequence[Result], declared: Declarations) -> Table:
    title = "What this device reorders"
    if not (tests := [one for one in results if declared.has(one, Tag.LITMUS)]):
        return Table(title, sentences=["Not examined: `clsyncbench doctor` or `run -b ordering` does that."])
    rows: dict[str, dict[str, Result]] = {}
    for result in tests:
        baseline = declared[result.benchmark].baseline
        others = [str(value) for axis, value in result.params.items() if axis not in baseline]
        order = ", ".join(str(result.params[axis]) for axis in baseline)
        rows.setdefault(", ".join([result.benchmark.partition(".")[2], *others]), {})[order] = result
    tried = {
        name: row for name, row in rows.items() if any(one.outcome is not Outcome.UNSUPPORTED for one in row.values())
    }
    if not tried:
        return Table(title, sentences=[f"No litmus test could run; the first is {tests[0].cause}."])
    orders = list(dict.fromkeys(order for row in tried.values() for order in row))
    cells = [[name, *(_cell(row[one]) if one in row else "not tried" for one in orders)] for name, row in tried.items()]
    return Table(title, ["between, and test", *orders], cells, _conclusions(tests, declared))
