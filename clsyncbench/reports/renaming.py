"""Give machines, devices and drivers the names that a publisher wants. The records stay as they are."""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from clsyncbench.model.outcomes import SetupError
from clsyncbench.model.text import one_line
from clsyncbench.records.registry import DeviceRegistry
from clsyncbench.records.schema import Run
from clsyncbench.records.store import Shelf


class Renaming:
    """It changes the shelf's machines and acceptances to match."""

    def __init__(self, shelf: Shelf, pairs: Sequence[tuple[str, str]]) -> None:
        self.shelf, self.names = shelf, {old: one_line(new) for old, new in pairs}
        self.met = {entry.machine for entry in shelf.entries}
        shelf.entries = [dataclasses.replace(entry, machine=self._new(entry.machine)) for entry in shelf.entries]
        shelf.acceptances = [
            replace(one, drivers=tuple(map(self._new, one.drivers)), devices=tuple(map(self._new, one.devices)))
            for one in shelf.acceptances
        ]

    def _new(self, name: str) -> str:
        return self.names.get(name, name)

    def runs(self) -> Iterator[Run]:
        registry = DeviceRegistry()
        for run in self.shelf.runs():
            if self.names:
                lines = registry.keys(run)
                self.met.update(name for line in lines for name in (line.device, line.driver))
                targets = (
                    replace(target, driver=self._new(line.driver), given_name=self._new(line.device))
                    for line, target in zip(lines, run.targets, strict=True)
                )
                problems = (replace(problem, driver=self._new(problem.driver)) for problem in run.problems)
                run = replace(run, targets=tuple(targets), problems=tuple(problems))
            yield run
        for old in self.names.keys() - self.met:
            raise SetupError(f"--rename {old!r} is none of: {'; '.join(sorted(self.met))}")
        if "" in (shown := list(map(self._new, self.met))) or (self.names and len(set(shown)) < len(shown)):
            raise SetupError("--rename must leave each a name of its own, or two histories would merge")
