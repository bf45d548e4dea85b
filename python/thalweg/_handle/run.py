"""`start`, and the handle that it gives."""

from __future__ import annotations

import math
import threading
from datetime import timedelta

from thalweg import _engine, _run, _team
from thalweg._caller import origin
from thalweg._handle.driver import Driver
from thalweg._handle.snapshot import Snapshot
from thalweg._table.joinable import check_tables
from thalweg._tracebacks import hide_frames_of
from thalweg.internals.parse_graph import G

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any, TypeVar

    from typing_extensions import Self

    from thalweg._graph.nodes import Sink
    from thalweg._table.table import Table

    _Changes = Mapping[Table, Any] | None
    _Check = Callable[[], None] | None  # Ends a wait by raising.
    _Result = TypeVar("_Result")

_CHECK_SECONDS = 0.02
_LONGEST_MS = 2**62


def start(*tables: Table, **options: Any) -> Run:
    """Run the pipeline in the background, and return once its sources and sinks are open.

    The run takes the sinks that have been declared, so no later `start` or `run` feeds them.

    Args:
        tables: Those that `Run.read` is to give.
        options: Those of `pw.run`.

    >>> sales = pw.io.python.input(pw.schema_from_types(price=int))
    >>> total = sales.reduce(price=pw.reducers.sum(sales.price))
    >>> with pw.start(total) as run:
    ...     _ = run.step({sales: [{"price": 3}, {"price": 4}]})
    ...     run.read(total).rows()
    [{'price': 7}]
    """
    check_tables(tables)
    _run.check_options(options)
    _team.refuse_several("pw.start")
    sinks = _run.declared_sinks(options.get("debug", False))
    # Even if they cannot be opened: the cell that is put right declares them again.
    G.sinks, G.debug_sinks = [], []
    config = options.get("persistence_config") or _run.config_from_environment()
    return Run(tables, sinks, options | {"persistence_config": config, "is_shown": True})


class Run:
    """A pipeline that `pw.start` has started. Any thread may use it, but none of the run's own callbacks.

    Leaving a `with` or `async with` block stops the run, and so does the interpreter's exit. Ctrl-C, or cancelling a
    coroutine, ends only the wait. If the run fails, that is logged, and raised by `wait`, `read`, `step` and the first
    `stop`.
    """

    def __init__(
        self, tables: Sequence[Table], sinks: Sequence[Sink], options: dict[str, Any], is_test: bool = False
    ) -> None:
        self._origin = origin()
        self._first_stop = threading.Lock()
        self._driver = Driver(tables, is_test)
        self._driver.open(sinks, options)

    @property
    def status(self) -> str:
        """One of "running", "finished" (every source has ended), "stopped" and "failed"."""
        return self._driver.status

    def explain(self) -> str:
        """What `pw.explain` gives, with each operator's rows, state, time and watermark, also once the run has ended.

        It marks the first operator that has input and no output, a join that matches nothing, a stuck watermark and a
        slow function. The text is for people, and may change.
        """
        from thalweg._monitoring.explain import with_figures

        return with_figures(self._driver.explanation, self._driver.monitor.observer().look(is_patient=False))

    def wait(self, timeout: float | None = None) -> int:
        """Wait until all that the sources hold now has passed every operator, async function and sink.

        Returns the time of the last commit. Rows that wait for a watermark stay held.

        Args:
            timeout: After so many seconds, a TimeoutError names what is behind.
        """
        self._check_caller(blocks=True)
        return self._wait(timeout, None)

    def read(self, table: Table, *more: Table) -> Any:
        """A `Snapshot` of the last finished commit; or for several tables, a tuple of them, all from one commit.

        It waits for the run's first commit, and for no other.
        """
        self._check_caller(blocks=True)
        driver = self._driver
        check_tables((table, *more))
        for each in (table, *more):
            if each not in driver.readables:
                raise ValueError(f"{each!r} is not among the tables given to the start at {self._origin}")
        readables = [driver.readables[each] for each in (table, *more)]
        rows: list[Any]
        try:
            rows = driver.plan.read([each.handle for each in readables])
        except _engine.RunEnded:
            self._await_end(None)
            rows = [each.final for each in readables]
        snapshots = tuple(Snapshot(kept, each.input) for kept, each in zip(rows, readables, strict=True))
        return snapshots if more else snapshots[0]

    def step(self, insert: _Changes = None, delete: _Changes = None, *, elapsed: timedelta | None = None) -> int:
        """Make one commit of these changes, wait for all that follows from it, and return its time.

        If a row is of the wrong type, or one to delete is not there, that is raised and nothing is applied.

        Args:
            insert: Rows for each table of `pw.io.python.input`: a list of dicts, or any Arrow data.
            delete: The same, for rows to remove first. Where the table has a primary key, only that is needed.
            elapsed: For `pw.debug.start`: how much time passes after the rows have come.
        """
        self._check_caller(blocks=True)
        return self._step(insert, delete, elapsed, None)

    def stop(self) -> None:
        """Finish the commit at hand, flush the sinks, checkpoint, and free the run's threads, ports and files.

        That is not the end of input, so open windows stay open for a restart. `read` still works.
        """
        self._check_caller(blocks=True)
        self._stop(None)

    async def wait_async(self, timeout: float | None = None) -> int:
        """`wait`, without blocking the event loop."""
        return await self._in_thread(self._wait, timeout)

    async def step_async(
        self, insert: _Changes = None, delete: _Changes = None, *, elapsed: timedelta | None = None
    ) -> int:
        """`step`, without blocking the event loop."""
        return await self._in_thread(self._step, insert, delete, elapsed)

    async def stop_async(self) -> None:
        """`stop`, without blocking the event loop."""
        self._check_caller(blocks=False)
        self._driver.ask_to_stop()
        await self._in_thread(self._stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        self._note_raised(exception)
        self.stop()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        self._note_raised(exception)
        await self.stop_async()

    def __repr__(self) -> str:
        return f"<Run started at {self._origin}: {self.status}>"

    def _check_caller(self, blocks: bool) -> None:
        driver = self._driver
        is_own = driver.thread is threading.current_thread() or driver.context.is_needed_by_calls(blocks)
        if is_own and not driver.has_closed.is_set():
            raise RuntimeError(
                "a run's own callbacks and event loop cannot wait for it, since it waits for them. Use another thread"
            )

    def _wait(self, timeout: float | None, check: _Check) -> int:
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"timeout must be a number of seconds that is not negative, not {timeout!r}")
        driver, time = self._driver, None
        timeout_ms = 0 if timeout is None else max(math.ceil(min(1000 * timeout, _LONGEST_MS)), 1)
        try:
            time = driver.plan.catch_up(check, timeout_ms)
            if driver.plan.state() == "running":
                return time
        except _engine.RunEnded:
            pass
        self._await_end(check)
        if time is None and driver.status != "finished":
            raise self._refusal()
        return driver.final_time if time is None else time

    def _step(self, insert: _Changes, delete: _Changes, elapsed: timedelta | None, check: _Check) -> int:
        driver = self._driver
        changes = self._listed(delete, True) if delete is not None else []
        changes += self._listed(insert, False) if insert is not None else ()
        elapsed_ms = None if elapsed is None else self._milliseconds(elapsed)
        try:
            time = driver.plan.step(changes, elapsed_ms, check)
            driver.elapsed_ms += elapsed_ms or 0
            return time
        except _engine.RunEnded:
            pass
        self._await_end(check)
        raise self._refusal()

    def _listed(self, changes: Mapping[Table, Any], is_deletion: bool) -> list[tuple[_engine._Stepped, Any, bool]]:
        inputs = self._driver.inputs
        try:
            return [(inputs[table._node], rows, is_deletion) for table, rows in changes.items()]
        except (AttributeError, KeyError):
            if not hasattr(changes, "items"):
                raise TypeError(f"expected a dict from input tables to their rows, got {changes!r:.200}") from None
            check_tables(changes)
            stranger = next(table for table in changes if table._node not in inputs)
            maker = "a connector" if self._driver.is_test else "pw.io.python.input"
            raise ValueError(
                f"{stranger!r} cannot be stepped. That takes a table as {maker} gave it, on which one of the run's "
                "tables or sinks depends"
            ) from None

    def _milliseconds(self, elapsed: timedelta) -> int:
        if not self._driver.is_test:
            raise ValueError("elapsed is for a run of pw.debug.start; this one goes by the real clock")
        if not isinstance(elapsed, timedelta):
            raise TypeError(f"elapsed must be a timedelta, not {elapsed!r}")
        if elapsed < timedelta(0):
            raise ValueError(f"elapsed must not be negative, unlike {elapsed!r}")
        return round(elapsed / timedelta(milliseconds=1))

    def _stop(self, check: _Check) -> None:
        driver = self._driver
        driver.ask_to_stop()
        self._await_closing(check)
        driver.await_thread()
        if self._first_stop.acquire(blocking=False) and driver.failure:
            raise driver.failure

    def _note_raised(self, exception: BaseException | None) -> None:
        if exception is not None and exception is self._driver.failure:
            self._first_stop.acquire(blocking=False)

    def _await_closing(self, check: _Check) -> None:
        while not self._driver.has_closed.wait(_CHECK_SECONDS if check else None):
            if check:
                check()

    def _await_end(self, check: _Check) -> None:
        self._await_closing(check)
        if self._driver.failure:
            raise self._driver.failure

    def _refusal(self) -> RuntimeError:
        return RuntimeError(f"the run started at {self._origin} has {self.status}. Only read still works")

    async def _in_thread(self, call: Callable[..., _Result], *arguments: object) -> _Result:
        import asyncio

        self._check_caller(blocks=False)
        is_over = False

        def check() -> None:
            if is_over:
                raise asyncio.CancelledError

        try:
            return await asyncio.to_thread(call, *arguments, check)
        finally:
            is_over = True


hide_frames_of(Run)
