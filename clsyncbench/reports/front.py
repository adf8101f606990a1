"""What the front page says."""

from dataclasses import dataclass

import pandas as pd

from clsyncbench import catalogue
from clsyncbench.model.text import slug
from clsyncbench.records.schema import is_noisy
from clsyncbench.reports import units
from clsyncbench.reports.archive import Archive, Snapshot
from clsyncbench.reports.results import cores_moved, interval_of, median_of, why_not, width_ratio
from clsyncbench.reports.signals import choose
from clsyncbench.reports.tables import Table
from clsyncbench.reports.verdicts import explanation, ratio_of
from clsyncbench.verdicts.check import Checker, unreadable_newest

MIN_RATIO = 1.05
HEADLINES = {
    "Launch and clFinish": "roundtrip.launch(wait=finish)",
    "SVM ping-pong": "pingpong.atomic(memory=svm, protocol=cas, order=relaxed, lines=1, polling=plain, bits=32)",
    "Native pipe, 4 B packets": "pipes.native(reserve=work_group, bytes=4, group=256, batch=8)",
    "Software ring, 4 B packets": "pipes.ring(bytes=4, group=256, batch=8)",
    "Gather, 64/32 bits": "pointers.gather(bits=64, live=32, kib=16, lanes=adjacent)",
    "Chase, 64/32 bits": "pointers.chase(bits=64, live=1, kib=512)",
}


@dataclass(frozen=True)
class Figure:
    text: str
    small: str = ""


def _figure(snapshot: Snapshot, name: str) -> Figure:
    if (result := snapshot.by_name.get(name)) is None:
        return Figure("", "not measured")
    if result.median_s is None:
        return Figure("", why_not(result).replace("unsupported: the driver does not advertise", "has no")[:120])
    low_s, high_s = result.ci_low_s, result.ci_high_s
    if result.benchmark.startswith("pointers."):
        ratio, _, interval = (
            width_ratio(result).partition(" ") if "ratio" in result.details else ("", "", "no 32-bit result")
        )
        return Figure(ratio, interval.strip("()"))
    if result.per == "packet":
        digits = units.digits_for(result.median_s, low_s, high_s)
        rate, *span = (units.rate(1 / time_s, "", digits) for time_s in (result.median_s, high_s, low_s) if time_s)
        return Figure(rate, " to ".join(span) or interval_of(result))
    return Figure(median_of(result), interval_of(result))


def headline_figures(snapshot: Snapshot) -> list[Figure]:
    """The fastest signal, and then each of HEADLINES."""
    choice = choose(snapshot.results)
    fastest = Figure("", "none measured")
    if choice:
        how = f"{choice.fastest.benchmark.partition('.')[2]}, {next(iter(choice.fastest.params.values()), '')}"
        how = f"{interval_of(choice.fastest)}; {how}"
        fastest = Figure(median_of(choice.fastest), how + ("" if choice.fastest.guaranteed else "; not guaranteed"))
    return [fastest, *(_figure(snapshot, name) for name in HEADLINES.values())]


def marks(snapshot: Snapshot) -> list[str]:
    """Why a row's figures are not like the others'."""
    known, run = catalogue.by_name(), snapshot.run
    shown = [snapshot.by_name[name] for name in HEADLINES.values() if name in snapshot.by_name]
    applying = {
        "noisy host": is_noisy(run, snapshot.target),
        "cores moved": cores_moved(snapshot.target),
        "partial run": not run.complete,
        "other method version": any(result.version != known[result.name].benchmark.version for result in shown),
    }
    return [mark for mark, applies in applying.items() if applies]


def regression_table(archive: Archive) -> Table:
    rows, sentences = [], []
    for machine, history in sorted(archive.histories.items()):
        acceptances = [acceptance for acceptance in archive.acceptances if acceptance.machine == machine]
        unreadable = [file for file in archive.unreadable if file.path.parent.name == slug(machine)]
        judgements = [
            *unreadable_newest(unreadable, history.newest.id),
            *Checker(history, acceptances, MIN_RATIO).judgements(),
        ]
        found = sorted((j for j in judgements if j.is_regression), key=lambda judgement: judgement.badness)
        rows += [
            [machine, j.subject, j.case or "as a whole", f"{j.verdict} {ratio_of(j)}", explanation(j)] for j in found
        ]
        if not found:
            timed = any(judgement.ratio for judgement in judgements)
            sentences.append(f"{machine}: none{'' if timed else ' in outcomes; too little history to judge timings'}.")
    return Table(
        "Current regressions",
        ["machine", "device and driver", "case", "verdict", "details"] if rows else [],
        rows,
        sentences,
    )


def measured_table(archive: Archive) -> Table:
    frame = pd.DataFrame(
        [
            (line.machine, line.device, line.driver, build.version, history.runs[number].started)
            for history in archive.histories.values()
            for line, track in history.tracks.items()
            for number, build in track.builds.items()
        ],
        columns=["machine", "device", "driver", "version", "started"],
    )
    lines = frame.groupby(["machine", "device", "driver"]).agg(
        runs=("started", "size"),
        first=("started", "first"),
        last=("started", "last"),
        version=("version", "last"),
    )
    rows = [
        [machine, device, driver, version, str(runs), f"{first:%Y-%m-%d}", f"{last:%Y-%m-%d %H:%M}"]
        for machine, device, driver, runs, first, last, version in lines.reset_index().to_numpy().tolist()
    ]
    left_out = [f"{file.path.name} is left out: {file.reason}" for file in archive.unreadable]
    headers = ["machine", "device", "driver", "newest version", "runs", "first", "newest (UTC)"]
    return Table("What was measured when", headers, rows, left_out)
