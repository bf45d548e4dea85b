"""Keeps the package's own frames out of tracebacks, so that one ends at the user's line.

`THALWEG_FULL_TRACEBACK=1` leaves them in, for looking into a fault of the package itself.
"""

from __future__ import annotations

import functools
import os
import sys
from types import FunctionType, TracebackType

from thalweg._caller import is_own_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_IS_COROUTINE = 0x80  # The flag of a code object, which otherwise takes importing inspect.


def hiding_frames(member: Any) -> Any:
    """`member` itself, unless it is a function: then one whose exceptions show only frames outside the package."""
    if isinstance(member, staticmethod):
        return staticmethod(hiding_frames(member.__func__))
    is_plain = type(member) is FunctionType and not member.__code__.co_flags & _IS_COROUTINE
    return _wrap(member) if is_plain and not hasattr(member, "_hides_frames") else member


def hide_frames_of(cls: type) -> None:
    """Applies `hiding_frames` to the public methods and operators of `cls` and its bases."""
    for owner in cls.__mro__[:-1]:
        for name, member in list(vars(owner).items()):
            is_called_by_users = not name.startswith("_") or (name.endswith("__") and name != "__init__")
            if is_called_by_users and (hidden := hiding_frames(member)) is not member:
                setattr(owner, name, hidden)


@functools.cache  # A function that several modules export stays one object.
def _wrap(function: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(function)
    def call(*args: object, **kwargs: object) -> object:
        try:
            return function(*args, **kwargs)
        except (Exception, KeyboardInterrupt) as error:
            if not os.environ.get("THALWEG_FULL_TRACEBACK"):
                error.__traceback__ = _users_part(error.__traceback__) or _declaration(error)
            raise  # With no argument, this adds no entry for this frame.

    vars(call)["_hides_frames"] = True
    return call


def _users_part(entry: TracebackType | None) -> TracebackType | None:
    kept = []
    while entry:
        if not is_own_frame(entry.tb_frame):
            kept.append(entry)
        entry = entry.tb_next
    for old in reversed(kept):
        entry = TracebackType(entry, old.tb_frame, old.tb_lasti, old.tb_lineno)
    return entry


def _declaration(error: BaseException) -> TracebackType | None:
    """An entry for the line that declared a step which failed in a run, so that the traceback shows its text."""
    message = error.args[0] if error.args and isinstance(error.args[0], str) else ""
    _, has_origin, origin = message.rpartition(" (declared at ")
    path, _, line = origin.removesuffix(")").rpartition(":")
    if not has_origin or not line.isdecimal():
        return None
    code = compile("here()", path, "eval").replace(co_name="<declaration>")
    return TracebackType(None, eval(code, {"here": sys._getframe}), -1, int(line))
