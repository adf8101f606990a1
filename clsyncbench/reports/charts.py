"""What a chart shows. assets/charts.js draws it."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Unit = Literal["seconds", "ratio", "share", "bytes", "bytes/s", "/s"]


class Axis(Struct):
    """It is logarithmic."""

    label: str
    unit: Unit


class Point(Struct, array_like=True):
    """In a chart with rows, `y` is the row's number and the interval is along x. Otherwise that is along y."""

    x: float
    y: float
    low: float | None = None
    high: float | None = None
    text: str = ""


class Series(Struct):
    name: str
    points: list[Point]


class Chart(Struct):
    """`result` says in a sentence what it shows, or why there is nothing to draw. It has `rows` or a `y`."""

    id: str
    title: str
    result: str
    x: Axis
    series: list[Series] = []
    rows: list[str] = []
    y: Axis | None = None
    caption: str = ""


def by_name(points: Iterable[tuple[str, Point]]) -> list[Series]:
    named: dict[str, list[Point]] = {}
    for name, point in points:
        named.setdefault(name, []).append(point)
    return [Series(name, points) for name, points in named.items()]
