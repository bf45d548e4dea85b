"""Makes the calls that no commit waits for, and brings their results back to the run.

A subscription hands over each commit's requests, on the callback thread. All else happens on the event loop.
"""

from __future__ import annotations

import asyncio
import collections
import functools
from typing import TYPE_CHECKING, Any

from thalweg import _engine
from thalweg._event_loop import outcome_of

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from thalweg._dtype import DType
    from thalweg._engine import Input, Pointer
    from thalweg._event_loop import EventLoop

    _Change = tuple[Pointer, Sequence[Any] | None]  # A key, and its request unless that is withdrawn.

STAMP, KEY, IS_UPSERT = "<stamp>", "<key>", "<is upsert>"
# What a row says of its key: here is a request; some row has it; it has a stored reply, and no row has it.
REQUEST, WANTED, UNWANTED = range(3)

_MAX_RUNNING_CALLS = 4096
_MAX_BACKLOG = 65536  # A commit waits while this many earlier changes have not been dealt with.
_PACE_MS = 10  # Between commits of results. Each takes 2 ms of the run's clock, which must not outrun the wall's.


class Work:
    """What is to be done for each request."""

    reply_types: dict[str, DType]
    behaviour: tuple[object, ...]  # What its fingerprint covers.
    max_delay_ms: int | None  # Of a reply, before its commit.
    fails_later_calls = False  # Of a failed call's instance. Where that is just the row, they are for its new values.
    reject: Callable[[str], None] | None = None  # Logs and lists a failure, in a run that lists rejected rows.

    async def call(self, *arguments: Any) -> dict[str, Any]:
        """The fields of the reply."""
        raise NotImplementedError

    def note_failure(self, failure: Exception) -> None:
        """Raises if the run must end."""
        raise NotImplementedError

    def failed_reply(self) -> dict[str, Any]:
        """Also for a request that holds an Error, for which no call is made."""
        raise NotImplementedError

    def open(self) -> None:
        pass

    def close(self) -> None:
        pass


class _Group:
    """The calls of one instance in one commit, whose replies go into one commit too."""

    __slots__ = ("calls", "has_failed", "instance", "unfinished_count")

    def __init__(self, instance: object) -> None:
        self.instance = instance
        self.calls: list[_Call] = []
        self.unfinished_count = 0
        self.has_failed = False


class _Call:
    __slots__ = ("arguments", "group", "is_stale", "key", "reply", "stamp", "task")

    def __init__(self, key: Pointer, stamp: Pointer, arguments: Sequence[Any], group: _Group) -> None:
        self.key = key
        self.stamp = stamp
        self.arguments = arguments
        self.group = group
        self.is_stale = False
        self.task: asyncio.Task[None] | None = None
        self.reply: dict[str, Any] | None = None

    def abandon(self) -> None:
        self.is_stale = True
        if self.task:
            self.task.cancel()


class Dispatcher:
    """Takes rows of a kind, a key, a stamp, an instance and arguments. `replies` gets upserts, by those keys."""

    def __init__(self, work: Work, replies: Input, loop: EventLoop, blame: Callable[[BaseException], None]) -> None:
        self._work = work
        self._replies = replies
        self._loop = loop
        self._pace_seconds = min(work.max_delay_ms or _PACE_MS, _PACE_MS) / 1000
        self._blame = blame

        self._changes: list[_Change] = []
        self._handed_count = 0  # Of changes. Each thread writes one of these two, and their difference is the backlog.
        self._settled_count = 0

        self._calls_by_key: dict[Pointer, list[_Call]] = {}
        self._groups_by_instance: dict[object, collections.deque[_Group]] = {}
        self._waiting: collections.deque[_Call] = collections.deque()
        self._running_count = 0
        self._unsent: dict[Pointer, dict[str, Any] | None] = {}
        self._has_news, self._has_room = asyncio.Event(), asyncio.Event()
        self._awaited: set[_Group] = set()
        self._answer: Callable[[], None] | None = None
        self._requests_have_ended = False
        self._failure: BaseException | None = None

    # The run's side

    def start(self) -> None:
        self._loop.call_soon(lambda: self._loop.start_task(self._serve()))

    def finish(self) -> None:
        """The run could not have ended before the last reply."""

    def on_change(self, row_id: Pointer, row: dict[str, Any], time: int, is_addition: bool) -> None:
        kind, key, *request = row.values()
        if kind == REQUEST and is_addition:
            self._changes.append((key, None if _holds(request, _engine.PENDING) else request))
        elif kind == UNWANTED or (kind == WANTED and not is_addition):
            self._changes.append((key, None))

    def on_time_end(self, time: int) -> None:
        if not self._changes:
            return
        if self._is_behind():
            self._loop.wait_for(self._until_there_is_room)
        changes, self._changes = self._changes, []
        self._handed_count += len(changes)
        self._loop.call_soon(self._accept, changes)

    def on_end(self) -> None:
        self._loop.call_soon(self._end_requests)

    def after_replies(self, answer: Callable[[], None]) -> None:
        """Calls `answer` once the replies to all requests so far have been committed."""
        self._loop.call_soon(self._await_groups, answer)

    def _is_behind(self) -> bool:
        return self._handed_count - self._settled_count >= _MAX_BACKLOG and self._failure is None

    # Requests

    async def _until_there_is_room(self) -> None:
        while self._is_behind():
            self._has_room.clear()
            await self._has_room.wait()

    def _await_groups(self, answer: Callable[[], None]) -> None:
        self._awaited = {group for groups in self._groups_by_instance.values() for group in groups}
        self._answer = answer
        self._has_news.set()

    def _end_requests(self) -> None:
        self._requests_have_ended = True
        self._has_news.set()

    def _accept(self, changes: list[_Change]) -> None:
        groups: dict[object, _Group] = {}
        call_count = 0
        for key, request in dict(changes).items():
            if request is None:
                self._withdraw(key)
                continue
            instance = key if request[1] is _engine.ERROR else request[1]
            if instance not in groups:
                groups[instance] = _Group(instance)
                self._groups_by_instance.setdefault(instance, collections.deque()).append(groups[instance])
            self._enqueue(_Call(key, request[0], request[2:], groups[instance]))
            call_count += 1
        self._note_settled(len(changes) - call_count)
        self._start_calls()

    def _withdraw(self, key: Pointer) -> None:
        for call in self._calls_by_key.pop(key, ()):
            call.abandon()
        self._unsent[key] = None

    def _enqueue(self, call: _Call) -> None:
        call.group.calls.append(call)
        call.group.unfinished_count += 1
        self._calls_by_key.setdefault(call.key, []).append(call)
        self._waiting.append(call)

    # Calls

    def _start_calls(self) -> None:
        while self._waiting and self._running_count < _MAX_RUNNING_CALLS and not self._loop.is_closed:
            call = self._waiting.popleft()
            self._running_count += 1
            call.task = self._loop.start_task(self._make(call))
            call.task.add_done_callback(functools.partial(self._after, call))

    async def _make(self, call: _Call) -> None:
        if call.is_stale or self._failure or _holds(call.arguments, _engine.ERROR):
            return
        call.reply, failure = await outcome_of(self._work.call, call.arguments)
        if failure is None or call.is_stale or self._loop.is_closed:
            return
        try:
            if not isinstance(failure, Exception):
                raise failure
            self._work.note_failure(failure)
        except BaseException as fatal:
            self._fail(fatal)

    def _after(self, call: _Call, task: object) -> None:
        call.task = None
        self._running_count -= 1
        call.group.unfinished_count -= 1
        groups = self._groups_by_instance[call.group.instance]
        call.group.has_failed |= call.reply is None and not call.is_stale
        while groups and not groups[0].unfinished_count:
            self._release(groups.popleft(), groups)
        if not groups:
            del self._groups_by_instance[call.group.instance]
        self._start_calls()

    # Replies

    def _release(self, group: _Group, behind: collections.deque[_Group]) -> None:
        if group.has_failed and self._work.fails_later_calls:
            for later in behind:
                later.has_failed = True
        for call in group.calls:
            if call.is_stale:
                continue
            # An earlier call for this row is still here only if the row has since moved to another instance.
            calls = self._calls_by_key[call.key]
            while (earlier := calls.pop(0)) is not call:
                earlier.abandon()
            if not calls:
                del self._calls_by_key[call.key]
            reply = self._work.failed_reply() if group.has_failed or call.reply is None else call.reply
            self._unsent[call.key] = {**reply, STAMP: call.stamp}
        self._awaited.discard(group)
        self._note_settled(len(group.calls))
        group.calls.clear()  # They refer to it in turn.

    def _note_settled(self, count: int) -> None:
        self._settled_count += count
        self._has_news.set()
        self._has_room.set()

    def _fail(self, failure: BaseException) -> None:
        self._failure = self._failure or failure
        self._note_settled(0)

    async def _serve(self) -> None:
        try:
            self._work.open()
            try:
                await self._send_replies()
            finally:
                self._work.close()
            self._replies.close()
        except (_engine.RunEnded, asyncio.CancelledError):
            pass
        except BaseException as failure:
            self._fail(failure)
            self._blame(failure)
            self._replies.abort()

    async def _send_replies(self) -> None:
        while True:
            await self._has_news.wait()
            self._has_news.clear()
            if self._failure:
                raise self._failure
            unsent, self._unsent = self._unsent, {}
            for key, reply in unsent.items():
                self._replies.push({**(reply or {}), KEY: key, IS_UPSERT: reply is not None}, False)
            if unsent:
                self._replies.commit()
            if self._answer and not self._awaited:
                answer, self._answer = self._answer, None
                answer()
            if self._requests_have_ended and not self._groups_by_instance:
                return
            if unsent:
                await asyncio.sleep(self._pace_seconds)


def _holds(cells: Sequence[object], mark: object) -> bool:
    """`in` would compare arrays."""
    return any(cell is mark for cell in cells)
