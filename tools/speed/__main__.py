"""python -m tools.speed [SECTION]... Run nothing else meanwhile."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from tools.speed import bisecting, commands, fidelity, rates

SECTIONS = (
    *("c", "floors", "clpeak", "cuda", "ring"),
    *("suite", "startup", "scale", "series", "self", "compare", "check", "unpaired", "bisect"),
)


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(SECTIONS))
@click.option("--driver", default="intel", show_default=True)
@click.option("--device", default="")
@click.option("-b", "--bench", default="", help="For `c` and `floors`: only cases whose name contains this.")
@click.option(
    "--series",
    type=click.Path(exists=True, path_type=Path),
    help="For `series`: default runs of a driver that did not change.",
)
@click.option("--runs", multiple=True, type=int, default=(10, 1000, 10000), show_default=True, help="For `scale`.")
@click.option("--tries", default=10, show_default=True, help="For `self`, `compare`, `check`, `unpaired` and `bisect`.")
@click.option("--pairs", default=60, show_default=True, help="For `c`.")
def main(
    sections: tuple[str, ...],
    driver: str,
    device: str,
    bench: str,
    series: Path | None,
    runs: tuple[int, ...],
    tries: int,
    pairs: int,
) -> None:
    choice = fidelity.Choice(driver, device, bench)
    measurements: dict[str, Callable[[], Iterator[str]]] = {
        "c": lambda: fidelity.against_c(choice, pairs),
        "floors": lambda: fidelity.against_floors(choice),
        "clpeak": lambda: fidelity.against_clpeak(choice),
        "cuda": lambda: fidelity.against_cuda(choice),
        "ring": lambda: fidelity.ring_against_pipes(choice),
        "suite": lambda: commands.suite(driver, device),
        "startup": commands.startup,
        "scale": lambda: commands.scale(runs),
        "series": lambda: rates.series_rates(series),
        "self": lambda: rates.self_comparison(driver, tries),
        "compare": lambda: rates.compare_rates(driver, tries),
        "bisect": lambda: bisecting.bisect_rates(driver, tries),
        "check": lambda: rates.check_rates(driver, tries, has_reference=True),
        "unpaired": lambda: rates.check_rates(driver, tries, has_reference=False),
    }
    for section in sections or SECTIONS:
        for line in measurements[section]():
            print(f"{section}: {line}", flush=True)


sys.exit(main())
