"""Numbers with their units, to three significant digits."""

from __future__ import annotations

from collections.abc import Sequence


def duration(micros: float) -> str:
    return _scaled(micros * 1000, (" ns", " µs", " ms", " s")) if micros else "0"


def size(count: float) -> str:
    """Powers of 1,000, as in tfprof."""
    return _scaled(count, (" B", " kB", " MB", " GB", " TB", " PB")) if count else "0"


def amount(count: float) -> str:
    if abs(count) < 10_000 and not count % 1:
        return f"{count:,.0f}"
    return _scaled(count, ("", " k", " M", " G", " T", " P"))


def figure(name: str, value: float | None) -> str:
    """A value in the unit that its column's name implies."""
    if value is None:
        return ""
    return duration(value) if "micros" in name else size(value) if "bytes" in name else amount(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def _scaled(value: float, units: Sequence[str]) -> str:
    power = 0
    while abs(value) >= 999.5 and power < len(units) - 1:
        value, power = value / 1000, power + 1
    whole = abs(value) >= 99.95 or (power == 0 and not value % 1)
    return f"{value:,.{0 if whole else 1 if abs(value) >= 9.995 else 2}f}{units[power]}"
