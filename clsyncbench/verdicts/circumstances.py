"""What else differed between two runs, so that a change of the host is never laid at the driver's door alone."""

from collections.abc import Mapping

from clsyncbench.records.schema import Host


def _facts(host: Host, clsyncbench: str, packages: Mapping[str, str]) -> dict[str, str]:
    return {
        "processor": host.cpu,
        "OS kernel": host.kernel,
        "governor": host.governor,
        "CPUs": ",".join(map(str, host.cpus)),
        "usable cores": str(host.usable_cores),
        **host.environment,
        "clsyncbench": clsyncbench,
        **packages,
    }


Circumstances = tuple[Host, str, Mapping[str, str]]


def what_else_changed(before: Circumstances, after: Circumstances) -> str:
    old, new = _facts(*before), _facts(*after)
    if before[0].cpu_design and after[0].cpu_design:  # Older records do not have it.
        old["processor design"], new["processor design"] = before[0].cpu_design, after[0].cpu_design
    changes = [
        f"{name} {old.get(name) or 'none'} → {new.get(name) or 'none'}"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
    return f"also changed: {', '.join(changes)}" if changes else ""
