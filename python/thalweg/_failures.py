"""Takes the failures that a run goes on after to the process's log, and to the error logs that the run reads."""

from __future__ import annotations

import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from thalweg._caller import Origin

_MESSAGES_PER_PERIOD = 100  # For each place in the program.
_PERIOD_SECONDS = 60


class FailureRouter:
    """The engine says only where a failure came from. So in a run with error logs, each operation gets a label."""

    def __init__(self) -> None:
        self.logs: dict[object, Callable[[int, str, Origin | None], None]] = {}  # By token; the global log's is None.
        self._operations: list[tuple[Origin, bool]] = []
        self._tallies: dict[str, tuple[float, int]] = {}  # By place: when its period began, and its failures since.

    def label(self, origin: Origin, reads_a_log: bool) -> str:
        self._operations.append((origin, reads_a_log))
        return f"operator {len(self._operations)}, {origin}"

    def _operation(self, label: str) -> tuple[int, Origin | None, bool]:
        number = label.removeprefix("operator ").partition(",")[0] if self._operations else ""
        return (int(number), *self._operations[int(number) - 1]) if number.isdecimal() else (0, None, False)

    def warn(self, message: str, label: str) -> None:
        """A warning is no failure, so it goes to no error log. The engine limits how many there are."""
        _write(message, self._operation(label)[1] or label, is_warning=True)

    def report(self, message: str, label: str) -> None:
        operator_id, origin, reads_a_log = self._operation(label)
        self.log(message, origin or label)
        # An entry about an entry could fail in its turn, without end.
        if not reads_a_log and (add_entry := self.logs.get(origin and origin.error_log)):
            add_entry(operator_id, message, origin)

    def log(self, message: str, origin: str) -> None:
        """Writes to the process's log, unless this place has filled enough of it lately."""
        now = time.monotonic()
        began, count = self._tallies.get(origin, (now, 0))
        if now - began >= _PERIOD_SECONDS:
            _log_surplus(count, origin)
            began, count = now, 0
        self._tallies[origin] = began, count + 1
        if count < _MESSAGES_PER_PERIOD:
            _write(message, origin)
        elif count == _MESSAGES_PER_PERIOD:
            _write(f"further failures in these {_PERIOD_SECONDS} seconds will only be counted", origin)

    def log_exception(self, failure: Exception, origin: str) -> None:
        self.log(f"{type(failure).__name__}: {failure}", origin)

    def close(self) -> None:
        for origin, (_, count) in list(self._tallies.items()):
            _log_surplus(count, origin)


def _log_surplus(count: int, origin: str) -> None:
    if count > _MESSAGES_PER_PERIOD:
        _write(f"{count - _MESSAGES_PER_PERIOD} more failures were not shown", origin)


def warn(message: str) -> None:
    _write(message, "", is_warning=True)


def _write(message: str, origin: str, is_warning: bool = False) -> None:
    import logging

    level = logging.WARNING if is_warning else logging.ERROR
    logging.getLogger("thalweg").log(level, "%s", f"{message} (declared at {origin})" if origin else message)
