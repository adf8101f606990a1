"""A case's name: family.benchmark(axis=value, ...)."""

from collections.abc import Mapping


def labelled(params: Mapping[str, int | str]) -> str:
    return ", ".join([f"{axis}={value}" for axis, value in params.items()])


def case_name(benchmark: str, params: Mapping[str, int | str]) -> str:
    return f"{benchmark}({labelled(params)})" if params else benchmark
