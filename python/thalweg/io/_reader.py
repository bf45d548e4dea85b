"""The thread on which a connector reads from its server."""

from __future__ import annotations

import threading

from thalweg import _engine
from thalweg._context import context_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from thalweg._graph.lower import Lowering

_SECONDS_TO_STOP = 5


class Reader:
    """Calls `read` on a thread of its own once the run has started, unless the run only replays.

    `read` ends its source itself. If it raises, `abort` is called, and the run fails with that exception. It must
    return soon after `run_has_ended` is set.
    """

    def __init__(self, lowering: Lowering, origin: str, read: Callable[[], None], abort: Callable[[], None]) -> None:
        self.run_has_ended = threading.Event()
        self._plan = lowering.plan
        self._origin = origin
        self._read = read
        self._abort = abort
        self._thread = threading.Thread(target=self._run, name="thalweg reader", daemon=True)
        context = context_of(self._plan)
        context.on_close(self.run_has_ended.set)
        context.after_close(self.finish)
        if context.reads_sources:
            lowering.producers.append(self)

    def start(self) -> None:
        self._thread.start()

    def finish(self) -> None:
        if self._thread.ident:
            self._thread.join(_SECONDS_TO_STOP)

    def _run(self) -> None:
        try:
            self._read()
        except _engine.RunEnded:
            pass
        except BaseException as failure:
            self._plan.blame_source(failure, self._origin)
            self._abort()
