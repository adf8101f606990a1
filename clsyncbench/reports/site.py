"""The static site."""

from pathlib import Path
from typing import Any

import jinja2

from clsyncbench import __version__, catalogue
from clsyncbench.model.text import printable
from clsyncbench.reports import browser_data, front
from clsyncbench.reports.archive import Archive, Snapshot, page_name
from clsyncbench.reports.device import behaviour_tables, device_tables, provenance_table, snapshot_cautions
from clsyncbench.reports.findings import answer_table
from clsyncbench.reports.output import replace_files
from clsyncbench.reports.plots import device_plots
from clsyncbench.reports.results import outcome_counts, result_tables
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

    def add(self, path: str, template: str, **values: Any) -> None:
        page = self.templates.get_template(template).render(root="../" * path.count("/"), path=path, **values)
        self.files[path] = printable(page).encode()

    def add_device(self, snapshot: Snapshot, everyone: list[Snapshot]) -> None:
        line, results, name = snapshot.line, snapshot.results, page_name(snapshot.line)
        plots = list(device_plots(results))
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
            cautions=snapshot_cautions(snapshot),
            answer=answer_table(results),
            plots=plots,
            behaviour=behaviour_tables(snapshot),
            results=result_tables(results),
            provenance=provenance_table(snapshot),
        )


def build_site(archive: Archive, results: Path, output: Path, with_asv: bool) -> None:
    current = archive.current
    with_asv = with_asv and bool(current)  # asv cannot publish nothing.
    pages = _Pages(with_asv)
    for snapshot in current:
        pages.add_device(snapshot, current)
    pages.add(
        "index.html",
        "front.html",
        rows=[(snapshot, front.headline_figures(snapshot), front.marks(snapshot)) for snapshot in current],
        headlines=front.HEADLINES,
        regressions=front.regression_table(archive),
        measured=front.measured_table(archive),
    )
    pages.add("compare.html", "compare.html")
    pages.files["data/comparison.js"] = browser_data.as_script("comparison", browser_data.comparison(archive))
    pages.add("history.html", "history.html", snapshots=current)
    for history in archive.histories.values():
        for name, data in browser_data.histories(history).items():
            pages.files[f"data/history-{name}.js"] = browser_data.as_script("lineHistory", data)
    pages.add("catalogue.html", "catalogue.html", benchmarks=catalogue.benchmarks())
    if with_asv:
        from clsyncbench.airspeed.sites import asv_sites

        pages.files |= asv_sites(results)
    replace_files(output, pages.files)
