"""Our figures against C, two plain threads, CUDA, clpeak and native pipes."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from clsyncbench.catalogue.loading import built_in
from clsyncbench.drivers.spec import parse_spec
from clsyncbench.host.placement import latency_placement
from clsyncbench.model.capabilities import Capability
from clsyncbench.model.names import matches
from clsyncbench.records.schema import Result
from clsyncbench.reports import units
from clsyncbench.reports.console import say
from clsyncbench.stats import histogram
from clsyncbench.stats.intervals import median_interval
from clsyncbench.supervisor.discovery import DiscoveredDevice, chosen_devices, survey_drivers
from clsyncbench.supervisor.lockstep import Lockstep
from clsyncbench.supervisor.session import DeviceSession
from clsyncbench.supervisor.workspace import exclusive_workspace

PROCESSES = 10
IN_C = (
    "roundtrip.launch(wait=finish)",
    "roundtrip.launch(wait=event)",
    "pingpong.atomic(memory=svm, protocol=cas, order=relaxed, lines=1, polling=plain, bits=32)",
    "pingpong.atomic(memory=mapped, protocol=loadstore, order=relaxed, lines=1, polling=calibrated, bits=32)",
    "pingpong.payload(memory=mapped, bytes=64)",
    "pingpong.payload(memory=mapped, bytes=65536)",
)
# For each case, the C file and the defines that do its job on plain threads.
FLOORS = {
    **{f"pingpong.payload(memory=svm, bytes={n})": f"messages.c PAYLOAD BYTES={n}" for n in (64, 4096, 65536, 1 << 20)},
    **{f"pipes.stream(memory=svm, bytes={n})": f"messages.c STREAM BYTES={n}" for n in (4, 64, 1024)},
    **{f"pingpong.slots(memory=svm, slots={n})": f"operations.c SLOTS={n}" for n in (16, 256)},
    **{f"pipes.buffer(bytes={n}, group=256, batch=1)": f"operations.c COPY={n}" for n in (4, 64, 1024)},
    "primitives.fence(scope=device)": "operations.c FENCE",
    "primitives.atomic(space=global, contended=no)": "operations.c ATOMIC=1",
    "primitives.atomic(space=global, contended=yes)": "operations.c ATOMIC=0",
    "primitives.group_pingpong": "operations.c ECHO",
    "primitives.lock": "operations.c LOCK",
    "primitives.device_barrier(via=barrier)": "operations.c BARRIER",
    **{
        f"pointers.chase(bits={bits}, live={live}, kib={kib})": f"operations.c CHASE={live} BITS={bits} KIB={kib}"
        for live, kib in ((1, 16), (1, 512), (16, 512), (1, 131072))
        for bits in (32, 64)
    },
    **{
        f"pointers.gather(bits={bits}, live=32, kib={kib}, lanes=scattered)": (
            f"operations.c GATHER=32 BITS={bits} KIB={kib}"
        )
        for kib in (16, 512, 131072)
        for bits in (32, 64)
    },
}


@dataclass(frozen=True)
class Choice:
    driver: str
    device: str
    pattern: str = ""

    def among(self, cases: Iterable[str]) -> list[str]:
        return [case for case in cases if matches(self.pattern, case)]


@contextmanager
def _measuring(choice: Choice, *patterns: str) -> Iterator[tuple[Lockstep, DiscoveredDevice]]:
    with exclusive_workspace(say) as workspace:
        found = chosen_devices(survey_drivers(workspace, [parse_spec(choice.driver)], lambda: False), choice.device)[0]
        with Lockstep([DeviceSession(workspace, found)], built_in().select(patterns, full=True)) as lockstep:
            yield lockstep, found


def _once_more(lockstep: Lockstep) -> Sequence[Result]:
    lockstep.run_set(list(lockstep.accumulators))
    return lockstep.targets()[0].results


def _output(command: Sequence[str | Path], found: DiscoveredDevice) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "OCL_ICD_FILENAMES"}
    with tempfile.TemporaryDirectory() as vendors:
        Path(vendors, "driver.icd").write_text(found.loadable.library)
        environment |= {"OCL_ICD_VENDORS": f"{vendors}/", "OPENBLAS_NUM_THREADS": "1"}
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def _versus(ours: Sequence[float], theirs: Sequence[float]) -> str:
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    low, high = median_interval(ratios) or (min(ratios), max(ratios))
    times = f"{units.duration(median(ours), 3)} / {units.duration(median(theirs), 3)}"
    return f"{times}; paired ratio {median(ratios):.3f} ({low:.3f} to {high:.3f})"


def _in_turn(lockstep: Lockstep, case: str, command: Sequence[str | Path], pairs: int) -> str:
    """A process of ours, then one of the program, which prints nanoseconds."""
    theirs = []
    for _ in range(pairs):
        lockstep.run_set([case])
        printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        theirs.append(float(re.findall(r"([\d.]+) ns", printed)[0]) * 1e-9)
    (result,) = lockstep.targets()[0].results
    low_ns, high_ns = np.quantile(result.core_trips_ns or [0], [0.1, 0.9])
    return _versus(result.medians_s, theirs) + (f"; cores {low_ns:.0f} to {high_ns:.0f} ns apart" if high_ns else "")


def against_c(choice: Choice, pairs: int) -> Iterator[str]:
    for case in choice.among(IN_C):
        with tempfile.TemporaryDirectory() as folder:
            options = ["--driver", choice.driver, "--device", choice.device, "--output", folder]
            command = [sys.executable, "-m", "clsyncbench", "example", case, *options]
            if subprocess.run(command, capture_output=True, check=False).returncode:
                yield f"{case}: not measured, since it gives no figure here"
                continue
            with _measuring(choice, case) as (lockstep, _):
                told = _in_turn(lockstep, case, ["sh", f"{folder}/run.sh"], pairs)
            yield f"{case}, ours / its example: {told}"


def against_floors(choice: Choice) -> Iterator[str]:
    for case in choice.among(FLOORS):
        file, *names = FLOORS[case].split()
        with _measuring(choice, case) as (lockstep, found), tempfile.TemporaryDirectory() as folder:
            if found.device.kind != "cpu":
                yield "not measured: two host threads are the floor only for a CPU device"
                return
            program, source = f"{folder}/floors", Path(__file__).with_name(file)
            defines = [f"-D{name}" for name in names]
            wide = ["-mprefer-vector-width=512"] if platform.machine() == "x86_64" else []
            subprocess.run(
                ["cc", "-O3", "-march=native", *wide, "-pthread", *defines, "-o", program, source], check=True
            )
            cpus = map(str, (found.placement.timing_cpu, found.placement.driver_cpus[0]))
            yield f"{case}, ours / two threads: {_in_turn(lockstep, case, [program, *cpus], 2 * PROCESSES)}"


def against_clpeak(choice: Choice) -> Iterator[str]:
    if not shutil.which("clpeak"):
        yield "not measured: clpeak is not installed"
        return
    with _measuring(choice, "stage=queued_to_start") as (lockstep, found):
        theirs = []
        for _ in range(2 * PROCESSES):
            (result,) = _once_more(lockstep)
            printed = _output(["clpeak", "--kernel-latency", "-p", "0", "-d", str(found.index)], found)
            theirs.append(float(re.findall(r"latency : ([\d.]+) us", printed)[0]) * 1e-6)
    edges_s, counts = histogram.expand(result.histogram)
    mean_s = np.average(np.sqrt(edges_s[1:] * edges_s[:-1]), weights=counts)
    yield f"queued to start, our median / clpeak's mean: {_versus(result.medians_s, theirs)}"
    for name, times_s in (("ours", result.medians_s), ("clpeak", theirs)):
        yield f"    {name}, by process: {', '.join(units.duration(time_s, 3) for time_s in sorted(times_s))}"
    yield f"    our mean over all launches: {units.duration(mean_s)}"


def against_cuda(choice: Choice) -> Iterator[str]:
    patterns = (
        r"launch\(wait=finish",
        r"mapped, protocol=loadstore, order=relaxed.*bits=32",
        r"device_read\(memory=mapped",
        r"(payload\(memory=mapped, |copies\()bytes=(64|4096|65536|1048576)\)",
        r"stream\(memory=mapped, bytes=(64|1024)\)",
    )
    with _measuring(choice, *patterns) as (lockstep, found), tempfile.TemporaryDirectory() as scratch:
        if "NVIDIA" not in found.device.platform or not shutil.which("nvcc"):
            yield "not measured: it takes nvcc and an NVIDIA device"
            return
        program = f"{scratch}/reference"
        subprocess.run(
            [
                "nvcc",
                "-O3",
                "-Xcompiler=-march=native",
                "-arch=native",
                "-o",
                program,
                Path(__file__).with_name("reference.cu"),
            ],
            check=True,
        )
        theirs = []
        for _ in range(PROCESSES):
            results = _once_more(lockstep)
            theirs.append(json.loads(_output([program, str(latency_placement().timing_cpu)], found)))
    cuda = {key: [process[key] for process in theirs] for key in theirs[0]}
    yield from _beside_cuda(results, cuda)


def _beside_cuda(results: Sequence[Result], cuda: Mapping[str, Sequence[float]]) -> Iterator[str]:
    def of(*benchmarks: str) -> list[Result]:
        return [result for result in results if result.benchmark in benchmarks and result.median_s]

    yield from (f"{result.name}: {result.outcome}, {result.reason}" for result in results if not result.median_s)
    for launch in of("roundtrip.launch"):
        yield f"launch and wait, ours / CUDA: {_versus(launch.medians_s, cuda['launch_s'])}"
    for result in of("pingpong.atomic"):
        times_s, lines = result.medians_s, result.params["lines"]
        yield f"{result.name}: processes span {max(times_s) / min(times_s) - 1:.1%} (target: under 5%)"
        yield f"    by process: {', '.join(units.duration(time_s, 3) for time_s in sorted(times_s))}"
        yield f"    ours / plain CUDA on {lines} line(s): {_versus(times_s, cuda[f'lines_{lines}_s'])}"
        yield f"    plain CUDA on 2 lines / ours (target: 2): {_versus(cuda['lines_2_s'], times_s)}"
        for read in of("pingpong.device_read"):
            yield f"    ours / one device read (target: 1.1): {_versus(times_s, read.medians_s)}"
    for result in of("pingpong.payload", "pingpong.copies"):
        for way in ("flag", "copies"):
            theirs = cuda[f"{way}_{result.params['bytes']}_s"]
            yield f"{result.name}, ours / CUDA by {way}: {_versus(result.medians_s, theirs)}"
    for result in of("pipes.stream"):
        for way, words in (("pinned", "a pinned copy (target: 2)"), ("written", "one thread's writes alone")):
            theirs = [int(result.params["bytes"]) * byte_s for byte_s in cuda[f"{way}_byte_s"]]
            yield f"{result.name}, ours / {words}: {_versus(result.medians_s, theirs)}"


def ring_against_pipes(choice: Choice) -> Iterator[str]:
    with _measuring(choice, r"pipes\.(ring|buffer|native\(reserve=(plain|item|work_group)).*group=256") as (
        lockstep,
        found,
    ):
        for _ in range(PROCESSES):
            results = [result for result in _once_more(lockstep) if result.median_s]
    rival = "pipes.native" if Capability.PIPES in found.device.capabilities else "pipes.buffer"
    for ring in sorted(
        (r for r in results if r.benchmark == "pipes.ring"),
        key=lambda r: (r.params["batch"], r.params["bytes"]),
    ):
        alike = (r for r in results if r.benchmark == rival and ring.params.items() <= r.params.items())
        best, size = min(alike, key=lambda result: result.median_s or 0), int(ring.params["bytes"])
        # Written once, read once, and written again.
        traffic = units.rate(3 * size / median(ring.medians_s), "B", 3)
        yield f"{best.name} / ring: {_versus(best.medians_s, ring.medians_s)}; the ring moves {traffic}"
