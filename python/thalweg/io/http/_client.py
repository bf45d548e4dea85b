"""Makes requests, with retries. Its errors name only the server, since paths, queries and headers can hold secrets."""

from __future__ import annotations

import copy
import functools
import socket
import threading
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from thalweg import _engine
from thalweg._caller import check_positive
from thalweg._optional import import_extra
from thalweg.io.http._retries import RetryPolicy

TYPE_CHECKING = False
if TYPE_CHECKING:
    import requests
else:
    requests = import_extra("requests", "http")

_CONNECT_TIMEOUT_MS = 30_000
_LONGEST_ASKED_WAIT_S = 300
# A peer that has vanished is noticed within two minutes, however long a response may take.
_SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    (socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 30),
    (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10),
]


def server_of(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("the URL must start with http:// or https://, and then name a server")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def cause_of(failure: BaseException) -> str:
    """The innermost exception says what happened. The outer ones repeat the URL."""
    while inner := failure.__cause__ or failure.__context__:
        failure = inner
    return (isinstance(failure, OSError) and failure.strerror) or type(failure).__name__


@dataclass(frozen=True)
class Settings:
    n_retries: int
    retry_policy: RetryPolicy
    connect_timeout_ms: int | None
    request_timeout_ms: int | None
    allow_redirects: bool
    retry_codes: Collection[int] | None

    def __post_init__(self) -> None:
        check_positive(connect_timeout_ms=self.connect_timeout_ms, request_timeout_ms=self.request_timeout_ms)
        if self.n_retries < 0:
            raise ValueError(f"n_retries must be at least 0, not {self.n_retries}")


class _Adapter(requests.adapters.HTTPAdapter):
    def init_poolmanager(self, *args: Any, **kwargs: Any) -> None:
        super().init_poolmanager(*args, socket_options=_SOCKET_OPTIONS, **kwargs)


class _Session(requests.Session):
    """Reads the environment's proxies once for each server, since that takes as long as a request."""

    def __init__(self) -> None:
        super().__init__()
        self._settings_for = functools.lru_cache(
            lambda server, stream: requests.Session.merge_environment_settings(self, server, {}, stream, None, None)
        )

    def merge_environment_settings(self, url: Any, proxies: Any, stream: Any, verify: Any, cert: Any) -> Any:
        return self._settings_for("{}://{}".format(*urlsplit(url)), stream)


class Client:
    """For one run. `origin` is the line that declared its connector."""

    def __init__(self, settings: Settings, origin: str) -> None:
        self._settings = settings
        self._connect_s = (settings.connect_timeout_ms or _CONNECT_TIMEOUT_MS) / 1000
        self._origin = origin
        self._closed = threading.Event()
        self._session = _Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, _Adapter())

    def close(self) -> None:
        self._closed.set()
        self._session.close()

    def failure(self, url: str, problem: str) -> ConnectionError:
        return ConnectionError(f"the request to {server_of(url)} failed: {problem} (declared at {self._origin})")

    def new_waits(self) -> Iterator[float]:
        """The seconds before each retry that is allowed."""
        policy = copy.copy(self._settings.retry_policy)
        return (policy.wait_duration_before_retry() for _ in range(self._settings.n_retries))

    def wait_to_retry(self, url: str, problem: str, waits: Iterator[float], least_s: float = 0) -> None:
        wait_s = next(waits, None)
        if wait_s is None and not self._closed.is_set():
            retries = self._settings.n_retries
            raise self.failure(url, f"{problem}, after {retries} retries" if retries else f"{problem}; n_retries is 0")
        if self._closed.wait(max(wait_s or 0, least_s)):
            raise _engine.RunEnded

    def reach(self, url: str) -> None:
        """Only opens a connection to the server, unless a proxy stands before it."""
        if requests.utils.select_proxy(url, requests.utils.get_environ_proxies(url)):
            return
        parts, waits = urlsplit(url), self.new_waits()
        address = parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
        while True:
            try:
                socket.create_connection(address, self._connect_s).close()
                return
            except OSError as error:
                problem = cause_of(error)
            self.wait_to_retry(url, problem, waits)

    def send(
        self, method: str, url: str, headers: Mapping[str, str | bytes], body: Any, *, streams: bool = False
    ) -> requests.Response:
        """A response whose status is a success."""
        settings, waits = self._settings, self.new_waits()
        read_s = settings.request_timeout_ms and settings.request_timeout_ms / 1000
        options: dict[str, Any] = {"allow_redirects": settings.allow_redirects, "timeout": (self._connect_s, read_s)}
        while True:
            try:
                response = self._session.request(method, url, headers=headers, data=body, stream=streams, **options)
            except requests.RequestException as error:
                if isinstance(error, ValueError | requests.TooManyRedirects):
                    raise self.failure(url, type(error).__name__) from None
                problem, asked_s = cause_of(error), 0
            else:
                if response.status_code < HTTPStatus.MULTIPLE_CHOICES:
                    return self._unless_diverted(response, url)
                response.close()
                problem, asked_s = f"status {response.status_code}", _asked_wait_s(response)
                if response.status_code not in (settings.retry_codes or ()):
                    raise self.failure(url, problem)
            self.wait_to_retry(url, problem, waits, asked_s)

    def _unless_diverted(self, response: requests.Response, url: str) -> requests.Response:
        """After a 301 the request goes on without its body, and would seem to have been delivered."""
        if any(step.status_code == HTTPStatus.MOVED_PERMANENTLY and step.request.body for step in response.history):
            response.close()
            raise self.failure(url, f"status 301, which drops the body. Give the new URL, on {server_of(response.url)}")
        return response


def _asked_wait_s(response: requests.Response) -> int:
    asked = response.headers.get("Retry-After", "")
    return min(int(asked), _LONGEST_ASKED_WAIT_S) if asked.isdecimal() else 0
