"""`rest_connector`, and the node that brings a route's requests into a plan."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from thalweg import _dtype
from thalweg._caller import no_such_column, warn
from thalweg._context import context_of
from thalweg._schema import schema_from_types
from thalweg._table.table import Table
from thalweg.io import _options, _sources
from thalweg.io._sinks import Subscription, add_sink
from thalweg.io.http._documentation import EndpointDocumentation
from thalweg.io.http._webserver import PathwayWebserver, plain_path
from thalweg.io.python._contract import IS_UPSERT_FIELD, KEY_FIELD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._engine import Pointer, _Table
    from thalweg._graph.lower import Lowering
    from thalweg.io.http._exchange import Exchange
    from thalweg.udfs._caches import CacheStrategy

_LONGEST_TIMER_MS = 100  # Only deletions wait for it.
_NO_DOCUMENTATION = EndpointDocumentation()


class Route(_sources.Connector):
    def __init__(
        self,
        webserver: PathwayWebserver,
        path: str,
        methods: Sequence[str],
        schema: type | None,
        deletes: bool,
        timer_ms: int,
        documentation: EndpointDocumentation,
        validator: Callable[..., object] | None,
        cache_strategy: CacheStrategy | None,
    ) -> None:
        if not path.startswith("/"):
            raise ValueError(f"route must start with /, as {path!r} does not")
        self.path = plain_path(path)
        self.aliases: list[str] = []  # Further paths.
        self.methods = [method.upper() for method in ([methods] if isinstance(methods, str) else methods)]
        self.guessed_name = f"{self.methods[0] if self.methods else ''} {self.path}"
        self.takes_text = schema is None
        columns = schema_from_types(query=str) if schema is None else _sources.checked_schema(schema)
        super().__init__(columns, self.guessed_name, None, None)
        self.is_append_only = not deletes
        self.deletes, self.validator = deletes, validator
        self._webserver, self._timer_ms, self._documentation = webserver, timer_ms, documentation
        self._exchange: Exchange | None = None
        self.cached_answer = cache_strategy.wrap_async(self._answerer()) if cache_strategy else None
        webserver._add(self, self.path)

    def _answerer(self) -> Callable[[str, str], Awaitable[str]]:
        async def answer(path: str, payload: str) -> str:
            assert self._exchange
            return await self._exchange.answer(json.loads(payload))

        return answer

    def described(self, method: str) -> dict[str, Any] | None:
        return self._documentation._operation(method, self.schema, self.takes_text)

    def read(self, lowering: Lowering) -> _Table:
        from thalweg.io.http._exchange import Exchange
        from thalweg.io.http._server import Server

        plan, webserver, context = lowering.plan, self._webserver, context_of(lowering.plan)
        fields = _sources.pushed_fields(self.schema)
        fields += [(KEY_FIELD, _dtype.POINTER.for_engine), (IS_UPSERT_FIELD, _dtype.BOOL.for_engine, True)]
        rows, input = plan.read_input(fields, True, False, self._timer_ms, 0)
        if context.reads_sources:
            if webserver._server is None:
                webserver._server = Server(webserver, self.origin)
                context.on_close(webserver._server.close)
            else:
                lowering.producers.remove(webserver._server)
            is_persisted = context.storage is not None and not context.storage.needs_names
            self._exchange = Exchange(self, input, webserver._server, webserver._timeout_s, is_persisted)
            lowering.producers += [self._exchange, webserver._server]  # It listens once all its routes have started.
        rows = plan.with_id(rows, plan.column(rows, len(fields) - 1))
        rows = plan.upserts(rows, len(fields)) if self.deletes else rows
        return self.select_fields(plan, rows, [field[0] for field in fields])

    def respond(self, responses: Table) -> None:
        """Answer each request with the first `result` that is added under its id."""
        if not isinstance(responses, Table):
            raise TypeError(f"expected a table with a column `result`, got {responses!r}")
        if "result" not in responses.column_names():
            raise ValueError(f"for the responses, {no_such_column('result', responses.column_names())}")
        results = responses.select(responses.result).await_futures()
        add_sink(Subscription(results, self._on_change, self._on_time_end, wants_errors=True), None)

    def _on_change(self, key: Pointer, row: dict[str, Any], time: int, is_addition: bool) -> None:
        if is_addition and self._exchange:
            self._exchange.take_result(key, row["result"])

    def _on_time_end(self, time: int) -> None:
        if self._exchange:
            self._exchange.end_commit()


def rest_connector(
    host: str | None = None,
    port: int | str | None = None,
    *,
    webserver: PathwayWebserver | None = None,
    route: str = "/",
    schema: type | None = None,
    methods: Sequence[str] = ("POST",),
    autocommit_duration_ms: int | None = 1500,
    documentation: EndpointDocumentation = _NO_DOCUMENTATION,
    keep_queries: bool | None = None,
    delete_completed_queries: bool | None = None,
    request_validator: Callable[..., object] | None = None,
    cache_strategy: CacheStrategy | None = None,
) -> tuple[Table, Callable[[Table], None]]:
    """A table with a row for each request to a route, and a function that takes the table of responses.

    That table has the requests' ids and a column `result`, which is sent back as JSON.

    Args:
        host: With `port`, a deprecated way to give a server that has only this route.
        webserver: The server.
        route: The path.
        schema: The columns, which come from a JSON body and then the query string. With none, the body's text is in a
            column `query`.
        methods: The HTTP methods to take.
        autocommit_duration_ms: The longest that a deletion waits, up to 100 ms. A request never waits.
        documentation: For the server's page `/_schema`.
        keep_queries: The old, opposite spelling of `delete_completed_queries`.
        delete_completed_queries: Whether a request's row is deleted once it has been answered. The default is True.
        request_validator: Gets the payload, as a dict, and the headers. If it raises, or returns anything but None, the
            request gets status 400.
        cache_strategy: Answers a payload that has been seen before, without the pipeline.
    """
    if webserver is None and port is not None:
        warn("host and port are deprecated: give webserver=pw.io.http.PathwayWebserver(host, port)", DeprecationWarning)
        webserver = PathwayWebserver(host or "", port)
    elif webserver is None or host is not None or port is not None:
        raise ValueError("give webserver=pw.io.http.PathwayWebserver(host, port), and no other host or port")
    if keep_queries is not None:
        warn("keep_queries is deprecated: give delete_completed_queries", DeprecationWarning)
    deletes = not keep_queries if delete_completed_queries is None else delete_completed_queries
    timer_ms = min(_options.timer_ms(autocommit_duration_ms) or _LONGEST_TIMER_MS, _LONGEST_TIMER_MS)
    node = Route(webserver, route, methods, schema, deletes, timer_ms, documentation, request_validator, cache_strategy)
    return node.table(is_endless=True), node.respond
