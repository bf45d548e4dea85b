"""Reads the option `memory_limit`."""

from __future__ import annotations

import os

_VARIABLE = "THALWEG_MEMORY_LIMIT"


def limit_bytes(option: int | str | None) -> int:
    """0 for no limit."""
    name, given = ("memory_limit", option) if option is not None else (_VARIABLE, os.environ.get(_VARIABLE) or None)
    if given is None:
        return 0
    if isinstance(given, bool) or not isinstance(given, int | str):
        raise TypeError(f'{name} must be a number of bytes, or a size such as "2GiB", not {given!r}')
    size = given if isinstance(given, int) else _parsed(given)
    if not 0 < size < 2**63:
        raise ValueError(f'{name} must be a positive size, such as "2GiB" or "500MB", not {given!r}')
    return size


def _parsed(text: str) -> int:
    import re

    if not (found := re.fullmatch(r"\s*(\d{1,19}(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", text.lower())):
        return 0
    number, prefix, is_binary = found.groups()
    return int(float(number) * (1024 if is_binary else 1000) ** " kmgt".index(prefix or " "))
