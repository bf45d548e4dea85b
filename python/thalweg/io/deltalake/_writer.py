"""One run's output to a table: when its changes become a version, and how they last until then."""

from __future__ import annotations

import math
import threading
import time
import uuid

from thalweg import _engine
from thalweg._context import context_of
from thalweg.io._retry import Retry
from thalweg.io.deltalake._optimizer import optimize
from thalweg.io.deltalake._staging import Staging
from thalweg.io.deltalake._target import Target, existing_table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg._engine import ArrowData, Plan, Pointer, _Table
    from thalweg.io.deltalake._write import DeltaSink

_MAX_WAITING_BYTES = 256 << 20
_MAX_LOOSE_BATCHES = 256
_SECONDS_TO_STOP = 60
_LATEST_TIME = 2**63 - 1  # That the log can hold. A run's final commit may be later.


class _Changes:
    """Batches, in order. The small ones of many commits are joined, since each costs more than its rows."""

    def __init__(self) -> None:
        self.batches: list[Any] = []
        self.size_bytes = 0
        self._joined_count = 0

    def add(self, batches: list[Any]) -> None:
        import pyarrow

        self.batches += batches
        self.size_bytes += sum(batch.get_total_buffer_size() for batch in batches)
        if len(batches) > 1:
            self._joined_count = len(self.batches)
        elif len(self.batches) - self._joined_count >= _MAX_LOOSE_BATCHES:
            loose = pyarrow.Table.from_batches(self.batches[self._joined_count :])
            self.batches[self._joined_count :] = loose.combine_chunks().to_batches()
            self._joined_count = len(self.batches)


class Writer:
    """The engine calls the public methods, as thalweg/subscribe.h describes. A timer thread covers its idle spells."""

    def __init__(self, sink: DeltaSink, plan: Plan, rows: _Table) -> None:
        self._sink = sink
        self._lake = sink.lake
        self._rows = rows
        self._context = context_of(plan)
        self._retry = Retry(self._context, "cannot write", sink.origin, is_endless=False)
        self._found = self._lake.attempt(None, lambda: existing_table(sink))
        self._staging: Staging | None = None
        self._unpublished: list[Any] = []
        self._timer = threading.Thread(target=self._keep_time, name="thalweg Delta timer", daemon=True)
        self._changed = threading.Condition()  # Guards the rest, and the table.
        self._waiting, self._unstaged = _Changes(), _Changes()
        self._next_time = self._staged_time = 0
        self._due_at = self._optimize_at = -math.inf
        self._has_failed = self._is_closed = False
        self._context.after_close(self._close)
        self._context.after_close(self._lake.disconnect)

    def open(self, history: tuple[Pointer, int, bool, bytes, int] | None) -> int:
        writer_id = f"thalweg-{str(history[0])[1:]}-{history[1]}" if history else f"thalweg-{uuid.uuid4()}"
        with self._lake.explained():
            self._target = Target(self._sink, self._found, writer_id, is_durable=history is not None)
            if history:
                self._resume(Staging(self._lake, writer_id), *history[2:])
        if self._waiting.batches:
            self._commit(self._retry)
        self._due_at = time.monotonic() + self._sink.interval
        if self._sink.interval:
            self._timer.start()
        return self._next_time

    def _resume(self, staging: Staging, is_new: bool, position: bytes, acknowledged: int) -> None:
        batches, reached = staging.recover(self._target.reached or 0, acknowledged)
        is_unknown = self._target.reached is None and not batches
        if reached < int(position or 0) or (is_unknown and not (is_new or position) and acknowledged):
            problem = f"{self._lake.label} lacks rows that an earlier run wrote"
            if self._sink.is_snapshot or not is_unknown:
                raise ValueError(f"{problem}. Restore it, or start over with a new persistence folder")
            self._context.failures.warn(f"{problem}, and gets only those that are new", self._sink.origin)
        self._staging = staging
        self._waiting.add(batches)
        self._next_time = self._staged_time = reached

    def write(self, batch: ArrowData, _time: int) -> None:
        import pyarrow

        self._unpublished.append(pyarrow.record_batch(batch))
        self._target.check_partitions(self._unpublished[-1])

    def publish(self, commit_time: int) -> None:
        batches, self._unpublished = self._unpublished, []
        with self._changed:
            if self._has_failed:
                raise _engine.RunEnded
            if not self._waiting.batches:
                self._changed.notify()
            self._waiting.add(batches)
            self._next_time = min(commit_time + 1, _LATEST_TIME)
            if self._staging:  # Its settle() follows, and one version then serves a whole group of commits.
                self._unstaged.add(batches)
            if self._waiting.size_bytes >= _MAX_WAITING_BYTES or (not self._staging and self._is_due()):
                self._commit(self._retry)

    def settle(self) -> bytes:
        with self._changed:
            if self._has_failed:
                raise _engine.RunEnded
            if self._unstaged.batches and self._is_due():
                self._commit(self._retry)
            elif self._unstaged.batches and (staging := self._staging):
                batches, span = self._unstaged.batches, (self._staged_time, self._next_time)
                self._lake.attempt(self._retry, lambda: staging.add(batches, *span))
                self._unstaged, self._staged_time = _Changes(), self._next_time
            return b"%d" % self._next_time

    def end(self) -> None:
        with self._changed:
            if self._has_failed:
                raise _engine.RunEnded
            is_stale = self._sink.is_snapshot and self._target.reached is None and self._found is not None
            if self._waiting.batches or is_stale:
                self._commit(self._retry)

    def _is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def _commit(self, retry: Retry | None) -> None:
        self._has_failed = True
        self._lake.attempt(retry, lambda: self._target.commit(self._waiting.batches, self._next_time))
        self._waiting, self._unstaged, self._staged_time = _Changes(), _Changes(), self._next_time
        self._due_at = time.monotonic() + self._sink.interval
        if self._staging:
            self._lake.attempt(retry, self._staging.clear)
        if retry and (optimizer := self._sink.optimizer) and time.monotonic() >= self._optimize_at:
            for value in self._lake.attempt(retry, lambda: optimize(self._lake, self._target.table, optimizer))[:1]:
                message = f"the partition {value!r} is not compacted, since it is not like {optimizer.time_format!r}"
                self._context.failures.warn(message, self._sink.origin)
            self._optimize_at = time.monotonic() + optimizer.compression_frequency.total_seconds()
        self._has_failed = False

    def _keep_time(self) -> None:
        with self._changed:
            try:
                while not (self._is_closed or self._has_failed):
                    if not self._waiting.batches:
                        self._changed.wait()
                    elif self._is_due():
                        self._commit(self._retry)
                    else:
                        self._changed.wait(min(self._due_at - time.monotonic(), threading.TIMEOUT_MAX))
            except _engine.RunEnded:
                pass
            except BaseException as failure:
                _engine.fail_run(self._rows, failure)

    def _close(self) -> None:
        """A run that was stopped, or failed elsewhere, has one try at writing the commits that it finished."""
        if not self._changed.acquire(timeout=_SECONDS_TO_STOP):
            return
        try:
            self._is_closed = True
            self._changed.notify()
            if self._waiting.batches and not self._has_failed:
                self._commit(None)
        except OSError as failure:
            self._context.failures.warn(f"the last changes were not written: {failure}", self._sink.origin)
        finally:
            self._changed.release()
        if self._timer.ident:
            self._timer.join()
