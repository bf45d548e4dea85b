"""Checks of the options that connectors share."""

from __future__ import annotations

from thalweg._caller import choose, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LARGEST = 2**32 - 1


def flattened(arguments: dict[str, Any]) -> dict[str, Any]:
    """A reader's `locals()`, as keywords to pass on."""
    return {name: value for name, value in arguments.items() if name != "kwargs"} | dict(arguments["kwargs"])


def check_keywords(keywords: dict[str, Any], *, is_strict: bool = False) -> None:
    """Programs written for Pathway may pass options that most of its readers ignore, so those get only a warning."""
    for unknown in sorted(keywords.keys() - {"persistent_id"}):
        if is_strict:
            raise TypeError(f"this reader has no option {unknown!r}")
        warn(f"this reader has no option {unknown!r}, so that is ignored")


def connector_name(name: str | None, keywords: dict[str, Any]) -> str | None:
    """`name`, or its old spelling among a reader's further `keywords`."""
    check_keywords(keywords)
    if keywords.get("persistent_id") is not None:
        if name is not None:
            raise ValueError("persistent_id is the old spelling of name; give only name")
        warn("persistent_id is now spelt name", DeprecationWarning)
        name = keywords["persistent_id"]
    if name is not None and not isinstance(name, str):
        raise TypeError(f"name must be a str, not {name!r}")
    return name


def timer_ms(autocommit_duration_ms: int | None) -> int:
    """In the engine's form, where 0 stands for no timer."""
    return _limit("autocommit_duration_ms", autocommit_duration_ms, least=0)


def backlog_rows(max_backlog_size: int | None) -> int:
    """In the engine's form, where 0 stands for its own bound."""
    return _limit("max_backlog_size", max_backlog_size, least=1)


def batch_rows(max_batch_size: int | None) -> int:
    """In the engine's form, where 0 stands for no bound."""
    return _limit("max_batch_size", max_batch_size, least=1)


def is_snapshot(output_table_type: str) -> bool:
    return choose("output_table_type", output_table_type, {"stream_of_changes": False, "snapshot": True})


def interval_ms(min_commit_frequency: int | None) -> int:
    if isinstance(min_commit_frequency, bool) or not isinstance(min_commit_frequency, int | None):
        raise TypeError(f"min_commit_frequency must be a whole number or None, not {min_commit_frequency!r}")
    if (min_commit_frequency or 0) < 0:
        raise ValueError(f"min_commit_frequency must not be negative, unlike {min_commit_frequency!r}")
    return min(min_commit_frequency or 0, 2**63)


def seconds(parameter: str, interval: object) -> float:
    """An interval, given as seconds or a timedelta."""
    import datetime

    length = interval.total_seconds() if isinstance(interval, datetime.timedelta) else interval
    if isinstance(length, bool) or not isinstance(length, int | float):
        raise TypeError(f"{parameter} must be a number of seconds or a timedelta, not {interval!r}")
    if not 0 <= length < float("inf"):
        raise ValueError(f"{parameter} must be finite, and not negative, unlike {interval!r}")
    return float(length)


def _limit(parameter: str, value: int | None, least: int) -> int:
    if value is None:
        return 0
    if not isinstance(value, int):
        raise TypeError(f"{parameter} must be a whole number or None, not {value!r}")
    if value < least:
        raise ValueError(f"{parameter} must be at least {least}, or None, not {value!r}")
    return min(max(value, 1), _LARGEST)
