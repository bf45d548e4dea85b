"""Runs what has been declared. Each run lowers a fresh plan, and starts from no state unless it is persistent."""

from __future__ import annotations

import os
import sys

from thalweg import _engine, _team
from thalweg._caller import number_from_environment, switch
from thalweg._context import RunContext
from thalweg._graph.lower import Lowering, nodes_behind
from thalweg._memory_limit import limit_bytes
from thalweg._monitoring.monitor import Monitor, MonitoringLevel, Wishes
from thalweg._signals import SignalPipe
from thalweg.internals.parse_graph import G

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Sequence
    from typing import Any, Literal

    from thalweg._graph.lower import Producer
    from thalweg._graph.nodes import Sink
    from thalweg._handle.driver import Driver
    from thalweg.persistence import Config
    from thalweg.persistence._storage import Storage

_SECONDS_TO_CLOSE = 0.5
BATCH_SIZE = 1024
_BAD_ROWS = (None, "fail", "reject")  # In the order of `tw_bad_rows`.


class Tuning:
    """How the engine cuts up its work, which changes no result. Tests vary it; see `tw_run_options`."""

    def __init__(
        self, thread_count: int | None = None, chunk_rows: int = 0, disabled_passes: int = 0, checkpoint_bytes: int = 0
    ) -> None:
        self.thread_count = number_from_environment("PATHWAY_THREADS") if thread_count is None else thread_count
        self.chunk_rows = chunk_rows
        self.disabled_passes = disabled_passes
        self.checkpoint_bytes = checkpoint_bytes


def run(
    *,
    debug: bool = False,
    monitoring_level: MonitoringLevel = MonitoringLevel.AUTO,
    with_http_server: bool = False,
    default_logging: bool = True,
    persistence_config: Config | None = None,
    runtime_typechecking: bool | None = None,
    terminate_on_error: bool | None = None,
    max_expression_batch_size: int = BATCH_SIZE,
    event_loop: AbstractEventLoop | None = None,
    udf_cache_directory: str | os.PathLike[str] | None = None,
    memory_limit: int | str | None = None,
    bad_rows: Literal["reject", "fail"] | None = None,
) -> None:
    """Compute every table that is written or subscribed to, and keep it current until all its sources have ended.

    Ctrl-C ends the run at once. It uses every core, or as many threads as `PATHWAY_THREADS` says.

    Args:
        debug: Whether each reader that has `debug_data` gives that instead of its own rows, and whether the changes of
            tables that `Table.debug` was called on are printed.
        monitoring_level: What a terminal shows while the run lasts: by default its progress, sources and sinks.
        with_http_server: Whether to serve a dashboard and `/metrics` at http://localhost:20000, or on the port that
            `PATHWAY_MONITORING_HTTP_PORT` gives.
        default_logging: Whether `logging` writes records from INFO on during the run, if it has not been set up.
        persistence_config: Where to store the run's state, so that the next run goes on from it; see
            `pw.persistence.Config`. The default is to record or replay if `PATHWAY_REPLAY_STORAGE` is set.
        terminate_on_error: Whether the first bad record or failed computation is raised. If not, it is logged, and its
            cell becomes an Error or its row is dropped. The default is `PATHWAY_TERMINATE_ON_ERROR`, or else True.
        max_expression_batch_size: The most rows for which a batched or async function is called at once.
        event_loop: The loop for async functions, which another thread may be running. By default the run makes one.
        udf_cache_directory: Where a persistent run keeps its disk caches, in place of the backend's folder.
        memory_limit: The most that the engine may hold, in bytes or as in "2GiB". A commit that needs more raises
            `pw.MemoryLimitError`. The default is `THALWEG_MEMORY_LIMIT`, or else no limit.
        bad_rows: With "reject", a malformed record is dropped whole, a failed computation gives an Error, and the run
            goes on. With "fail", the first of either is raised. It overrides `terminate_on_error`. The default is
            "reject" if an output depends on `pw.rejected_rows()`.

    Types are always checked, so `runtime_typechecking` has no effect.
    """
    _run_program(declared_sinks(debug), locals())


def run_all(
    *,
    debug: bool = False,
    monitoring_level: MonitoringLevel = MonitoringLevel.AUTO,
    with_http_server: bool = False,
    default_logging: bool = True,
    persistence_config: Config | None = None,
    runtime_typechecking: bool | None = None,
    terminate_on_error: bool | None = None,
    max_expression_batch_size: int = BATCH_SIZE,
    event_loop: AbstractEventLoop | None = None,
    udf_cache_directory: str | os.PathLike[str] | None = None,
    memory_limit: int | str | None = None,
    bad_rows: Literal["reject", "fail"] | None = None,
) -> None:
    """Like `run`, whose options it takes, but also compute the tables that go nowhere."""
    _run_program([*declared_sinks(debug), *_sinks_for_all_tables()], locals())


def _run_program(sinks: Sequence[Sink], options: dict[str, Any]) -> None:
    options = options | {"persistence_config": options["persistence_config"] or config_from_environment()}
    if not (options["default_logging"] and "logging" in sys.modules):  # Without it, the program has nothing to log.
        execute(sinks, team=_team.join(), is_shown=True, **options)
        return
    from thalweg._monitoring.default_log import default_log

    with default_log():
        execute(sinks, team=_team.join(), is_shown=True, **options)


def config_from_environment() -> Config | None:
    if not (folder := os.environ.get("PATHWAY_REPLAY_STORAGE")):
        return None
    from thalweg.persistence._config import from_environment

    return from_environment(folder)


def declared_sinks(debug: bool) -> list[Sink]:
    return G.sinks + G.debug_sinks if debug else G.sinks


def _sinks_for_all_tables() -> list[Sink]:
    from thalweg.io._sinks import Subscription

    return [Subscription(table) for table in list(G.tables)]


def check_options(options: dict[str, Any]) -> None:
    if unknown := options.keys() - (run.__kwdefaults__ or {}).keys():
        raise TypeError(f"a run has no option {unknown.pop()!r}")
    if options.get("bad_rows") not in _BAD_ROWS:
        raise ValueError(f'bad_rows must be "reject" or "fail", not {options["bad_rows"]!r}')
    if not isinstance(level := options.get("monitoring_level"), MonitoringLevel | None):
        raise TypeError(
            f"monitoring_level must be a pw.MonitoringLevel, such as pw.MonitoringLevel.NONE, not {level!r}"
        )


def bad_rows_for(sinks: Sequence[Sink]) -> str | None:
    return "reject" if any(node.lists_rejections for node in nodes_behind(sinks)) else None


def execute(
    sinks: Sequence[Sink],
    *,
    tuning: Tuning | None = None,
    team: _team.Team | None = None,
    driver: Driver | None = None,
    is_shown: bool = False,
    **options: Any,
) -> None:
    """Runs `sinks` alone, with the options of `run`. A handle's `driver` calls this on its own thread.

    Unless it `is_shown`, it has no display and sends no metrics.
    """
    check_options(options)
    if not options.get("bad_rows"):
        options["bad_rows"] = bad_rows_for(sinks)
    tuning = tuning or Tuning()
    wishes = Wishes(options, bool(driver)) if is_shown and not (team and team.rank) else None
    if (config := options.get("persistence_config")) is None:
        _execute(sinks, tuning, options, None, team, driver, wishes)
        return
    from thalweg.persistence._storage import Storage

    storage = Storage(config, options.get("udf_cache_directory"), tuning.checkpoint_bytes, bool(team and team.rank))
    try:
        _execute(sinks, tuning, options, storage, team, driver, wishes)
    finally:
        storage.close()


def _execute(
    sinks: Sequence[Sink],
    tuning: Tuning,
    options: dict[str, Any],
    storage: Storage | None,
    team: _team.Team | None,
    driver: Driver | None,
    wishes: Wishes | None,
) -> None:
    plan = _engine.Plan()
    leads = not (team and team.rank)
    if team:
        plan.share_with_team()
    if storage and leads:
        plan.persist(*storage.for_engine)
    producers: list[Producer] = []
    monitor = Monitor(plan, sinks, wishes, has_handle=bool(driver), resumes=bool(storage))
    with monitor, SignalPipe() as signals:
        context = RunContext(
            plan,
            terminates_on_error(options),
            options.get("max_expression_batch_size", BATCH_SIZE),
            options.get("event_loop"),
            storage,
            leads,
            driver,
        )
        try:
            monitor.open()
            lowering = Lowering(plan, sinks, options)
            producers = lowering.producers if leads else []
            plan.start(
                tuning.thread_count or (team.thread_count if team else 0),
                tuning.chunk_rows,
                tuning.disabled_passes,
                None if context.terminates_on_error else context.failures.report,
                signals.descriptor,
                signals.drain,
                context.failures.warn,
                context.patience_ms,
                limit_bytes(options.get("memory_limit")),
                context.is_test,
                _BAD_ROWS.index(options["bad_rows"]),
                monitor.watch,
            )
            monitor.start()
            for producer in producers:
                producer.start()
            if driver:
                driver.drive(plan, producers, monitor)
            else:
                plan.wait()
        except BaseException as failure:
            context.close()
            monitor.note_end()
            _close(plan, may_hang=bool(producers) and not isinstance(failure, Exception))
            context.await_stragglers()
            if team:
                team.note(failure)
            raise
        context.close()
        monitor.note_end()
        plan.close()
        context.await_stragglers()
    for producer in () if driver else producers:
        producer.finish()


def _close(plan: _engine.Plan, may_hang: bool) -> None:
    """Closing waits for a commit on a producer's thread, and Ctrl-C cannot reach a callback that is blocked there."""
    if not may_hang:
        plan.close()
        return
    import threading

    closer = threading.Thread(target=plan.close, name="thalweg closing", daemon=True)
    closer.start()
    closer.join(_SECONDS_TO_CLOSE)


def terminates_on_error(options: dict[str, Any]) -> bool:
    if bad_rows := options.get("bad_rows"):
        return bool(bad_rows == "fail")
    option: bool | None = options.get("terminate_on_error")
    return switch("PATHWAY_TERMINATE_ON_ERROR", default=True) if option is None else option
