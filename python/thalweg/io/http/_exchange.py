"""A route while it runs: requests go into an input, and wait for the results that have their ids."""

from __future__ import annotations

import asyncio
import base64
import json
import secrets
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any

from aiohttp import web

from thalweg import _engine
from thalweg._json import Json
from thalweg._values import plain_for_json
from thalweg.io.http import _payload
from thalweg.io.http._server import Refusal, Server
from thalweg.io.python._contract import IS_UPSERT_FIELD, KEY_FIELD

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.io.http._rest import Route

_ENDED = HTTPStatus.SERVICE_UNAVAILABLE, "the pipeline has stopped"
_LATE = HTTPStatus.GATEWAY_TIMEOUT, "no result came in time"


class Exchange:
    """Requests are numbered. Where they are deleted, the input's offset is the range of those that may be in the table,
    so that a restart can delete the ones whose clients are gone."""

    def __init__(
        self, route: Route, input: _engine.Input, server: Server, timeout_s: float, is_persisted: bool
    ) -> None:
        self._route, self._input, self._loop, self._timeout_s = route, input, server.loop, timeout_s
        self._keeps_range = is_persisted and route.deletes
        self._series = secrets.token_hex(16)
        self._count = 0
        self._waiting: OrderedDict[_engine.Pointer, tuple[int, asyncio.Future[object]]] = OrderedDict()
        self._results: list[tuple[_engine.Pointer, object]] = []
        for path in (route.path, *route.aliases):
            server.handlers.setdefault(path, {}).update(dict.fromkeys(route.methods, self._handle))
        server.on_close.append(self._close)

    def start(self) -> None:
        if self._keeps_range and (stored := self._input.stored_offset()):
            series, first, end = json.loads(stored)
            for number in range(first, end):
                self._delete(_engine.pointer_from([series, number]))
            self._note_range()
            self._input.hurry()

    def finish(self) -> None:
        """It never ends by itself."""

    # On the callback thread

    def take_result(self, key: _engine.Pointer, result: object) -> None:
        if key in self._waiting:
            self._results.append((key, result))

    def end_commit(self) -> None:
        if self._results:
            results, self._results = self._results, []
            self._loop.call_soon(self._deliver, results)

    # On the server's loop

    def _deliver(self, results: list[tuple[_engine.Pointer, object]]) -> None:
        for key, result in results:
            if (waiting := self._waiting.get(key)) and not waiting[1].done():
                waiting[1].set_result(result)

    def _close(self) -> None:
        self._deliver([(key, Refusal(*_ENDED)) for key in self._waiting])

    def _handle(self, request: web.Request, body: bytes) -> Awaitable[str]:
        route = self._route
        parse: Callable[..., dict[str, Any]] = _payload.from_text if route.takes_text else _payload.from_json
        try:
            payload = parse(body, request.query, request.charset)
            objection = route.validator(payload, request.headers) if route.validator else None
        except Exception as error:
            objection = error
        if objection is not None:
            raise Refusal(HTTPStatus.BAD_REQUEST, str(objection))
        return route.cached_answer(route.path, Json.dumps(payload)) if route.cached_answer else self.answer(payload)

    async def answer(self, payload: dict[str, Any]) -> str:
        loop = asyncio.get_running_loop()
        key = _engine.pointer_from([self._series, self._count])
        outcome = loop.create_future()
        self._waiting[key] = self._count, outcome
        self._count += 1
        timer = loop.call_later(self._timeout_s, lambda: self._deliver([(key, Refusal(*_LATE))]))
        try:
            self._add(key, payload)
            result = await outcome
            if self._route.deletes:
                self._delete(key)
        except _engine.RunEnded:
            result = outcome.result() if outcome.done() else Refusal(*_ENDED)
        finally:
            timer.cancel()
            del self._waiting[key]
        return _response_text(result)

    def _add(self, key: _engine.Pointer, payload: dict[str, Any]) -> None:
        self._note_range()
        try:
            self._input.push_or_raise(_payload.row_of(payload, self._route.schema) | {KEY_FIELD: key})
        except Exception as error:
            raise Refusal(HTTPStatus.BAD_REQUEST, str(error)) from None
        self._input.hurry()

    def _delete(self, key: _engine.Pointer) -> None:
        """This goes with the next request, or with the timer."""
        self._input.push_with_blanks({KEY_FIELD: key, IS_UPSERT_FIELD: False}, tuple(self._route.schema.__columns__))

    def _note_range(self) -> None:
        if self._keeps_range:
            first = next(iter(self._waiting.values()))[0] if self._waiting else self._count
            self._input.set_offset(json.dumps([self._series, first, self._count]).encode())


def _plain(value: object) -> object:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else plain_for_json(value)


def _response_text(result: object) -> str:
    if isinstance(result, Refusal):
        raise result
    if result is _engine.ERROR:
        raise Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "the result is an Error; the pipeline's log has its cause")
    if isinstance(result, Json) and result._text is not None:
        return result._text
    try:
        return json.dumps(result, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError):
        raise Refusal(HTTPStatus.INTERNAL_SERVER_ERROR, "the result cannot be written as JSON") from None
