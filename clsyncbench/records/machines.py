"""Tell apart two hosts that go by one name."""

import hashlib
import itertools
from collections.abc import Sequence

from msgspec import Struct


class HostMark(Struct, frozen=True, gc=False):
    cpu: str
    id: str = ""


def _hosts(marks: Sequence[HostMark]) -> list[str]:
    """A short word for each run's host. One name on two processors is an upgrade, unless the first comes back."""
    id_by_cpu = {mark.cpu: mark.id for mark in reversed(marks) if mark.id}
    unidentified = [mark.cpu for mark in marks if not (mark.id or mark.cpu in id_by_cpu)]
    cpus_in_turn = [cpu for cpu, _ in itertools.groupby(mark.cpu for mark in marks)]
    take_turns = unidentified and len(cpus_in_turn) > len(set(cpus_in_turn))
    first_id = next((mark.id for mark in marks if mark.id), "")
    return [
        mark.id
        or id_by_cpu.get(mark.cpu)
        or (hashlib.sha256(mark.cpu.encode()).hexdigest()[:6] if take_turns else first_id)
        for mark in marks
    ]


def machine_names(name: str, marks: Sequence[HostMark]) -> list[str]:
    """What to call the machine of each run stored under one name, given oldest first."""
    hosts = _hosts(marks)
    return [f"{name} ({host})" for host in hosts] if len(set(hosts)) > 1 else [name] * len(hosts)
