"""`ConnectorSubject`: the base of sources written in Python."""

from __future__ import annotations

import abc

from thalweg import _engine
from thalweg._caller import choose
from thalweg.io.python._feed import feed_of
from thalweg.io.python._hooks import DELETING_HOOKS, mentions
from thalweg.io.python._thread import SubjectThread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg._engine import Pointer


def session_upserts(session_type: object) -> bool:
    return choose("session_type", session_type, {"native": False, "upsert": True})


class ConnectorSubject(_engine.Subject, abc.ABC):
    """The base of sources for `pw.io.python.read`. A subclass defines `run`, which sends rows with `next`::

        class Squares(pw.io.python.ConnectorSubject):
            def run(self):
                for n in range(100):
                    self.next(n=n, square=n * n)

    Rows may be sent from any thread, and those sent before the run wait for it. Once the run has ended, sending raises
    an exception that is not an `Exception`, to end the thread.

    Args:
        datasource_name: Has no effect.
        session_type: With "native", each row adds to the table. With "upsert", it replaces any that has its primary
            key, and `delete` needs only the key.
    """

    __session_type = "native"

    def __init__(self, datasource_name: str = "python", *, session_type: str = "native") -> None:
        session_upserts(session_type)
        self.__session_type = session_type

    @abc.abstractmethod
    def run(self) -> None:
        """Send the rows, on a thread of its own. The source ends when this returns; if it raises, so does `pw.run`."""

    def on_stop(self) -> None:
        """Called after `run`, however that ended. `Run.stop` calls it sooner, if `run` has not returned."""

    def on_persisted_run(self) -> None:
        """Called before `run` if the source is persisted. The table then still has the rows sent in earlier runs."""

    def start(self) -> None:
        """Call `run` on a new thread. `pw.run` does this."""
        for name in ("next", "commit"):  # Unless they are overridden, calls skip this class's frame.
            if getattr(type(self), name) is getattr(ConnectorSubject, name):
                vars(self).setdefault(name, getattr(super(), name))
        feed = feed_of(self)
        feed.thread = feed.thread or SubjectThread(self)
        feed.thread.start()

    def end(self) -> None:
        """Wait for `run` to return, and raise what it raised. `pw.run` does this."""
        if thread := feed_of(self).thread:
            thread.finish()

    def next(self, **kwargs: Any) -> None:
        """Add a row, given as one keyword per column.

        Absent columns take their defaults, and other keywords are ignored. Waits while the pipeline is behind.
        """
        super().next(**kwargs)

    def commit(self) -> None:
        """Hand the rows sent so far to the pipeline, as one change with a time of its own."""
        super().commit()

    def next_json(self, message: dict[str, Any]) -> None:
        """Add a row, given as a dict."""
        feed = feed_of(self)
        feed.expect_format("next_json", "json")
        feed.send_message(None, message)

    def next_str(self, message: str) -> None:
        """Add a row, given as text in the format that `read` was told: by default, a JSON object."""
        feed = feed_of(self)
        feed.expect_format("next_str", "raw")
        feed.send_message(None, message.encode())

    def next_bytes(self, message: bytes) -> None:
        """Add a row, given as bytes in the format that `read` was told: by default, a JSON object."""
        feed = feed_of(self)
        feed.expect_format("next_bytes", "binary")
        feed.send_message(None, message)

    def delete(self, **kwargs: Any) -> None:
        """Retract a row, given with all the values that it was added with. The schema needs a primary key.

        An upserting subject gives only the key, and deleting a key that is not there does nothing.
        """
        self._remove_inner(None, kwargs)

    def close(self) -> None:
        """Commit what has been sent, and end the source."""
        feed_of(self).close()

    # Hooks for subclasses

    _with_metadata = False
    """Whether the formats "raw" and "binary" have a column `_metadata`, for the JSON text that `_add` is given."""

    @property
    def _session_type(self) -> str:
        return self.__session_type

    @property
    def _deletions_enabled(self) -> bool:
        """Whether rows may be retracted, which costs memory. Set it in a subclass whose own code does not show it."""
        return mentions(type(self), DELETING_HOOKS)

    def _add(self, key: Pointer | None, message: bytes, metadata: bytes | None = None) -> None:
        feed_of(self).send_message(key, message, metadata)

    def _remove(self, key: Pointer | None, message: bytes, metadata: bytes | None = None) -> None:
        feed_of(self).send_message(key, message, metadata, is_deletion=True)

    def _add_inner(self, key: Pointer | None, values: dict[str, Any]) -> None:
        feed_of(self).send_row(key, values)

    def _remove_inner(self, key: Pointer | None, values: dict[str, Any]) -> None:
        feed_of(self).send_row(key, values, is_deletion=True)

    def _disable_commits(self) -> None:
        """Keeps the timer and `max_backlog_size` from cutting the rows sent from now until `_enable_commits`."""
        feed_of(self).hold(True)

    def _enable_commits(self) -> None:
        feed_of(self).hold(False)

    def _report_offset(self, offset: bytes) -> None:
        """Says how far the subject has read. A persistent run stores that with the commit that is being gathered."""
        feed_of(self).report_offset(offset)

    def seek(self, state: bytes) -> None:
        """Called before `run`, with the last offset that an earlier run stored, if there is one."""
        self._seek(state)

    def _seek(self, offset: bytes) -> None:
        """Does what overriding `seek` does."""

    # Called by `next` and `commit` while they have no input to go to

    def _next_indirectly(self, fields: dict[str, Any]) -> None:
        feed_of(self).send_row(None, fields)

    def _commit_indirectly(self) -> None:
        feed_of(self).commit()
