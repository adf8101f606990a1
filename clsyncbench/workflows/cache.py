"""Prune the cache."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase

from clsyncbench.drivers import cached
from clsyncbench.model.outcomes import SetupError
from clsyncbench.supervisor.workspace import Say, exclusive_workspace

UNUSED_FOR = timedelta(days=30)


def prune(names: Sequence[str], unused_for: timedelta | None, say: Say) -> list[cached.Item]:
    """It waits for any run on this machine, whose drivers must not go."""
    with exclusive_workspace(say):
        items = cached.everything()
        for name in names:
            if not any(fnmatchcase(item.path.name, name) for item in items):
                raise SetupError(f"the cache has nothing named {name!r}; `clsyncbench cache` lists the names")
        if unused_for is None:
            unused_for = timedelta(0) if names else UNUSED_FOR
        chosen = [
            item
            for item in items
            if any(fnmatchcase(item.path.name, name) for name in names or ["*"])
            and item.used <= datetime.now(UTC) - unused_for
        ]
        for item in chosen:
            item.remove()
    return chosen
