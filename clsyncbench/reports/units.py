"""Numbers as people read them: scaled units, and no more digits than the interval supports."""

import functools
import math

TIME_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"), (1e-12, "ps"))
PREFIXES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1.0, ""))


def _scale(value: float, units: tuple[tuple[float, str], ...]) -> tuple[float, str]:
    return next((unit for unit in units if value >= 0.9995 * unit[0]), units[-1])


def _rounded(value: float, digits: int) -> str:
    if value <= 0:
        return "0"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.{max(0, digits - 1 - math.floor(math.log10(rounded)))}f}"


def digits_for(value: float, low: float | None, high: float | None) -> int:
    """A third digit only where the interval is within 10% of the value."""
    return 3 if low is not None and high is not None and high - low < 0.1 * value else 2


@functools.cache  # There are only so many times of two or three digits.
def _in_time_units(seconds: float, digits: int) -> str:
    size, unit = _scale(seconds, TIME_UNITS)
    return f"{_rounded(seconds / size, digits)} {unit}"


def duration(seconds: float, digits: int = 2) -> str:
    return _in_time_units(float(f"{seconds:.{digits}g}"), digits)


def duration_within(seconds: float, low: float | None, high: float | None) -> str:
    return duration(seconds, digits_for(seconds, low, high))


def duration_span(seconds: float, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "too few processes"
    digits = digits_for(seconds, low, high)
    size, unit = _scale(float(f"{seconds:.{digits}g}"), TIME_UNITS)
    return f"{_rounded(low / size, digits)}–{_rounded(high / size, digits)} {unit}"


def rate(per_second: float, unit: str, digits: int = 2) -> str:
    size, prefix = _scale(per_second, PREFIXES)
    return f"{_rounded(per_second / size, digits)} {prefix}{unit if unit in ('B', '') else ' ' * bool(prefix) + unit}/s"


def ratio(value: float, low: float | None = None, high: float | None = None) -> str:
    if low is None or high is None:
        return f"{_rounded(value, 2)}×"
    digits = 3 if high - low < 0.3 * value else 2
    return f"{_rounded(value, digits)}× ({_rounded(low, digits)}–{_rounded(high, digits)})"


def amount(value: float, unit: str, digits: int = 3) -> str:
    """A time, a share, or so many of any other unit."""
    if unit == "seconds":
        return f"{'-' if value < 0 else ''}{duration(abs(value), digits)}"
    if unit == "share":
        return share(value)
    number = f"{value:.0f}" if value == round(value) or abs(value) >= 10**digits else f"{value:.{digits}g}"
    return number if unit in ("", "unit") else f"{number} {unit}"


def share(fraction: float) -> str:
    """Only all of something is 100%."""
    return "100%" if fraction == 1 else f"{min(fraction, 0.999):.1%}"


def slowdown(ratio: float) -> str:
    return f"{ratio - 1:.0%}" if ratio < 2 else f"{_rounded(ratio, 2)}×"
