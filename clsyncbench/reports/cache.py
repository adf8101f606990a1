"""Items of the cache as a table."""

from collections.abc import Sequence

from clsyncbench.drivers.cached import Item
from clsyncbench.host.cache import cache_folder
from clsyncbench.reports.tables import Table


def cache_table(title: str, items: Sequence[Item]) -> Table:
    rows = [
        [item.path.name, f"{item.size / 1e6:.1f} MB".rjust(10), f"{item.used:%Y-%m-%d}", item.kind] for item in items
    ]
    total = f"{sum(item.size for item in items) / 1e9:.2f} GB" if items else "nothing"
    return Table(
        f"{title} {total}, in {cache_folder()}", ["name", "size".rjust(10), "last used", ""] if rows else [], rows
    )
