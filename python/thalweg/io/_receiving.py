"""A source whose client is in Python: moves messages into the engine, and acknowledges those that are safe."""

from __future__ import annotations

import contextlib
from collections import deque

from thalweg import _engine
from thalweg._context import context_of
from thalweg.io import _options, _sources
from thalweg.io._links import Link, Lost, Refused, or_fail
from thalweg.io._reader import Reader
from thalweg.io._retry import Retry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    import pandas as pd

    from thalweg._engine import Input, _Table
    from thalweg._graph.lower import Lowering
    from thalweg.io._brokers import PayloadFormat

_BATCH_MESSAGES = 8192
_ACKNOWLEDGING_MS = 10


class Terms:
    """What a run asks of a subscriber."""

    def __init__(self, lowering: Lowering, origin: str, label: str, is_persisted: bool, batch_size: int) -> None:
        self.lowering = lowering
        self.is_persisted = is_persisted
        self.batch_size = batch_size
        failures = context_of(lowering.plan).failures
        self.warn: Callable[[str], None] = lambda problem: failures.warn(f"{label}: {problem}", origin)


class Subscriber(Link):
    """Once `open` has returned, the server keeps or sends it every new message."""

    def check(self) -> None:
        """Tries the address before any output is touched, which is before the stored offset is known."""
        raise NotImplementedError

    def resume(self, offset: bytes) -> None:
        """Comes before the first `open`, if an earlier run stored an offset."""

    def offset(self) -> bytes | None:
        """What a later run must know, to go on after all that has been received."""
        return None

    def receive(self, may_wait: bool) -> tuple[list[bytes], list[Any]]:
        """New payloads, and the receipts to acknowledge once these and all earlier ones are safe."""
        raise NotImplementedError

    def acknowledge(self, receipts: list[Any]) -> None:
        raise NotImplementedError

    def wind_down(self) -> None:
        """Undoes `interrupt`, for the last acknowledgements. From here on waits are short."""
        raise NotImplementedError


class SubscribedSource(_sources.Connector):
    def __init__(
        self,
        subscribe: Callable[[Terms], Subscriber],
        format: PayloadFormat,
        label: str,
        guessed_name: str,
        autocommit_duration_ms: int | None,
        max_backlog_size: int | None,
        name: str | None,
        debug_data: pd.DataFrame | None,
    ) -> None:
        super().__init__(format.schema, label, name, debug_data)
        self.guessed_name = guessed_name
        self.is_append_only = True
        self._subscribe = subscribe
        self._format = format
        self._timer_ms = _options.timer_ms(autocommit_duration_ms)
        self._backlog_rows = _options.backlog_rows(max_backlog_size)

    def read(self, lowering: Lowering) -> _Table:
        rows, input = self._format.open_input(lowering.plan, self._timer_ms, self._backlog_rows)
        storage = context_of(lowering.plan).storage
        if context_of(lowering.plan).reads_sources:
            is_persisted = storage is not None and (self.name is not None or not storage.needs_names)
            batch_size = min(self._backlog_rows or _BATCH_MESSAGES, _BATCH_MESSAGES)
            terms = Terms(lowering, self.origin, self._label, is_persisted, batch_size)
            _Pump(self._subscribe(terms), input, terms, f"cannot read {self._label}", self.origin)
        return self.with_key_as_id(lowering.plan, rows)


class _Pump:
    """Joins the run's producers."""

    def __init__(self, subscriber: Subscriber, input: Input, terms: Terms, subject: str, origin: str) -> None:
        self._subscriber = subscriber
        self._input = input
        self._is_persisted = terms.is_persisted
        self._subject = subject
        self._origin = origin
        self._pushed_count = self._safe_count = 0
        self._unsettled: deque[tuple[int, list[Any]]] = deque()  # Receipts, after the count of rows that they await.
        lowering = terms.lowering
        context = context_of(lowering.plan)
        self._retry = Retry(context, subject, origin, is_endless=True)
        # It subscribes before any source can cause a commit, which might be what a publisher is waiting for.
        lowering.producers.insert(0, self)
        self._reader = Reader(lowering, origin, self._read, input.abort)
        context.after_close(self._acknowledge_the_last)
        subscriber.end_with(context)
        or_fail(subscriber.check, subject, origin)

    def start(self) -> None:
        if (offset := self._input.stored_offset()) is not None:
            self._subscriber.resume(offset)
        or_fail(self._subscriber.open, self._subject, self._origin)
        if self._is_persisted and (offset := self._subscriber.offset()) is not None:
            self._input.set_offset(offset)
            self._input.hurry()

    def finish(self) -> None:
        pass

    def _read(self) -> None:
        is_open = True
        while not self._reader.run_has_ended.is_set():
            try:
                if not is_open:
                    self._subscriber.open()
                    is_open = True
                self._move_batch()
                self._retry.note_success()
            except Lost as cause:
                is_open = False
                self._reader.run_has_ended.wait(self._retry.note_failure(cause))
            except Refused as cause:
                raise ConnectionError(f"{self._subject}: {cause}") from None

    def _move_batch(self) -> None:
        """With nothing to read it waits for the engine, which could not begin on a new message sooner anyway."""
        payloads, receipts = self._subscriber.receive(may_wait=not self._unsettled)
        if payloads:
            self._push(payloads)
        if receipts:
            self._unsettled.append((self._pushed_count, receipts))
        self._acknowledge(0 if payloads or receipts else _ACKNOWLEDGING_MS)

    def _push(self, payloads: list[bytes]) -> None:
        push = self._input.push
        self._input.hold(True)
        for payload in payloads:
            push({"data": payload}, False)
        if self._is_persisted and (offset := self._subscriber.offset()) is not None:
            self._input.set_offset(offset)
        self._input.hold(False)
        self._pushed_count += len(payloads)

    def _acknowledge(self, wait_ms: int) -> None:
        unsettled = self._unsettled
        if unsettled and unsettled[0][0] > self._safe_count:
            self._safe_count = self._input.await_safe(self._safe_count, wait_ms)
        while unsettled and unsettled[0][0] <= self._safe_count:
            self._subscriber.acknowledge(unsettled[0][1])
            unsettled.popleft()

    def _acknowledge_the_last(self) -> None:
        self._subscriber.wind_down()
        with contextlib.suppress(Lost, Refused, _engine.RunEnded):
            self._acknowledge(0)
