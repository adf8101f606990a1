"""A case's name, family.benchmark(axis=value, ...), and the patterns that choose cases by it."""

import re
from collections.abc import Mapping

Value = bool | int | float | str
Params = dict[str, Value]


def labelled(params: Mapping[str, Value]) -> str:
    return ", ".join([f"{axis}={value}" for axis, value in params.items()])


def case_name(benchmark: str, params: Mapping[str, Value]) -> str:
    return f"{benchmark}({labelled(params)})" if params else benchmark


def matches(pattern: str, *names: str) -> bool:
    """Does the pattern occur in one of a case's names? A name typed whole matches, whatever its brackets mean."""
    if pattern in names:
        return True
    try:
        return any(re.search(pattern, name) for name in names)
    except re.error:
        return False
