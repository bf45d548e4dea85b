"""`read`: a table of the lines of one response."""

from __future__ import annotations

import zlib
from urllib.parse import urlsplit

from thalweg._caller import choose
from thalweg._schema import schema_from_types
from thalweg.io import _options, _sources
from thalweg.io.http._retries import DEFAULT_POLICY, RETRY_CODES, RetryPolicy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

    import pandas as pd

    from thalweg._table.table import Table


def read(
    url: str,
    *,
    schema: type | None = None,
    method: str = "GET",
    payload: Any = None,
    headers: dict[str, str] | None = None,
    response_mapper: Callable[[bytes], bytes | str] | None = None,
    format: str = "json",
    delimiter: str | bytes | None = None,
    n_retries: int = 0,
    retry_policy: RetryPolicy = DEFAULT_POLICY,
    connect_timeout_ms: int | None = None,
    request_timeout_ms: int | None = None,
    allow_redirects: bool = True,
    retry_codes: Collection[int] | None = RETRY_CODES,
    autocommit_duration_ms: int | None = 10000,
    debug_data: pd.DataFrame | None = None,
    name: str | None = None,
    max_backlog_size: int | None = None,
) -> Table:
    """A table with a row for each line of a response, as it arrives. It ends when the response does.

    Args:
        url: What to ask for.
        schema: The columns, for the format "json".
        method: The request's HTTP method.
        payload: The request's body: bytes, text, or a dict to send as a form.
        headers: Further headers for the request.
        response_mapper: Rewrites each line that is not empty. If it returns an empty one, that makes no row.
        format: "json" for an object per line, or "raw" for one str column named `data`.
        delimiter: What ends a line. By default it is LF, CRLF or CR.
        n_retries: How often to try again after a failed connection, or a status in `retry_codes`.
        retry_policy: The waits between those attempts.
        allow_redirects: Whether to follow a redirect.
        connect_timeout_ms: By default 30 seconds.
        request_timeout_ms: The longest silence from the server. By default there is no limit.
        autocommit_duration_ms: How long rows gather for a commit where a watermark follows. Elsewhere they do not wait.
            With None, the response is one commit.
        debug_data: A frame whose rows replace the response's under `pw.run(debug=True)`, and in `pw.debug`.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Reading waits while this many rows have yet to go through the pipeline.
    """
    from thalweg.io.http._client import Settings, server_of
    from thalweg.io.http._download import Download, DownloadSource

    is_json = choose("format", format, {"json": True, "raw": False})
    if not is_json and schema is not None:
        raise ValueError("schema does not apply to format 'raw'")
    settings = Settings(n_retries, retry_policy, connect_timeout_ms, request_timeout_ms, allow_redirects, retry_codes)
    separator = delimiter.encode() if isinstance(delimiter, str) else delimiter
    source = DownloadSource(
        Download((method, url, dict(headers or {}), payload), settings, separator, response_mapper, is_json),
        _sources.checked_schema(schema) if is_json else schema_from_types(data=str),
        _options.timer_ms(autocommit_duration_ms),
        _options.backlog_rows(max_backlog_size),
        format=format,
        name=_options.connector_name(name, {}),
        debug_data=debug_data,
        label=server_of(url),
    )
    # A path can hold a secret, and a query one that changes.
    source.guessed_name = f"{server_of(url)} {zlib.crc32(urlsplit(url).path.encode()):08x}"
    return source.table()
