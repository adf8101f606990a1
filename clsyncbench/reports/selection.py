"""What a publisher shows of a results folder, and by which names. The records stay as they are."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import one_line
from clsyncbench.records import store
from clsyncbench.records.registry import DeviceRegistry, HistoryKey
from clsyncbench.records.schema import Run


@dataclass
class Met:
    """What reading some machines came across, whether it is shown or not."""

    unreadable: list[store.Unreadable] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    titles: list[str] = field(default_factory=list)
    has_runs: bool = False


class Selection:
    """It shows the devices, drivers and machines whose titles contain one of `shown`, and none of `hidden`."""

    def __init__(
        self,
        results: Path,
        renames: Sequence[tuple[str, str]] = (),
        shown: Sequence[str] = (),
        hidden: Sequence[str] = (),
    ) -> None:
        self.shelf = shelf = store.open_shelf(results)
        self.shown, self.hidden, self._names = shown, hidden, {old: one_line(new) for old, new in renames}
        self._stored_machines = shelf.machines
        shelf.entries = [dataclasses.replace(entry, machine=self._new(entry.machine)) for entry in shelf.entries]
        shelf.acceptances = [
            replace(one, drivers=tuple(map(self._new, one.drivers)), devices=tuple(map(self._new, one.devices)))
            for one in shelf.acceptances
        ]

    @property
    def is_plain(self) -> bool:
        return not (self._names or self.shown or self.hidden)

    def _new(self, name: str) -> str:
        return self._names.get(name, name)

    def shows(self, title: str) -> bool:
        return _has_any(title, self.shown or [""]) and not _has_any(title, self.hidden)

    def renamed(self, runs: Iterable[Run], names_met: set[str]) -> Iterator[Run]:
        registry = DeviceRegistry()
        for run in runs:
            if self._names:
                lines = registry.keys(run)
                names_met.update(name for line in lines for name in (line.device, line.driver))
                targets = (
                    replace(target, driver=self._new(line.driver), given_name=self._new(line.device))
                    for line, target in zip(lines, run.targets, strict=True)
                )
                problems = (replace(problem, driver=self._new(problem.driver)) for problem in run.problems)
                run = replace(run, targets=tuple(targets), problems=tuple(problems))
            yield run

    def runs_of(self, lines: Collection[HistoryKey]) -> Iterator[Run]:
        """The stored runs again, with only these devices and drivers."""
        registry = DeviceRegistry()
        for run in self.renamed(self.shelf.runs(), set()):
            if targets := [one for key, one in zip(registry.keys(run), run.targets, strict=True) if key in lines]:
                yield replace(run, targets=tuple(targets))

    def confirm(self, parts: Sequence[Met], warn: store.Warn) -> None:
        """Once every machine is read: refuse an option that matched nothing, and tell what could not be read."""
        names = {*self._stored_machines, *(name for part in parts for name in part.names)}
        for old in self._names.keys() - names:
            raise SetupError(f"--rename {old!r} is none of: {'; '.join(sorted(names))}")
        if "" in (new_names := set(map(self._new, names))) or (self._names and len(new_names) < len(names)):
            raise SetupError("--rename must leave each a name of its own, or two histories would merge")
        self.shelf.unreadable += [file for part in parts for file in part.unreadable]
        for file in self.shelf.unreadable:
            warn(file)
        if not any(part.has_runs for part in parts):
            raise self.shelf.no_runs()
        titles = [title for part in parts for title in part.titles]
        for option, texts in (("--device", self.shown), ("--hide", self.hidden)):
            for text in (text for text in texts if not any(_has_any(title, [text]) for title in titles)):
                raise SetupError(f"{option} {text!r} matches none of: {'; '.join(titles)}")
        if self.hidden and not any(map(self.shows, titles)):
            raise SetupError("--hide leaves nothing to show")


def _has_any(title: str, texts: Sequence[str]) -> bool:
    return any(text.lower() in title.lower() for text in texts)
