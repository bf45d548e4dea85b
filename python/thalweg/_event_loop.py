"""The event loop on which a run's async functions are called. It lasts no longer than the run."""

from __future__ import annotations

import asyncio
import concurrent.futures
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any, TypeVar

from thalweg import _engine
from thalweg._thread_pool import ThreadPool

_T = TypeVar("_T")

# Code that blocks, or that ignores being cancelled, cannot be stopped. It is left behind on a daemon thread.
_SECONDS_TO_UNWIND = 0.5


class EventLoop:
    """Runs `given`, or a loop of its own, on a new thread. One that another thread is running is only borrowed."""

    def __init__(self, given: asyncio.AbstractEventLoop | None) -> None:
        if given is not None and not isinstance(given, asyncio.AbstractEventLoop):
            raise TypeError(f"event_loop must be an asyncio event loop, not {given!r}")
        if given is not None and (given.is_closed() or given is asyncio._get_running_loop()):
            raise ValueError("event_loop must be open, and not the loop that is itself waiting for the run")
        self._loop = given or asyncio.new_event_loop()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._lock = threading.Lock()
        self.is_closed = False
        self._may_stop = False
        self._pool = None if given else ThreadPool()
        if self._pool:
            self._loop.set_default_executor(self._pool)
        self._thread = None
        if not self._loop.is_running():
            self._thread = threading.Thread(target=self._serve, name="thalweg event loop", daemon=True)
            self._thread.start()

    def _serve(self) -> None:
        while not self._may_stop:
            try:
                self._loop.run_forever()
            except (SystemExit, KeyboardInterrupt):
                pass  # It is also the outcome of the task that raised it, and reaches the run from there.
        if self._pool:
            self._loop.close()

    def is_current(self, even_if_borrowed: bool) -> bool:
        return self._loop is asyncio._get_running_loop() and (even_if_borrowed or self._thread is not None)

    def start_task(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        """For the loop's own thread. The task is cancelled if the run ends first."""
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def call_soon(self, callback: Callable[..., object], *args: object) -> None:
        """For any thread. Callbacks run in the order given."""
        with self._lock:
            if self.is_closed:
                raise _engine.RunEnded
            self._loop.call_soon_threadsafe(callback, *args)

    def wait_for(self, function: Callable[..., Coroutine[Any, Any, _T]], *args: object) -> _T:
        """Awaits a call on the loop, for another thread, which a signal can interrupt."""
        done: concurrent.futures.Future[asyncio.Task[_T]] = concurrent.futures.Future()
        self.call_soon(lambda: self.start_task(function(*args)).add_done_callback(done.set_result))
        task = done.result()
        if task.cancelled() and self.is_closed:
            raise _engine.RunEnded
        return task.result()

    def call_all(
        self, function: Callable[..., Awaitable[Any]], calls: Iterable[Sequence[Any]]
    ) -> tuple[list[Any], dict[int, BaseException]]:
        """Makes all the calls at once. Returns their results, and by position the exceptions of those that failed."""
        return self.wait_for(_call_all, function, list(calls))

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
        if not self._loop.is_closed():
            unwinding = asyncio.run_coroutine_threadsafe(self._unwind(), self._loop)
            concurrent.futures.wait([unwinding], 2 * _SECONDS_TO_UNWIND)
        if self._pool:
            self._pool.close(_SECONDS_TO_UNWIND)
        if self._thread:
            self._loop.call_soon_threadsafe(self._stop)
            self._thread.join(_SECONDS_TO_UNWIND)

    async def _unwind(self) -> None:
        """On a loop of its own, that includes the tasks that users' functions have left behind."""
        tasks = asyncio.all_tasks() - {asyncio.current_task()} if self._pool else set(self._tasks)
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=_SECONDS_TO_UNWIND)
        if self._pool:
            await self._loop.shutdown_asyncgens()

    def _stop(self) -> None:
        self._may_stop = True
        self._loop.stop()


async def outcome_of(
    function: Callable[..., Awaitable[Any]], arguments: Sequence[Any]
) -> tuple[Any, BaseException | None]:
    """The result of a call, or else its exception. Being cancelled is an ordinary failure."""
    try:
        return await function(*arguments), None
    except asyncio.CancelledError as cancellation:
        cancelled = RuntimeError("the call was cancelled")
        cancelled.__cause__ = cancellation
        return None, cancelled
    except GeneratorExit:
        raise
    except BaseException as failure:
        return None, failure


async def _call_all(
    function: Callable[..., Awaitable[Any]], calls: list[Sequence[Any]]
) -> tuple[list[Any], dict[int, BaseException]]:
    outcomes = await asyncio.gather(*(outcome_of(function, arguments) for arguments in calls))
    failures = {index: failure for index, (_, failure) in enumerate(outcomes) if failure is not None}
    return [result for result, _ in outcomes], failures
