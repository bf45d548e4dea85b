"""`write`: a request for each change of a table."""

from __future__ import annotations

from thalweg._caller import choose
from thalweg._context import context_of
from thalweg.io._sinks import add_sink
from thalweg.io.http import _templates
from thalweg.io.http._messages import MESSAGE, MessageSink
from thalweg.io.http._retries import DEFAULT_POLICY, RETRY_CODES, RetryPolicy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any

    from thalweg._expression.expression import ColumnReference
    from thalweg._graph.lower import Lowering
    from thalweg._table.table import Table
    from thalweg.io.http._client import Client
    from thalweg.io.http._messages import OnChange

_REQUEST_TIMEOUT_MS = 300_000


class _AddressCheck:
    """A producer, so that it comes once the run's own servers are listening."""

    def __init__(self, client: Client, server: str) -> None:
        self._client, self._server = client, server

    def start(self) -> None:
        self._client.reach(self._server)

    def finish(self) -> None:
        pass


class RequestSink(MessageSink):
    """By default a request's body is its change as JSON."""

    def __init__(
        self,
        table: Table,
        url: str,
        n_retries: int,
        retry_policy: RetryPolicy = DEFAULT_POLICY,
        connect_timeout_ms: int | None = None,
        request_timeout_ms: int | None = None,
        allow_redirects: bool = True,
        retry_codes: Collection[int] | None = RETRY_CODES,
        *,
        method: str = "POST",
        headers: dict[str, str],
        body: str | None = None,
        sort_by: Iterable[ColumnReference] | None = None,
    ) -> None:
        from thalweg.io.http._client import Settings, server_of

        super().__init__(table, sort_by)
        self.wants_messages = body is None
        self._server = None if url.startswith("{") else server_of(url)
        timeouts = connect_timeout_ms, _REQUEST_TIMEOUT_MS if request_timeout_ms is None else request_timeout_ms
        self._settings = Settings(n_retries, retry_policy, *timeouts, allow_redirects, retry_codes)
        self._method = method
        names = [*table.column_names(), "time", "diff"]
        self._url = _templates.Template(url, names, _templates.for_url)
        self._headers = {key: _templates.Template(text, names, _templates.for_header) for key, text in headers.items()}
        content_type = next((text for key, text in headers.items() if key.lower() == "content-type"), None)
        self._body = None if body is None else _templates.Template(body, names, _templates.for_body(body, content_type))

    def connect(self, lowering: Lowering) -> OnChange:
        from thalweg.io.http._client import Client

        client = Client(self._settings, self.origin)
        context_of(lowering.plan).on_close(client.close)
        if self._server and "{" not in self._server:
            lowering.producers.append(_AddressCheck(client, self._server))
        return lambda key, row, time, is_addition: self.send(client, {"time": time, "diff": 2 * is_addition - 1} | row)

    def send(self, client: Client, change: dict[str, Any]) -> Any:
        try:
            url = self._url.fill(change)
            headers = {key: template.fill(change).strip().encode() for key, template in self._headers.items()}
            body = self._body.fill(change).encode() if self._body else change[MESSAGE]
        except (TypeError, ValueError) as error:
            raise ValueError(f"{error} (declared at {self.origin})") from None
        return client.send(self._method, url, headers, body)


def write(
    table: Table,
    url: str,
    *,
    method: str = "POST",
    format: str = "json",
    request_payload_template: str | None = None,
    n_retries: int = 0,
    retry_policy: RetryPolicy = DEFAULT_POLICY,
    connect_timeout_ms: int | None = None,
    request_timeout_ms: int | None = None,
    content_type: str | None = None,
    headers: dict[str, str] | None = None,
    allow_redirects: bool = True,
    retry_codes: Collection[int] | None = RETRY_CODES,
    name: str | None = None,
) -> None:
    """Have a run make a request for each change of a table, one at a time. One that fails for good ends the run.

    So does a server that cannot be reached at the start.

    In the URL, the headers and the template, `{table.name}` stands for a column, or for the change's `time` or `diff`.

    Args:
        format: With "json", the body is the line that `pw.io.jsonlines.write` would make. With "custom", it is
            `request_payload_template`, whose values are escaped to suit `content_type`.
        n_retries: How often to try again after a failed connection, or a status in `retry_codes`.
        retry_policy: The waits between those attempts.
        allow_redirects: Whether to follow a redirect.
        connect_timeout_ms: By default 30 seconds.
        request_timeout_ms: The longest silence from the server. By default 5 minutes.
        name: A name for the sink.
    """
    is_json = choose("format", format, {"json": True, "custom": False})
    content_type = content_type or ("application/json" if is_json else None)
    headers = ({"Content-Type": content_type} if content_type else {}) | (headers or {})
    body = None if is_json else request_payload_template or ""
    attempts = n_retries, retry_policy, connect_timeout_ms, request_timeout_ms, allow_redirects, retry_codes
    add_sink(RequestSink(table, url, *attempts, method=method, headers=headers, body=body), name)
