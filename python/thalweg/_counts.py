"""Checks a parameter that counts rows."""

from __future__ import annotations

import operator


def as_count(name: str, value: int, least: int = 0) -> int:
    """No table has more rows than fit in 64 bits, so a larger count means the same as that."""
    if isinstance(value, bool) or not hasattr(type(value), "__index__"):
        raise TypeError(f"{name} must be an int, not {value!r}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return min(operator.index(value), 2**63 - 1)
