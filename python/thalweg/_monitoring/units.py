"""Quantities as people read them."""

from __future__ import annotations


def rows(count: int) -> str:
    return f"{count:,} {'row' if count == 1 else 'rows'}"


def short(number: float) -> str:
    """As in 950, 12.3k and 4.56M."""
    return _scaled(number, 1000, ("", "k", "M", "G", "T"))


def size(byte_count: float) -> str:
    return _scaled(byte_count, 1024, (" B", " KiB", " MiB", " GiB", " TiB"))


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return _scaled(seconds * 1e6, 1000, (" µs", " ms", " s"))
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def _scaled(number: float, step: int, units: tuple[str, ...]) -> str:
    power = 0
    while number >= 999.5 and power + 1 < len(units):
        number, power = number / step, power + 1
    return f"{float(f'{number:.3g}') if number >= 1 else round(number, 2):g}{units[power]}"
