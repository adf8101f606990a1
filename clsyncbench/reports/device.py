"""One device's report, as tables. The site, Markdown and the terminal all show these."""

from collections.abc import Iterable

from clsyncbench.model.devices import Placement
from clsyncbench.records.schema import Run, Target
from clsyncbench.reports.archive import Snapshot
from clsyncbench.reports.findings import answer_table, capability_table, question_table, visibility_table
from clsyncbench.reports.results import cautions, core_trip_range_ns, outcome_counts, result_tables
from clsyncbench.reports.tables import Table


def _placement(placed: Placement) -> str:
    facts = [
        placed.core_kind and f"{placed.core_kind} core",
        placed.node is not None and f"node {placed.node}",
        placed.is_near_device is not None and f"{'near' if placed.is_near_device else 'far from'} the device",
    ]
    about = ", ".join(fact for fact in facts if fact)
    return (
        f"timing on CPU {placed.timing_cpu}{about and f' ({about})'}, the driver "
        f"on {', '.join(map(str, placed.driver_cpus))}"
    )


def setting_table(title: str, run: Run, target: Target, run_ids: Iterable[str] = ()) -> Table:
    info, host, trips = target.device, run.host, core_trip_range_ns(target)
    facts = {
        "runs": ", ".join(sorted(set(run_ids), reverse=True)),
        "started": f"{run.started:%Y-%m-%d %H:%M} UTC, {run.mode}, {run.duration_s:.0f} s",
        "label": run.label,
        "device": f"{info.name} ({info.kind}, {info.compute_units} compute units, {info.address_bits}-bit addresses)",
        "PCI": f"{info.pci_address} {info.pci_product}".strip(),
        "device version": f"{info.version}; OpenCL C {info.opencl_c_version}",
        "platform": f"{info.platform}, {info.platform_version}",
        "driver": f"{info.driver_version}; libraries {target.library_hash}",
        "driver package": target.package_version,
        "commit": target.commit,
        "host": f"{host.cpu}, {host.architecture}, {host.kernel}, {host.usable_cores} usable cores",
        "governor": host.governor,
        "placement": _placement(target.placement or Placement(host.timing_cpu, host.driver_cpus)),
        "round trip between cores": "{:.0f} to {:.0f} ns".format(*trips) if trips else "",
        "measured beside other drivers": target.pairing,
        "other load": f"{target.other_load_cores:.2f} cores",
        "driver variables": " ".join(
            f"{name}={value}" for name, value in (host.environment | target.variables).items()
        ),
        "software": ", ".join(
            f"{name} {version}" for name, version in {"clsyncbench": run.clsyncbench, **target.packages}.items()
        ),
    }
    return Table(title, ["", ""], [[name, value] for name, value in facts.items() if value])


def provenance_table(snapshot: Snapshot) -> Table:
    return setting_table("Provenance", snapshot.run, snapshot.target, snapshot.from_run.values())


def behaviour_tables(snapshot: Snapshot) -> list[Table]:
    target = snapshot.target
    return [
        capability_table(target, snapshot.results, snapshot.declared),
        question_table(target),
        visibility_table(target),
    ]


def device_tables(snapshot: Snapshot) -> list[Table]:
    results = snapshot.results
    heading = Table(snapshot.title, sentences=[f"{outcome_counts(results)}.", *cautions(snapshot.run, snapshot.target)])
    return [
        heading,
        answer_table(results, snapshot.declared),
        *result_tables(results, snapshot.declared),
        *behaviour_tables(snapshot),
        provenance_table(snapshot),
    ]
