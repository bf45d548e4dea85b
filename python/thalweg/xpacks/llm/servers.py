"""REST servers for a store and for a question answerer. They need `thalweg[documents]`."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable
from typing import Any

import thalweg as pw
from thalweg._tracebacks import hide_frames_of
from thalweg.io.http import EndpointDocumentation, PathwayWebserver, rest_connector
from thalweg.persistence import Backend
from thalweg.udfs import AsyncRetryStrategy, CacheStrategy, coerce_async, fully_async_executor
from thalweg.xpacks.llm import _serving
from thalweg.xpacks.llm._models import plain
from thalweg.xpacks.llm._serving import ServerThread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.xpacks.llm.document_store import DocumentStore
    from thalweg.xpacks.llm.question_answering import BaseQuestionAnswerer, SummaryQuestionAnswerer

__all__ = ["BaseRestServer", "DocumentStoreServer", "QARestServer", "QASummaryRestServer", "ServerThread"]

_RETRIEVE = "The chunks that best match a query"
_STATISTICS = "How many documents there are, and when they last changed"
_LISTING = "The metadata of the documents"


class BaseRestServer:
    """Routes that tables answer. The run that serves them goes on after bad rows, as with `bad_rows="reject"`.

    Args:
        host: The address to listen on. "127.0.0.1" admits only this machine, and "0.0.0.0" any.
        port: The port.
        rest_kwargs: Options of `pw.io.http.PathwayWebserver`, such as `with_cors`, or of `pw.io.http.rest_connector`.
    """

    def __init__(self, host: str, port: int, **rest_kwargs: Any) -> None:
        servers_own = rest_kwargs.keys() & inspect.signature(PathwayWebserver).parameters
        self.webserver = PathwayWebserver(host, port, **{name: rest_kwargs.pop(name) for name in servers_own})
        self._route_options = rest_kwargs
        pw.io.null.write(pw.rejected_rows().select())  # So that it holds under a plain `pw.run()` too.

    def serve(
        self, route: str, schema: type, handler: Callable[[pw.Table], pw.Table], **additional_endpoint_kwargs: Any
    ) -> None:
        """Add a route. `handler` gets the table of requests, and returns one with their ids and a column `result`.

        The keywords are options of `pw.io.http.rest_connector`.
        """
        requests, respond = self._connect(route, schema, None, **additional_endpoint_kwargs)
        respond(handler(requests))

    def run(
        self, threaded: bool = False, with_cache: bool = True, cache_backend: Backend | None = None, **kwargs: Any
    ) -> ServerThread | None:
        """Run the program.

        Args:
            threaded: Whether to return as soon as the server listens, with a `ServerThread` that can stop it.
            with_cache: Whether functions that have a `DefaultCache` or a `DiskCache` get a folder for it.
            cache_backend: That folder, by default ./Cache. A `persistence_config` brings its own.
            kwargs: Options of `pw.run`.
        """
        return _serving.run(threaded, with_cache, cache_backend, kwargs)

    def _connect(
        self, route: str, schema: type, summary: str | None, *aliases: str, **options: Any
    ) -> tuple[pw.Table, Callable[[pw.Table], None]]:
        options = {"documentation": EndpointDocumentation(summary=summary)} | self._route_options | options
        connected = rest_connector(webserver=self.webserver, route=route, schema=schema, **options)
        for alias in aliases:
            self.webserver._add_alias(alias, route)
        return connected

    def _serve(
        self, route: str, schema: type, handler: Callable[[pw.Table], pw.Table], summary: str, *aliases: str
    ) -> None:
        requests, respond = self._connect(route, schema, summary, *aliases)
        respond(handler(requests))


class DocumentStoreServer(BaseRestServer):
    """Serves a store's `/v1/retrieve`, `/v1/statistics` and `/v1/inputs`, by POST and GET. See `BaseRestServer`."""

    def __init__(self, host: str, port: int, document_store: DocumentStore, **rest_kwargs: Any) -> None:
        super().__init__(host, port, **{"methods": ("GET", "POST"), **rest_kwargs})
        store = document_store
        self._serve("/v1/retrieve", store.RetrieveQuerySchema, store.retrieve_query, _RETRIEVE)
        self._serve("/v1/statistics", store.StatisticsQuerySchema, store.statistics_query, _STATISTICS)
        self._serve("/v1/inputs", store.InputsQuerySchema, store.inputs_query, _LISTING)


class QARestServer(BaseRestServer):
    """Serves an answerer's `/v2/answer`, `/v1/retrieve`, `/v1/statistics` and `/v2/list_documents`, by POST."""

    def __init__(self, host: str, port: int, rag_question_answerer: BaseQuestionAnswerer, **rest_kwargs: Any) -> None:
        super().__init__(host, port, **rest_kwargs)
        answerer = rag_question_answerer
        summary = "An answer that is drawn from the documents"
        questions, answer = self._connect("/v2/answer", answerer.AnswerQuerySchema, summary, "/v1/pw_ai_answer")
        searches, give_hits = self._connect("/v1/retrieve", answerer.RetrieveQuerySchema, _RETRIEVE)
        answers, hits = answerer._serve_together(questions, searches)
        answer(answers)
        give_hits(hits)
        self._serve("/v1/statistics", answerer.StatisticsQuerySchema, answerer.statistics, _STATISTICS)
        self._serve(
            "/v2/list_documents", answerer.InputsQuerySchema, answerer.list_documents, _LISTING, "/v1/pw_list_documents"
        )


class QASummaryRestServer(QARestServer):
    """A `QARestServer` that also serves `/v2/summarize`."""

    def __init__(
        self, host: str, port: int, rag_question_answerer: SummaryQuestionAnswerer, **rest_kwargs: Any
    ) -> None:
        super().__init__(host, port, rag_question_answerer, **rest_kwargs)
        schema, handler = rag_question_answerer.SummarizeQuerySchema, rag_question_answerer._serve_summaries
        self._serve("/v2/summarize", schema, handler, "A summary of some texts", "/v1/pw_ai_summary")

    def serve_callable(
        self,
        route: str,
        schema: type | None,
        callable_func: Callable[..., Any],
        retry_strategy: AsyncRetryStrategy | None = None,
        cache_strategy: CacheStrategy | None = None,
        **additional_endpoint_kwargs: Any,
    ) -> Callable[..., Any]:
        """Add a route that calls a function with a request's fields, and return the function.

        With no `schema`, the fields are its parameters. No commit waits for a call.
        """
        function = coerce_async(callable_func)

        # The first argument is there since a UDF needs one, and a request may have no fields.

        @pw.udf(executor=fully_async_executor(retry_strategy=retry_strategy), cache_strategy=cache_strategy)
        async def call(_: None, /, **fields: Any) -> pw.Json:
            return pw.Json(await function(**plain(fields)))

        def handler(requests: pw.Table) -> pw.Table:
            return requests.select(result=call(None, **{column.name: column for column in requests}))

        self.serve(route, schema or _schema_of(callable_func), handler, **additional_endpoint_kwargs)
        return callable_func


def _schema_of(function: Callable[..., Any]) -> type:
    hints, columns = typing.get_type_hints(function), {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            default = {} if parameter.default is parameter.empty else {"default_value": parameter.default}
            columns[name] = pw.column_definition(dtype=hints.get(name, Any), **default)
    return pw.schema_builder(columns)


hide_frames_of(QASummaryRestServer)
