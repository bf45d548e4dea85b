"""A run's tie to whoever watches it. Every run has one, so it imports the rest only when something is to be shown."""

from __future__ import annotations

import enum
import os
import sys

from thalweg._failures import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from thalweg._engine import Plan
    from thalweg._graph.nodes import Sink
    from thalweg._monitoring.displays import Displays
    from thalweg._monitoring.observer import Observer

_WATCH_COUNTS, _WATCH_TIMES, _WATCH_ROWS = range(3)  # `tw_watch`.
_VARIABLES = ("PATHWAY_MONITORING_SERVER", "PATHWAY_DETAILED_METRICS_DIR")
# Places in a plain report and in its operators. The types of report.py would cost a short run a tenth of its time.
_OPERATORS, _KIND, _INSERTED, _JOIN, _PAIRS = 7, 0, 9, 17, 0

destinations: tuple[str | None, str | None] | None = None  # A collector and a folder, once the program has set them.


class MonitoringLevel(enum.Enum):
    """What a run shows in a terminal: its sources and sinks (`AUTO`, `IN_OUT`), every step, or nothing."""

    AUTO = 0
    AUTO_ALL = 1
    NONE = 2
    IN_OUT = 3
    ALL = 4


class Wishes:
    """The displays that a run's `options` ask for. One with a handle leaves the terminal to the program."""

    def __init__(self, options: dict[str, Any], has_handle: bool) -> None:
        level = options.get("monitoring_level")
        self.endpoint, self.folder = destinations or map(os.environ.get, _VARIABLES)
        self.server = bool(options.get("with_http_server"))
        self.terminal = not has_handle and level is not MonitoringLevel.NONE and _has_terminal()
        self.all_steps = level in (MonitoringLevel.ALL, MonitoringLevel.AUTO_ALL)
        self.any = bool(self.terminal or self.server or self.endpoint or self.folder)


class Monitor:
    """Without `wishes`, as in `pw.debug`, it shows and logs nothing. Leaving it ends the displays.

    A run that `resumes` has not counted the rows of earlier ones, so at its end an empty output says nothing.
    """

    def __init__(
        self, plan: Plan, sinks: Sequence[Sink], wishes: Wishes | None, has_handle: bool, resumes: bool
    ) -> None:
        self.sinks = sinks
        self._plan = plan
        self._wishes = wishes
        self._has_handle = has_handle
        self._displays: Displays | None = None
        self._observers: list[Observer] = []  # Threads may each add one, and all use the first.
        self._final: tuple[Any, ...] | None = None
        self._has_started = False
        self._resumes = resumes

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        has_failed = isinstance(failure, Exception)
        if self._displays:
            self._displays.close("failed" if has_failed else "stopped")
        if self._final and not (has_failed or self._has_handle or self._resumes):
            self._leave_warnings(self._final)

    @property
    def watch(self) -> int:
        """What the engine is to record."""
        if self._wishes and self._wishes.server:
            return _WATCH_ROWS
        return _WATCH_TIMES if self._displays or self._has_handle else _WATCH_COUNTS

    def open(self) -> None:
        if self._wishes and self._wishes.any:
            from thalweg._monitoring.displays import Displays

            self._displays = Displays(self._wishes, self.observer)
            self._displays.open()

    def start(self) -> None:
        """Follows the start of the plan."""
        self._has_started = True
        if self._displays:
            self._displays.start()

    def note_end(self) -> None:
        """Comes before the plan is closed."""
        if self._has_started and (self._wishes or self._has_handle):
            self._final = self._plan.report()

    def _leave_warnings(self, final: tuple[Any, ...]) -> None:
        if self._observers or _may_lack_matches(final[_OPERATORS]):
            logged = self._displays.logged if self._displays else set()
            for finding in self.observer().look(is_patient=False).findings:
                if finding.is_warning and (finding.step.number, finding.cause) not in logged:
                    warn(str(finding))

    def report(self) -> tuple[Any, ...] | None:
        """As the plan's, but it outlasts that. The plan may be closed at any point in this."""
        return self._final or self._plan.report() or self._final

    def observer(self) -> Observer:
        if not self._observers:
            from thalweg._monitoring.observer import Observer

            self._observers.append(Observer(self))
        return self._observers[0]


def _may_lack_matches(operators: tuple[tuple[Any, ...], ...]) -> bool:
    has_empty_sink = any(operator[_KIND] == "sink" and not operator[_INSERTED] for operator in operators)
    return has_empty_sink and any(operator[_JOIN] and not operator[_JOIN][_PAIRS] for operator in operators)


def _has_terminal() -> bool:
    try:
        if not (os.isatty(sys.stdout.fileno()) and sys.stderr.fileno() == 2 and os.isatty(2)):
            return False
    except (AttributeError, OSError, ValueError):  # A stream has been replaced or closed.
        return False
    import threading

    return os.environ.get("TERM") != "dumb" and threading.current_thread() is threading.main_thread()
