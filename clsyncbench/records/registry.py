"""Is this the same device, and is this the same case? Every command asks here."""

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from clsyncbench.model.declaration import Declaration
from clsyncbench.model.devices import DeviceInfo
from clsyncbench.model.names import Params
from clsyncbench.records.identity import driver_family, hardware_name
from clsyncbench.records.schema import Run


class Seen(Protocol):
    """A device as one driver lists it. `twin` is its place among those of its name, `slot_twin` of its address."""

    @property
    def device(self) -> DeviceInfo: ...
    @property
    def driver(self) -> str: ...
    @property
    def twin(self) -> int: ...
    @property
    def slot_twin(self) -> int: ...
    @property
    def given_name(self) -> str: ...


@dataclass(frozen=True, order=True)
class HistoryKey:
    """What one history follows."""

    machine: str
    device: str
    driver: str

    def __str__(self) -> str:
        return f"{self.device} with {self.driver} on {self.machine}"


@dataclass(frozen=True)
class _Marks:
    """What a device can be known by. The product in a slot outlasts any renaming by a driver."""

    name: str
    twin: int
    given_name: str
    slot: tuple[str, str, int] | None
    uuid: tuple[str, int] | None
    serial: str  # Only NVIDIA's UUID belongs to the card. Others are made from its address.


@dataclass(eq=False)
class _Known:
    name: str
    slot: tuple[str, str, int] | None = None
    serial: str = ""
    uuids: set[tuple[str, int]] = field(default_factory=set)
    twins: dict[str, int] = field(default_factory=dict)


def _marks(listing: Sequence[Seen]) -> list[_Marks]:
    marks, at_address = [], Counter[tuple[str, str]]()
    for seen in listing:
        info, name = seen.device, hardware_name(seen.device)
        place = max(seen.slot_twin, at_address[seen.driver, info.pci_address])
        at_address[seen.driver, info.pci_address] += 1
        slot = (info.pci_address, info.pci_product or name, place) if info.pci_address else None
        uuid = (info.uuid, place) if slot and info.uuid else None
        marks.append(
            _Marks(name, seen.twin, seen.given_name, slot, uuid, info.uuid if driver_family(info) == "nvidia" else "")
        )
    return marks


class DeviceRegistry:
    """Names each machine's devices, given what was seen oldest first. A device keeps the name that it first had."""

    def __init__(self) -> None:
        self._machines: dict[str, list[_Known]] = {}

    def keys(self, run: Run) -> list[HistoryKey]:
        names = self.names(run.targets, run.machine)
        return [HistoryKey(run.machine, name, target.driver) for name, target in zip(names, run.targets, strict=True)]

    def names(self, together: Sequence[Seen], machine: str = "") -> list[str]:
        known, marks, names = self._machines.setdefault(machine, []), _marks(together), {}
        occupied = {mark.slot for mark in marks if mark.slot}

        def has_moved_or_has_no_slot(device: _Known, mark: _Marks) -> bool:
            is_elsewhere = mark.slot and device.slot in occupied
            is_another = mark.serial and device.serial and mark.serial != device.serial
            return device.twins.get(mark.name) == mark.twin and not (is_elsewhere or is_another)

        # The surest sign first, for all of a driver's devices, since no two of them can be one device.
        signs: list[Callable[[_Known, _Marks], bool]] = [
            lambda device, mark: mark.uuid in device.uuids,
            lambda device, mark: mark.slot is not None and mark.slot == device.slot,
            has_moved_or_has_no_slot,
        ]
        for driver in dict.fromkeys(seen.driver for seen in together):
            listed = [index for index, seen in enumerate(together) if seen.driver == driver]
            found = {index: self._named(known, marks[index]) for index in listed if marks[index].given_name}
            for sign, index in itertools.product(signs, listed):
                free = (device for device in known if device not in found.values() and sign(device, marks[index]))
                if index not in found and (device := next(free, None)):
                    found[index] = device
            for index in listed:
                device, mark = found.get(index) or self._new(known, marks[index]), marks[index]
                device.slot, device.serial = mark.slot or device.slot, mark.serial or device.serial
                device.uuids.update([mark.uuid] if mark.uuid else [])
                device.twins[mark.name] = mark.twin
                names[index] = device.name
        return [names[index] for index in range(len(together))]

    @staticmethod
    def _named(known: list[_Known], mark: _Marks) -> _Known:
        """The user's word overrides every sign, now and in later runs."""
        for other in known:
            other.uuids -= {mark.uuid}
            other.slot = None if other.slot == mark.slot else other.slot
            other.twins = {name: twin for name, twin in other.twins.items() if (name, twin) != (mark.name, mark.twin)}
        if not any(device.name == mark.given_name for device in known):
            known.append(_Known(mark.given_name))
        return next(device for device in known if device.name == mark.given_name)

    @staticmethod
    def _new(known: list[_Known], mark: _Marks) -> _Known:
        taken = {device.name for device in known}
        numbered = (f"{mark.name} #{number}" if number > 1 else mark.name for number in itertools.count(mark.twin + 1))
        known.append(_Known(next(name for name in numbered if name not in taken)))
        return known[-1]


def by_device[S: Seen](together: Sequence[S]) -> list[list[S]]:
    groups: dict[str, list[S]] = {}
    for name, seen in zip(DeviceRegistry().names(together), together, strict=True):
        groups.setdefault(name, []).append(seen)
    return list(groups.values())


def partners[S: Seen](before: Sequence[S], after: Sequence[S]) -> list[S | None]:
    """What to hold each of `before` against: the only one there is, or the same device under the likest driver."""
    if len(before) == len(after) == 1:
        return [after[0]]
    registry = DeviceRegistry()
    old_names, new_names = registry.names(before), registry.names(after)
    old_drivers, new_drivers = (Counter(seen.driver for seen in side) for side in (before, after))

    def partner(seen: S, name: str) -> S | None:
        same = [other for other, other_name in zip(after, new_names, strict=True) if other_name == name]
        if seen.driver in new_drivers:
            alone = old_drivers[seen.driver] == new_drivers[seen.driver] == 1
            return next((other for other in (after if alone else same) if other.driver == seen.driver), None)
        renamed = [other for other in same if other.driver not in old_drivers]
        return min(renamed, key=lambda other: other.device.platform != seen.device.platform, default=None)

    return [partner(seen, name) for seen, name in zip(before, old_names, strict=True)]


class CaseRegistry:
    """Gives a case one key for good, though its benchmark may gain an axis with a default, or reorder its axes."""

    def __init__(self) -> None:
        self._first_defaults: dict[str, dict[str, object]] = {}
        self._keys: dict[tuple[Hashable, ...], Hashable] = {}

    def learn(self, declaration: Declaration) -> None:
        """For where cases are not met oldest first: their declarations, given in that order, do instead."""
        self._defaults_after_meeting(declaration, declaration.axes)

    def _defaults_after_meeting(self, declaration: Declaration, axes: Iterable[str]) -> dict[str, object]:
        """A default may change later. What an older record left unsaid is the one that the axis came with."""
        first = self._first_defaults.setdefault(declaration.name, {})
        for axis in axes:
            first.setdefault(axis, declaration.defaults.get(axis))
        return first

    def key(self, declaration: Declaration, params: Params) -> Hashable:
        if (spelling := (declaration.name, *params.items())) not in self._keys:
            first = self._defaults_after_meeting(declaration, params)
            telling = frozenset((axis, value) for axis, value in params.items() if value != first[axis])
            self._keys[spelling] = declaration.name, telling
        return self._keys[spelling]
