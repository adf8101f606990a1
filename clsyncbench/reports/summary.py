"""What a run of the whole suite prints: its answers, in at most 50 lines that fit the terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from clsyncbench.catalogue.loading import FAMILIES
from clsyncbench.model.text import one_line
from clsyncbench.records.identity import target_title
from clsyncbench.records.schema import Result, Run, Target
from clsyncbench.reports.headlines import Figure, fastest_signal, headlines_of
from clsyncbench.reports.results import cautions, interval_of, median_of, outcome_counts
from clsyncbench.reports.signals import choose
from clsyncbench.reports.surprises import surprises

# The command adds a line for its progress and one for the record's path.
MAX_LINES = 47
MAX_TARGETS_IN_FULL = 2
NEXT = {
    "clsyncbench report": "a site with charts and every figure",
    "clsyncbench report --format text": "every table, here",
    "clsyncbench doctor": "why a kernel may hang on this device",
    "clsyncbench check": "after a later run: did it get slower?",
}


def _of_each_family(run: Run, target: Target) -> list[tuple[str, Figure]]:
    """The first of its headlines that has a figure. Of ratios, the largest."""
    by_family: dict[str, list[tuple[str, Figure]]] = {}
    for one in headlines_of(run.benchmarks):
        by_family.setdefault(one.family, []).append((one.title, figure := one.figure(target.results)))
        if one.axis.unit == "ratio" and figure.value:
            by_family[one.family].sort(key=lambda pair: -(pair[1].value or 0))
    return [next((pair for pair in pairs if pair[1].value), pairs[0]) for pairs in by_family.values()]


class _Page:
    def __init__(self, width: int) -> None:
        self.width = width

    def line(self, text: str) -> str:
        return text if len(text) <= self.width else f"{text[: self.width - 3]}..."

    def paragraph(self, text: str, indent: str = "  ", lines: int = 3) -> list[str]:
        options = {"initial_indent": indent, "subsequent_indent": indent + "  "}
        return textwrap.wrap(one_line(text), self.width, **options, max_lines=lines, placeholder=" ...")  # type: ignore[arg-type]

    def columns(self, rows: Sequence[Sequence[str]]) -> list[str]:
        cells = [[one_line(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return [self.line("  " + "  ".join(map(str.ljust, row, widths)).rstrip()) for row in cells]

    def section(self, title: str, items: Sequence[list[str]], room: int) -> list[str]:
        """As many of the items as fit, and the number of the rest."""
        lines = ["", title]
        for place, item in enumerate(items):
            if len(lines) + len(item) + (place < len(items) - 1) > room:
                return [*lines, f"  ... and {len(items) - place} more"]
            lines += item
        return lines if items else []

    def in_full(self, run: Run, target: Target) -> Iterator[str]:
        yield from self.paragraph(f"{target_title(target)}: {outcome_counts(target.results)}", "", 2)
        yield from self.columns([[title, one.text or "none", one.small] for title, one in _of_each_family(run, target)])
        if choice := choose(target.results, run.declared):
            best, safe = choice.fastest, choice.guaranteed
            promise = "OpenCL guarantees it." if best.guaranteed else "OpenCL does not guarantee it."
            yield from self.paragraph(f"Best way to signal: {median_of(best)}, by {best.name}. {promise}")
            if safe and not best.guaranteed:
                yield from self.paragraph(f"Best that is guaranteed: {median_of(safe)}, by {safe.name}.", lines=2)

    def briefly(self, run: Run, target: Target) -> list[str]:
        pairs = [*_of_each_family(run, target), ("Best signal", fastest_signal(target.results, run.declared))]
        figures = "; ".join(f"{title}: {one.text}" for title, one in pairs if one.text)
        return [one_line(f"{target_title(target)}: {outcome_counts(target.results)}"), *self.paragraph(figures)]


def _whose(run: Run, target: Target, text: str) -> str:
    return f"{target.driver}: {text}" if len(run.targets) > 1 else text


def _first_of(names: Sequence[str]) -> str:
    first, *more = dict.fromkeys(names)
    return f"{first} and {len(more)} more" if more else first


def _failures(run: Run) -> Iterator[str]:
    """Cases and drivers that fail alike are one failure. Known faults come last."""
    yield from (f"Driver {problem.driver}: {problem.reason}" for problem in run.problems if not problem.expected)
    alike: dict[tuple[bool, str], list[tuple[Target, Result]]] = {}
    for target in run.targets:
        for result in (one for one in target.results if one.outcome.failed):
            alike.setdefault((bool(result.known_fault), result.cause), []).append((target, result))
    for (_, cause), some in sorted(alike.items(), key=lambda pair: pair[0][0]):
        cases = _first_of([result.name for _, result in some])
        drivers = f"{_first_of([target.driver for target, _ in some])}: " if len(run.targets) > 1 else ""
        yield f"{drivers}{cases}: {cause}"


def _own_cases(run: Run) -> Iterator[str]:
    for target in run.targets:
        for result in target.results:
            if result.figure is not None and result.benchmark.partition(".")[0] not in FAMILIES:
                yield _whose(run, target, f"{result.name}: {median_of(result)} ({interval_of(result)})")


def summary_text(run: Run, width: int) -> str:
    page = _Page(max(40, width))
    failed = next((one for target in run.targets for one in target.results if one.is_fault), None)
    commands = ({"clsyncbench inspect CASE": "a folder for a bug report on a failure"} if failed else {}) | NEXT
    ending = ["", "Next", *page.columns(list(commands.items())[:4])]
    notes = dict.fromkeys(caution for target in run.targets for caution in cautions(run, target, briefly=True))
    sections = {
        "Failures": list(_failures(run)),
        "Take care": [*notes, *(f"{one.driver}: {one.reason}" for one in run.problems if one.expected)],
        "Surprises": [
            _whose(run, one, text) for one in run.targets for text in surprises(one, one.results, run.declared)
        ],
        "Your own cases": list(_own_cases(run)),
    }
    sections = {title: texts for title, texts in sections.items() if texts}
    least_room = 4  # Of a section: a gap, its title, an item and the number of the rest.
    room = MAX_LINES - len(ending) - least_room * len(sections)
    in_full = len(run.targets) <= MAX_TARGETS_IN_FULL
    devices = [list(page.in_full(run, target)) if in_full else page.briefly(run, target) for target in run.targets]
    lines = page.section(f"Run {run.id}, {run.duration_s:.0f} s", devices, room)[1:]
    for place, (title, texts) in enumerate(sections.items(), 1):
        room = MAX_LINES - len(lines) - len(ending) - least_room * (len(sections) - place)
        lines += page.section(title, [page.paragraph(text) for text in texts], room)
    return "\n".join(map(page.line, lines + ending))
