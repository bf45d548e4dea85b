"""Speaks to the user's code: where it called from, and what it asked for that it should not have."""

from __future__ import annotations

import contextvars
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from types import FrameType
    from typing import TypeVar

    _T = TypeVar("_T")

_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

# Those that the program is made of, even if they are installed as libraries are.
declaring_packages: set[str] = set()

# A token for the innermost `local_error_log` that is entered.
error_log: contextvars.ContextVar[object] = contextvars.ContextVar("error_log", default=None)


class Origin(str):
    """The file and line at which an operation was declared."""

    function: str
    error_log: object


def is_own_frame(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("thalweg.")


def _users_frame() -> tuple[FrameType, int]:
    """The nearest frame outside the package, and its stack level as the function that asks would count it."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and is_own_frame(frame):
        frame, level = frame.f_back, level + 1
    return frame, level


def origin() -> Origin:
    """The file and line of the user's call."""
    frame, _ = _users_frame()
    found = Origin(f"{frame.f_code.co_filename}:{frame.f_lineno}")
    found.function, found.error_log = frame.f_code.co_name, error_log.get()
    declaring_packages.add(str(frame.f_globals.get("__name__")).partition(".")[0])
    return found


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    import warnings

    warnings.warn(message, category, stacklevel=_users_frame()[1])


def refuse(**is_used: object) -> None:
    """Raises for an option that the user relies on, and that would otherwise be ignored."""
    for option, value in is_used.items():
        if value:
            raise NotImplementedError(f"Thalweg does not support {option} yet")


def check_positive(**options: float | None) -> None:
    """None passes, as the lack of a limit."""
    for option, value in options.items():
        if value is not None and not value > 0:
            raise ValueError(f"{option} must be positive, not {value!r}")


def choose(parameter: str, value: object, choices: Mapping[str, _T]) -> _T:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{parameter} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def number_from_environment(variable: str, default: int = 0) -> int:
    text = os.environ.get(variable)
    if text and not text.isdecimal():
        raise ValueError(f"{variable} must be a whole number, not {text!r}")
    return int(text) if text else default


def switch(variable: str, *, default: bool) -> bool:
    """The value of an environment variable that is on or off."""
    value = os.environ.get(variable)
    return choose(variable, value.lower(), _SWITCH) if value else default


def no_such_column(name: object, known: Iterable[str]) -> str:
    """A message for a column that is not among `known`."""
    from thalweg._hints import for_column

    return for_column(name, known)
