"""`load`, `run` and `compare`. Their options are those of the commands, with `_` for `-`."""

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from pathlib import Path

import pandas as pd

from clsyncbench.records import store
from clsyncbench.records.frame import frame_of
from clsyncbench.reports.console import progress, say
from clsyncbench.reports.verdicts import as_dicts
from clsyncbench.supervisor.workspace import DEADLINE_S
from clsyncbench.verdicts.judgement import MIN_EFFECT_PERCENT, Judgement
from clsyncbench.workflows import compare as comparing, requests

Text = str | PathLike[str]
Texts = Text | Iterable[Text]
Axes = Mapping[str, object] | Texts


def _texts(given: Texts) -> list[str]:
    return [fspath(given)] if isinstance(given, str | PathLike) else [fspath(text) for text in given]


def _settings(axes: Axes) -> list[str]:
    if not isinstance(axes, Mapping):
        return _texts(axes)
    lists = {
        axis: given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        for axis, given in axes.items()
    }
    return [f"{axis}={value}" for axis, values in lists.items() for value in values]


def load(path: Text = "results") -> pd.DataFrame:
    """The runs in a results folder or one record: a row per run, device, driver and case.

    Each unreadable file is named in a warning and left out.
    """
    shelf = store.open_shelf(Path(path))
    if not shelf.folder.exists():
        raise FileNotFoundError(str(shelf.no_runs()))
    frame = frame_of(shelf.runs())
    for file in shelf.unreadable:
        warnings.warn(str(file), stacklevel=2)
    return frame


def run(
    bench: Texts = (),
    *,
    driver: Texts = (),
    reference: Text | None = None,
    axis: Axes = (),
    build: str = "",
    device: str = "",
    quick: bool = False,
    full: bool = False,
    soak: float | None = None,
    machine: str | None = None,
    device_name: str = "",
    label: str | None = None,
    python32: Text | None = None,
    benchmarks: Text | None = None,
    deadline: float = DEADLINE_S,
    least_effect: float = MIN_EFFECT_PERCENT,
    results: Text = "results",
) -> pd.DataFrame:
    """Measure, store the run, and give its rows as `load` would. A driver that gave no device is named in a warning."""
    request = requests.RunRequest(
        patterns=_texts(bench),
        drivers=_texts(driver),
        reference=fspath(reference) if reference else None,
        axes=_settings(axis),
        build=build,
        device=device,
        quick=quick,
        full=full,
        soak=soak,
        machine=machine,
        device_name=device_name,
        label=label,
        python32=Path(python32) if python32 else None,
        benchmarks=Path(benchmarks) if benchmarks else None,
        deadline=deadline,
        least_effect=least_effect,
        results=Path(results),
    )
    record, _ = requests.run(request, say, progress)
    for problem in (problem for problem in record.problems if not problem.expected):
        warnings.warn(f"driver {problem.driver}: {problem.reason}", stacklevel=2)
    return frame_of([record])


def compare(
    *sides: Text,
    bench: Texts = (),
    axis: Axes = (),
    build: str = "",
    runs: bool = False,
    device: str = "",
    full: bool = False,
    benchmarks: Text | None = None,
    deadline: float = DEADLINE_S,
    least_effect: float = MIN_EFFECT_PERCENT,
    results: Text = "results",
) -> pd.DataFrame:
    """Hold each driver, or with `runs` each stored run, against the first: a row per verdict, worst first."""
    request = comparing.CompareRequest(
        sides=_texts(sides),
        runs=runs,
        patterns=_texts(bench),
        axes=_settings(axis),
        build=build,
        device=device,
        full=full,
        benchmarks=Path(benchmarks) if benchmarks else None,
        deadline=deadline,
        least_effect=least_effect,
        results=Path(results),
    )
    comparison = comparing.compare(request, say, progress)
    for note in dict.fromkeys(comparison.notes):
        say(note)
    columns = [*Judgement.__struct_fields__, "regression"]
    return pd.DataFrame(as_dicts(comparison.judgements), columns=columns)
