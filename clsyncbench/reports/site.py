"""The static site."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import msgspec

from clsyncbench.host.parallel import in_shares
from clsyncbench.model.capabilities import in_words
from clsyncbench.model.declaration import Declaration
from clsyncbench.model.text import printable
from clsyncbench.model.version import __version__
from clsyncbench.records.schema import Result
from clsyncbench.reports import comparison_data, front, history_data
from clsyncbench.reports.archive import Archive, page_name
from clsyncbench.reports.device import DeviceReport, device_reports, twin_tables
from clsyncbench.reports.headlines import headlines_of
from clsyncbench.reports.output import replace_files
from clsyncbench.reports.plots import device_charts
from clsyncbench.reports.results import glossary_of
from clsyncbench.reports.tables import as_markdown

ASSETS = Path(__file__).parent / "assets"
# Fewer machines are not worth a process.
MIN_SHARE = 4


def _chart_library() -> bytes:
    """plotly's package carries its JavaScript, so the site needs no network."""
    return Path(str(metadata.distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()


class _Pages:
    def __init__(self, with_asv: bool) -> None:
        self.files: dict[str, bytes] = {}
        self.templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self.templates.globals.update(
            page_name=page_name, glossary_of=glossary_of, with_asv=with_asv, version=__version__
        )
        self.templates.filters.update(in_words=in_words, as_json=lambda value: msgspec.json.encode(value).decode())

    def add(self, path: str, template: str, **values: Any) -> None:
        page = self.templates.get_template(template).render(root="../" * path.count("/"), path=path, **values)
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


def _measured_cases(archive: Archive) -> list[tuple[Declaration, list[Result]]]:
    by_benchmark: dict[str, dict[str, Result]] = {}
    for result in (result for snapshot in archive.current for result in snapshot.results):
        by_benchmark.setdefault(result.benchmark, {})[result.name] = result
    return [(archive.declared[name], list(cases.values())) for name, cases in by_benchmark.items()]


@dataclass
class _Share:
    """What is made machine by machine. `ranks` say how large each history's largest news is."""

    files: dict[str, bytes]
    ranks: dict[str, float]
    verdicts: dict[str, front.MachineVerdict]
    cells: dict[str, bytes]


def _share_of(archive: Archive, machines: Sequence[str], with_asv: bool) -> _Share:
    pages, chosen = _Pages(with_asv), set(machines)
    share = _Share(pages.files, {}, {}, comparison_data.cells_of(archive, chosen))
    for report in device_reports([one for one in archive.current if one.line.machine in chosen]):
        pages.add_device(report)
    for machine in machines:
        judgements = archive.machines[machine].judgements()
        share.verdicts[machine] = front.MachineVerdict.of(judgements)
        for name, data in history_data.histories(archive.machines[machine].history, judgements).items():
            pages.add_data(f"history-{name}", data)
            share.ranks[name] = max((case["rank"] for case in data["cases"].values()), default=0)
    return share


def build_site(archive: Archive, output: Path, asv_files: Mapping[str, bytes]) -> None:
    current, pages, measured = archive.current, _Pages(with_asv=bool(asv_files)), _measured_cases(archive)
    pages.files |= {asset.name: asset.read_bytes() for asset in ASSETS.iterdir()} | {"plotly.js": _chart_library()}
    ranks, by_machine, cells = dict[str, float](), dict[str, front.MachineVerdict](), dict[str, bytes]()
    for share in in_shares(lambda some: _share_of(archive, some, bool(asv_files)), list(archive.machines), MIN_SHARE):
        pages.files, ranks, by_machine = pages.files | share.files, ranks | share.ranks, by_machine | share.verdicts
        cells |= share.cells
    headlines = headlines_of(declaration for declaration, _ in measured)
    rows = front.headline_rows(current, headlines)
    pages.add(
        "index.html",
        "front.html",
        rows=rows,
        headlines=headlines,
        charts=front.family_charts(rows, headlines),
        twins=[table for _, table in twin_tables(current)],
        regressions=front.regression_table(by_machine),
        measured=front.measured_table(archive),
    )
    pages.add("compare.html", "compare.html", most_judged=comparison_data.MAX_JUDGED_PAIRS)
    comparison, verdicts = comparison_data.comparison(archive, cells)
    pages.add_data("comparison", comparison)
    for baseline, judged in verdicts.items():
        pages.add_data(f"verdicts-{baseline}", judged)
    opening = max((page_name(snapshot.line) for snapshot in current), key=ranks.__getitem__, default="")
    pages.add("history.html", "history.html", snapshots=current, opening=opening)
    pages.add("catalogue.html", "catalogue.html", benchmarks=measured)
    replace_files(output, {**pages.files, **asv_files})
