"""The catalogue: every case, declared once."""

import functools
import re
from collections.abc import Callable, Sequence

from clsyncbench.catalogue import (
    pingpong,  # noqa: F401 (they declare)
    pipes,  # noqa: F401 (they declare)
    pointers,  # noqa: F401 (they declare)
    primitives,  # noqa: F401 (they declare)
    roundtrip,  # noqa: F401 (they declare)
)
from clsyncbench.catalogue.declaration import BENCHMARKS, Benchmark, Case
from clsyncbench.model.outcomes import SetupError

FAMILIES = ("roundtrip", "pingpong", "pipes", "pointers", "primitives")


def benchmarks() -> list[Benchmark]:
    return sorted(BENCHMARKS, key=lambda benchmark: FAMILIES.index(benchmark.family))


@functools.cache
def by_name() -> dict[str, Case]:
    return {case.name: case for benchmark in benchmarks() for case in benchmark.cases}


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Does any pattern occur in a name? No pattern matches every name, and a name typed whole matches itself."""
    try:
        compiled = [re.compile(re.escape(text) if text in by_name() else text) for text in patterns]
    except re.error as error:
        raise SetupError(f"-b {error.pattern!r} is not a regular expression: {error.msg}") from None
    return lambda name: not compiled or any(pattern.search(name) for pattern in compiled)


def select(patterns: Sequence[str] = (), full: bool = False) -> list[Case]:
    """A pattern takes from the default suite, or from the wide sweeps if it finds nothing else."""
    chosen: set[str] = set()
    for pattern in patterns or [""]:
        matches = matcher([pattern])
        found = [case for case in by_name().values() if matches(case.name) or matches(case.asv_name)]
        if not found:
            raise SetupError(f"-b {pattern!r} matches no case; `clsyncbench list --full` shows their names")
        chosen.update(case.name for case in [case for case in found if full or not case.wide] or found)
    return [case for name, case in by_name().items() if name in chosen]
