"""One device's report, as tables. The site, Markdown and the terminal all show these."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from clsyncbench.model.devices import Placement
from clsyncbench.records.identity import driver_family, driver_version
from clsyncbench.records.schema import Result, Run, Target
from clsyncbench.reports import units
from clsyncbench.reports.aggregates import aggregates
from clsyncbench.reports.archive import Snapshot
from clsyncbench.reports.findings import answer_table, capability_table, question_table, visibility_table
from clsyncbench.reports.ordering import reordering_table
from clsyncbench.reports.results import (
    by_benchmark,
    cautions,
    core_trip_range_ns,
    median_of,
    outcome_counts,
    result_tables,
)
from clsyncbench.reports.surprises import surprises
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


def _twin_table(narrow: Snapshot, wide: Snapshot) -> Table:
    theirs = {result.name: result for result in wide.results if result.median_s}
    rows = [
        [one.name, median_of(one), median_of(other), units.ratio((other.median_s or 0) / one.median_s)]
        for one in narrow.results
        if one.median_s
        and "address_bits" in one.details
        and (other := theirs.get(one.name))
        and other.version == one.version
    ]
    sentences = [f"{narrow.title}, beside {wide.driver}. A 32-bit process on x86 also has half the registers."]
    return Table("True 32-bit pointers", ["case", "32-bit process", "64-bit process", "64 over 32"], rows, sentences)


def twin_tables(snapshots: Sequence[Snapshot]) -> Iterator[tuple[tuple[Snapshot, Snapshot], Table]]:
    """For each driver that was measured in a 32-bit process and in a 64-bit one."""

    def build(snapshot: Snapshot) -> tuple[str, ...]:
        info = snapshot.target.device
        return snapshot.line.machine, snapshot.line.device, snapshot.run.mode, driver_family(info), driver_version(info)

    wide = {build(one): one for one in snapshots if one.target.device.address_bits == 64}
    for narrow in snapshots:
        twin = wide.get(build(narrow)) if narrow.target.device.address_bits == 32 else None
        if twin and (table := _twin_table(narrow, twin)).rows:
            yield (narrow, twin), table


@dataclass(frozen=True)
class DeviceReport:
    """`siblings` are the device's other drivers. `results` has each benchmark's table, with the results in it."""

    snapshot: Snapshot
    siblings: list[Snapshot]
    heading: Table
    answer: Table
    findings: list[Table]
    behaviour: list[Table]
    results: list[tuple[Table, list[Result]]]
    provenance: Table

    @property
    def tables(self) -> list[Table]:
        results = [table for table, _ in self.results]
        return [self.heading, self.answer, *self.findings, *results, *self.behaviour, self.provenance]


def device_reports(snapshots: Sequence[Snapshot]) -> Iterator[DeviceReport]:
    twins, by_device = list(twin_tables(snapshots)), defaultdict[tuple[str, str], list[Snapshot]](list)
    for snapshot in snapshots:
        by_device[snapshot.line.machine, snapshot.line.device].append(snapshot)
    for snapshot, summed in zip(snapshots, aggregates(snapshots) if snapshots else [], strict=True):
        run, target, results, declared = snapshot.run, snapshot.target, snapshot.results, snapshot.declared
        unexpected = (
            [Table("Surprises", sentences=said)] if (said := list(surprises(target, results, declared))) else []
        )
        yield DeviceReport(
            snapshot,
            siblings=[one for one in by_device[snapshot.line.machine, snapshot.line.device] if one is not snapshot],
            heading=Table(snapshot.title, sentences=[f"{outcome_counts(results)}.", *cautions(run, target)]),
            answer=answer_table(results, declared),
            findings=[*unexpected, *(table for pair, table in twins if any(one is snapshot for one in pair))],
            behaviour=[
                summed.outcomes,
                capability_table(target, results, declared),
                question_table(target),
                visibility_table(target),
                reordering_table(results, declared),
            ],
            results=list(
                zip(result_tables(results, declared, summed.spans), by_benchmark(results).values(), strict=True)
            ),
            provenance=setting_table(
                "Where it was measured", run, target, (run_id for run_id, _ in snapshot.origins.values())
            ),
        )
