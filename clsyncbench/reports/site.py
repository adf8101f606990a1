"""The static site."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from clsyncbench.model.capabilities import in_words
from clsyncbench.model.declaration import Declaration
from clsyncbench.model.text import printable
from clsyncbench.model.version import __version__
from clsyncbench.records.schema import Result
from clsyncbench.reports import browser_data, front
from clsyncbench.reports.archive import Archive, Snapshot, page_name
from clsyncbench.reports.device import behaviour_tables, device_tables, provenance_table
from clsyncbench.reports.findings import answer_table
from clsyncbench.reports.output import replace_files
from clsyncbench.reports.plots import device_plots
from clsyncbench.reports.results import cautions, outcome_counts, result_tables
from clsyncbench.reports.tables import as_markdown

ASSETS = Path(__file__).parent / "assets"


class _Pages:
    def __init__(self, with_asv: bool) -> None:
        self.files = {asset.name: asset.read_bytes() for asset in ASSETS.iterdir()}
        self.templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.templates.globals.update(page_name=page_name, with_asv=with_asv, version=__version__)
        self.templates.filters["in_words"] = in_words

    def add(self, path: str, template: str, **values: Any) -> None:
        page = self.templates.get_template(template).render(root="../" * path.count("/"), path=path, **values)
        self.files[path] = printable(page).encode()

    def add_device(self, snapshot: Snapshot, everyone: list[Snapshot]) -> None:
        line, results, name = snapshot.line, snapshot.results, page_name(snapshot.line)
        plots = list(device_plots(results, snapshot.declared))
        self.files |= {f"devices/{name}-{plot.name}.svg": plot.svg for plot in plots if plot.svg}
        self.files[f"devices/{name}.md"] = as_markdown(device_tables(snapshot)).encode()
        self.add(
            f"devices/{name}.html",
            "device.html",
            snapshot=snapshot,
            siblings=[
                other for other in everyone if (other.line.machine, other.line.device) == (line.machine, line.device)
            ],
            counts=outcome_counts(results),
            cautions=cautions(snapshot.run, snapshot.target),
            answer=answer_table(results, snapshot.declared),
            plots=plots,
            behaviour=behaviour_tables(snapshot),
            results=result_tables(results, snapshot.declared),
            provenance=provenance_table(snapshot),
        )


def _measured_cases(archive: Archive) -> list[tuple[Declaration, list[Result]]]:
    by_benchmark: dict[str, dict[str, Result]] = {}
    for result in (result for snapshot in archive.current for result in snapshot.results):
        by_benchmark.setdefault(result.benchmark, {})[result.name] = result
    return [(archive.declared[name], list(cases.values())) for name, cases in by_benchmark.items()]


def build_site(archive: Archive, output: Path, asv_files: Mapping[str, bytes]) -> None:
    current, pages = archive.current, _Pages(with_asv=bool(asv_files))
    for snapshot in current:
        pages.add_device(snapshot, current)
    measured, methods = _measured_cases(archive), front.newest_methods(current)
    headlines = front.headlines_of(declaration for declaration, _ in measured)
    pages.add(
        "index.html",
        "front.html",
        rows=[(one, front.headline_figures(one, headlines), front.marks(one, headlines, methods)) for one in current],
        headlines=headlines,
        regressions=front.regression_table(archive),
        measured=front.measured_table(archive),
    )
    pages.add("compare.html", "compare.html")
    pages.files["data/comparison.js"] = browser_data.as_script("comparison", browser_data.comparison(archive))
    pages.add("history.html", "history.html", snapshots=current)
    for records in archive.machines.values():
        for name, data in browser_data.histories(records.history).items():
            pages.files[f"data/history-{name}.js"] = browser_data.as_script("lineHistory", data)
    pages.add("catalogue.html", "catalogue.html", benchmarks=measured)
    replace_files(output, {**pages.files, **asv_files})
