"""One device's report, as tables. The site, Markdown and the terminal all show these."""

from clsyncbench import catalogue
from clsyncbench.reports.archive import Snapshot
from clsyncbench.reports.findings import answer_table, capability_table, question_table, visibility_table
from clsyncbench.reports.results import cautions, core_trip_range_ns, outcome_counts, result_tables
from clsyncbench.reports.tables import Table


def snapshot_cautions(snapshot: Snapshot) -> list[str]:
    known = catalogue.by_name()
    other_method = {
        r.benchmark for r in snapshot.results if r.name in known and r.version != known[r.name].benchmark.version
    }
    outdated = [f"Measured by another method than the catalogue's: {', '.join(sorted(other_method))}."] * bool(
        other_method
    )
    return [*cautions(snapshot.run, snapshot.target), *outdated]


def provenance_table(snapshot: Snapshot) -> Table:
    run, target = snapshot.run, snapshot.target
    info, host, trips = target.device, run.host, core_trip_range_ns(target)
    facts = {
        "runs": ", ".join(sorted(set(snapshot.from_run.values()), reverse=True)),
        "newest run": f"{run.started:%Y-%m-%d %H:%M} UTC, {run.mode}, {run.duration_s:.0f} s",
        "label": run.label,
        "device": f"{info.name} ({info.kind}, {info.compute_units} compute units, {info.address_bits}-bit addresses)",
        "PCI": f"{info.pci_address} {info.pci_product}".strip(),
        "device version": f"{info.version}; OpenCL C {info.opencl_c_version}",
        "platform": f"{info.platform}, {info.platform_version}",
        "driver": f"{info.driver_version}; libraries {target.library_hash}",
        "driver package": target.package_version,
        "host": f"{host.cpu}, {host.architecture}, {host.kernel}, {host.usable_cores} usable cores",
        "governor": host.governor,
        "placement": f"timing on CPU {host.timing_cpu}, the driver on {', '.join(map(str, host.driver_cpus))}",
        "round trip between cores": "{:.0f} to {:.0f} ns".format(*trips) if trips else "",
        "other load": f"{target.other_load_cores:.2f} cores",
        "driver variables": " ".join(f"{name}={value}" for name, value in host.environment.items()),
        "software": ", ".join(
            f"{name} {version}" for name, version in {"clsyncbench": run.clsyncbench, **target.packages}.items()
        ),
    }
    return Table("Provenance", ["", ""], [[name, value] for name, value in facts.items() if value])


def behaviour_tables(snapshot: Snapshot) -> list[Table]:
    target = snapshot.target
    return [capability_table(target, snapshot.results), question_table(target), visibility_table(target)]


def device_tables(snapshot: Snapshot) -> list[Table]:
    results = snapshot.results
    heading = Table(snapshot.title, sentences=[f"{outcome_counts(results)}.", *snapshot_cautions(snapshot)])
    return [
        heading,
        answer_table(results),
        *result_tables(results),
        *behaviour_tables(snapshot),
        provenance_table(snapshot),
    ]
