"""What the pages on all machines need, gathered from archives that were read a few machines at a time."""

import dataclasses
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from clsyncbench.model.declaration import Declaration
from clsyncbench.records.registry import CaseRegistry
from clsyncbench.records.schema import Declarations, Result
from clsyncbench.reports.archive import Archive, Dated, Snapshot, in_reading_order

_Content = tuple[list[Result], list[tuple[str, int]], list[Declaration]]


@dataclass(frozen=True, eq=False)
class Packed:
    """A snapshot that is cheap to send to another process. `bare` has no results, and most never get theirs back."""

    bare: Snapshot
    is_current: bool
    case_names: tuple[str, ...]
    content: bytes


def packed(archive: Archive) -> Iterator[tuple[Snapshot, Packed]]:
    current = set(map(id, archive.current))
    for one in (one for kept in archive.snapshots.values() for one in kept.values()):
        content = [*one.by_key.values()], [one.origins[key] for key in one.by_key], [*one.declared.values()]
        bare = Snapshot(one.line, one.run, replace(one.target, results=()))
        case_names = tuple(sys.intern(result.name) for result in one.by_key.values())
        yield one, Packed(bare, id(one) in current, case_names, msgspec.json.encode(content))


class Gathering:
    """Here a case has one key on all machines, and `declared` has each benchmark's newest declaration."""

    def __init__(self, snapshots: Iterable[Packed], declarations: Iterable[tuple[Dated, Dated]]) -> None:
        self.packed = sorted(snapshots, key=lambda one: in_reading_order(one.bare))
        self.declared, self._registry, self._unpacked = Declarations(), CaseRegistry(), dict[Packed, Snapshot]()
        for _, declaration in sorted((one for ends in declarations for one in ends), key=lambda dated: dated[0]):
            self._registry.learn(declaration)
            self.declared[declaration.name] = declaration
        self.current = [self.unpacked(one) for one in self.packed if one.is_current]

    def unpacked(self, one: Packed) -> Snapshot:
        if one not in self._unpacked:
            results, origins, declarations = msgspec.json.decode(one.content, type=_Content)
            declared = Declarations({declaration.name: declaration for declaration in declarations})
            keys = [self._registry.key(declared[result.benchmark], result.params) for result in results]
            newest = (result for result, (run_id, _) in zip(results, origins, strict=True) if run_id == one.bare.run.id)
            self._unpacked[one] = dataclasses.replace(
                one.bare,
                target=replace(one.bare.target, results=tuple(newest)),
                by_key=dict(zip(keys, results, strict=True)),
                origins=dict(zip(keys, origins, strict=True)),
                declared=declared,
            )
        return self._unpacked[one]
