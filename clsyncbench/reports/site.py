"""The static site."""

import codecs
import functools
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from clsyncbench.host.parallel import in_batches
from clsyncbench.model.capabilities import in_words
from clsyncbench.model.declaration import Declaration
from clsyncbench.model.text import printable
from clsyncbench.model.version import __version__
from clsyncbench.records.registry import HistoryKey
from clsyncbench.records.schema import Result
from clsyncbench.records.store import Unreadable, Warn
from clsyncbench.reports import comparison_data, front, history_data
from clsyncbench.reports.archive import Archive, Dated, page_name, read_machines
from clsyncbench.reports.device import DeviceReport, device_reports, twin_tables
from clsyncbench.reports.gathering import Gathering, Packed, packed
from clsyncbench.reports.headlines import headlines_of
from clsyncbench.reports.plots import device_charts
from clsyncbench.reports.results import glossary_of
from clsyncbench.reports.selection import Met, Selection
from clsyncbench.reports.tables import as_markdown

ASSETS = Path(__file__).parent / "assets"
# Enough machines for pandas to be worth calling, and few enough to keep memory small.
BATCH_SIZE = 10


def _chart_library() -> bytes:
    """plotly's package carries its JavaScript, so the site needs no network."""
    return Path(str(metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(page_name=page_name, glossary_of=glossary_of, version=__version__)
    templates.filters.update(in_words=in_words, as_json=lambda value: msgspec.json.encode(value).decode())
    return templates


class _Pages:
    def __init__(self, with_asv: bool) -> None:
        self.with_asv, self.files = with_asv, dict[str, bytes]()

    def add(self, path: str, template: str, **values: Any) -> None:
        values |= {"root": "../" * path.count("/"), "path": path, "with_asv": self.with_asv}
        page = _templates().get_template(template).render(values)
        self.files[path] = printable(page).encode()

    def add_data(self, name: str, value: Any) -> None:
        """As a script, since file:// allows no fetch."""
        self.files[f"data/{name}.js"] = b"loaded(%b, %b);\n" % (msgspec.json.encode(name), msgspec.json.encode(value))

    def add_device(self, report: DeviceReport) -> None:
        snapshot, name = report.snapshot, page_name(report.snapshot.line)
        # A plain server names no encoding, and offers .md as a download. The mark tells browsers that it is UTF-8.
        self.files[f"devices/{name}.md.txt"] = codecs.BOM_UTF8 + as_markdown(report.tables).encode()
        charts = device_charts(snapshot.results, snapshot.declared)
        self.add(f"devices/{name}.html", "device.html", snapshot=snapshot, report=report, charts=charts)


def _measured_cases(gathering: Gathering) -> list[tuple[Declaration, list[Result]]]:
    by_benchmark: dict[str, dict[str, Result]] = {}
    for one in (one for one in gathering.packed if one.is_current):
        for name, result in zip(one.case_names, gathering.unpacked(one).results, strict=True):
            by_benchmark.setdefault(result.benchmark, {})[name] = result
    return [(gathering.declared[name], list(cases.values())) for name, cases in by_benchmark.items()]


@dataclass
class _Batch:
    """What is made of a few machines. `ranks` say how large each history's largest news is."""

    met: Met
    declarations: list[tuple[Dated, Dated]]
    files: dict[str, bytes] = field(default_factory=dict)
    snapshots: list[Packed] = field(default_factory=list)
    cells: dict[str, bytes] = field(default_factory=dict)
    ranks: dict[str, float] = field(default_factory=dict)
    verdicts: dict[str, front.MachineVerdict] = field(default_factory=dict)
    measurings: list[front.Measuring] = field(default_factory=list)


def _batch_of(archive: Archive, with_asv: bool) -> _Batch:
    pages = _Pages(with_asv)
    batch = _Batch(archive.met, list(archive.declarations.values()), pages.files)
    for snapshot, small in packed(archive):
        batch.snapshots.append(small)
        batch.cells[comparison_data.column_id(snapshot)] = comparison_data.cells_of(snapshot, small.case_names)
    for report in device_reports(archive.current):
        pages.add_device(report)
    for machine, records in archive.machines.items():
        judgements = records.judgements()
        batch.verdicts[machine] = front.MachineVerdict.of(judgements)
        batch.measurings += front.measurings_of(records.history)
        for name, data in history_data.histories(records.history, judgements).items():
            pages.add_data(f"history-{name}", data)
            batch.ranks[name] = max((case["rank"] for case in data["cases"].values()), default=0)
    return batch


def _add_overview(pages: _Pages, gathering: Gathering, batches: Sequence[_Batch], left_out: list[Unreadable]) -> None:
    measured = _measured_cases(gathering)
    headlines = headlines_of(declaration for declaration, _ in measured)
    rows = front.headline_rows(gathering.current, headlines)
    pages.add(
        "index.html",
        "front.html",
        rows=rows,
        headlines=headlines,
        charts=front.family_charts(rows, headlines),
        twins=[table for _, table in twin_tables(gathering.current)],
        regressions=front.regression_table(ChainMap(*(batch.verdicts for batch in batches))),
        measured=front.measured_table([one for batch in batches for one in batch.measurings], left_out),
    )
    pages.add("catalogue.html", "catalogue.html", benchmarks=measured)


def site_files(selection: Selection, with_asv: bool, warn: Warn) -> tuple[dict[str, bytes], set[HistoryKey]]:
    """The site by its files' paths, and the devices and drivers that it shows."""
    batches = in_batches(
        lambda machines: _batch_of(read_machines(selection, machines), with_asv), selection.shelf.machines, BATCH_SIZE
    )
    selection.confirm([batch.met for batch in batches], warn)
    gathering = Gathering(
        (one for batch in batches for one in batch.snapshots), (one for batch in batches for one in batch.declarations)
    )
    current = gathering.current
    pages = _Pages(with_asv and bool(current))
    pages.files |= {asset.name: asset.read_bytes() for asset in ASSETS.iterdir()} | {"plotly.js": _chart_library()}
    pages.files |= ChainMap(*(batch.files for batch in batches))
    _add_overview(pages, gathering, batches, selection.shelf.unreadable)
    pages.add("compare.html", "compare.html", most_judged=comparison_data.MAX_JUDGED_PAIRS)
    comparison, verdicts = comparison_data.comparison(gathering, ChainMap(*(batch.cells for batch in batches)))
    pages.add_data("comparison", comparison)
    for baseline, judged in verdicts.items():
        pages.add_data(f"verdicts-{baseline}", judged)
    ranks = ChainMap(*(batch.ranks for batch in batches))
    opening = max((page_name(snapshot.line) for snapshot in current), key=ranks.__getitem__, default="")
    pages.add("history.html", "history.html", snapshots=current, opening=opening)
    return pages.files, {snapshot.line for snapshot in current}
