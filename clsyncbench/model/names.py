"""A case's name: family.benchmark(axis=value, ...)."""

from collections.abc import Mapping


def labelled(params: Mapping[str, int | str]) -> str:
    return ", ".join([f"{axis}={value}" for axis, value in params.items()])


def case_name(benchmark: str, params: Mapping[str, int | str]) -> str:
    return f"{benchmark}({labelled(params)})" if params else benchmark


def asv_benchmark_name(benchmark: str) -> str:
    """asv tells a benchmark's kind from its prefix."""
    return benchmark.replace(".", ".track_", 1)


# No driver takes part in it, so it can annotate a verdict but never be a regression.
CONTROL = "pingpong.host_threads"
