"""The thread that a subject runs on."""

from __future__ import annotations

import threading

from thalweg import _engine
from thalweg._context import context_of
from thalweg.io.python._feed import feed_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._engine import Input, Plan, _Table
    from thalweg.io.python._subject import ConnectorSubject

_SECONDS_TO_NOTICE = 0.02
_SECONDS_TO_RETURN = 0.5


class Connection:
    """A subject's place in a run. The run starts and awaits the subject through methods that subclasses can extend."""

    def __init__(
        self, subject: ConnectorSubject, input: Input, rows: _Table, plan: Plan, origin: str, is_persisted: bool
    ) -> None:
        self.input = input
        self._subject = subject
        self._plan = plan
        self._origin = origin
        self._is_persisted = is_persisted
        self._has_handle = context_of(plan).driver is not None
        self._is_connected = self._is_asked = False
        if self._has_handle:
            self._question = plan.ask_when_awaited(rows, self._answer_once_connected)

    def connect(self) -> None:
        """For the subject's thread. A run with a handle ends its sinks on its own thread, so keeps all calls there."""
        if not self._has_handle:
            self.input.adopt_thread()
        feed_of(self._subject).connect(self.input)
        self._is_connected = True
        if self._is_asked:
            self._plan.answer(self._question)

    def _answer_once_connected(self) -> None:
        """Until then, what the subject has sent is not all in the input."""
        self._is_asked = True
        if self._is_connected:
            self._plan.answer(self._question)

    # Through the class, since `start` and `end` are likely names for a subclass's own attributes.

    def start(self) -> None:
        if self._is_persisted:
            self._subject.on_persisted_run()
            if (offset := self.input.stored_offset()) is not None:
                self._subject.seek(offset)
        type(self._subject).start(self._subject)

    def finish(self) -> None:
        type(self._subject).end(self._subject)

    def fail(self, failure: BaseException) -> None:
        self._plan.blame_source(failure, self._origin)
        self.input.abort()


class SubjectThread(threading.Thread):
    """A daemon, since a subject that is blocked cannot be stopped, and must not outlast a failed program."""

    def __init__(self, subject: ConnectorSubject, connection: Connection | None = None) -> None:
        super().__init__(name=f"thalweg {type(subject).__name__}", daemon=True)
        self._subject = subject
        self._connection = connection
        self._failure: BaseException | None = None
        self._stopping = threading.Lock()  # Taken for good by whichever thread calls on_stop.

    def run(self) -> None:
        feed = feed_of(self._subject)
        try:
            try:
                if self._connection:
                    self._connection.connect()
                self._subject.run()
            finally:
                self._call_on_stop()
            feed.close()
        except _engine.RunEnded:
            pass
        except BaseException as failure:
            self._failure = failure
            if self._connection:
                self._connection.fail(failure)

    def _call_on_stop(self) -> None:
        if self._stopping.acquire(blocking=False):
            self._subject.on_stop()

    def dismiss(self) -> None:
        """A subject that is sending finds out that the run is over. One that is waiting is told by its `on_stop`."""
        if not self.is_alive() or self is threading.current_thread():
            return
        self.join(_SECONDS_TO_NOTICE)
        try:
            self._call_on_stop()
        except _engine.RunEnded:
            pass
        except Exception:
            import logging

            logging.getLogger("thalweg").exception("on_stop of %s failed", type(self._subject).__name__)
        self.join(_SECONDS_TO_RETURN)

    def finish(self) -> None:
        """A subject that closed its source itself may still be running, and may yet fail."""
        self.join()
        if self._failure:
            raise self._failure
