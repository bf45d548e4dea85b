"""A connection that blocks, over nats-py's, which runs on an event loop of its own. It never reconnects by itself."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from thalweg import _engine
from thalweg._event_loop import EventLoop
from thalweg._optional import import_extra
from thalweg.io import _links
from thalweg.io._links import Address, Link, Lost, Refused, cause_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.errors import Error
else:
    Client, Error = import_extra("nats", "nats").NATS, import_extra("nats.errors", "nats").Error

_T = TypeVar("_T")
Delivery = tuple[bytes, bytes, bytes, bytes | None]  # The subject, the reply subject, the payload and the headers.

MAX_WAITING_BYTES = 1 << 30
_DELIVERY_BYTES = 256  # What Python adds to a payload.
_CONNECT_S = 5
_REFUSALS = ("authorization", "permissions", "maximum payload", "maximum control", "invalid subject", "certificate")


class _Client(Client):
    """All use of nats-py's internals. Messages skip its queues, which are slow, and drop them when full."""

    def __init__(self, on_news: threading.Event) -> None:
        super().__init__()
        self.inbox: deque[Delivery] = deque()
        self.received_bytes = self.taken_bytes = 0
        self.failure: Exception | None = None
        self.has_failed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._on_news = on_news
        self._tapped_id = 0

    def fail(self, failure: Exception) -> None:
        if not self.failure:
            self.failure = failure
            self.has_failed.set_result(None)
            self._on_news.set()

    async def note_error(self, error: Exception) -> None:
        cause = cause_of(error).removeprefix("nats: ").strip("'")
        self.fail((Refused if any(words in cause.lower() for words in _REFUSALS) else Lost)(cause))

    async def note_closing(self) -> None:
        await self.note_error(self.last_error or EOFError("the server closed the connection"))

    async def tap(self, subject: str) -> None:
        self._tapped_id = self._sid + 1
        await self.subscribe(subject)
        await self.flush()  # Its PING can overtake the subscription, so it takes two.
        await self.flush()

    async def _process_msg(self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes) -> None:
        if sid != self._tapped_id:
            await super()._process_msg(sid, subject, reply, data, headers)
        elif not self.failure:
            self.inbox.append((subject, reply, data, headers))
            self.received_bytes += len(data) + _DELIVERY_BYTES
            if self.received_bytes - self.taken_bytes > MAX_WAITING_BYTES:
                self.fail(Refused(f"the pipeline is {MAX_WAITING_BYTES >> 20} MiB behind, and only JetStream can wait"))
            if not self._on_news.is_set():
                self._on_news.set()

    async def write(self, commands: bytes, confirms: bool) -> None:
        assert self._transport
        self._transport.write(commands)
        await self._transport.drain()  # type: ignore[no-untyped-call]
        if confirms:
            await self.flush(2 * int(_links.SILENCE_S) + 1)

    async def drop(self) -> None:
        """Closing by itself would wait for a dead server to take what is buffered."""
        self.fail(Lost("the connection was closed"))
        if writer := getattr(self._transport, "_io_writer", None):
            writer.transport.abort()
            with contextlib.suppress(OSError, RuntimeError):
                await self.close()


class Connection(Link):
    def __init__(self, addresses: list[Address]) -> None:
        self._addresses = deque(addresses)
        self._loop = EventLoop(None)
        self._client: _Client | None = None
        self._has_news = threading.Event()
        self._is_interrupted = self._is_winding_down = False
        self._interruption: asyncio.Future[None] | None = None

    @property
    def client(self) -> _Client:
        if not self._client:
            raise Lost("there is no connection")
        return self._client

    def open(self) -> None:
        """Tries each server in turn."""
        for left in reversed(range(len(self._addresses))):
            self._loop.wait_for(self._renew_client)
            try:
                self.call(lambda client: self._connect(client, self._addresses[0]))
                return
            except Lost:
                self._addresses.rotate(-1)
                if not left:
                    raise

    async def _renew_client(self) -> None:
        if self._client:
            await self._client.drop()
        self._client = _Client(self._has_news)

    async def _connect(self, client: _Client, address: Address) -> None:
        is_token = address.password is None
        options: dict[str, Any] = {"token": address.user} if is_token else {"user": address.user}
        if address.scheme == "tls":
            import ssl

            options["tls"] = ssl.create_default_context()
        await client.connect(
            repr(address),
            error_cb=client.note_error,
            closed_cb=client.note_closing,
            name="thalweg",
            allow_reconnect=False,
            connect_timeout=_CONNECT_S,
            ping_interval=_links.SILENCE_S / 3,  # type: ignore[arg-type]
            max_outstanding_pings=2,
            password=address.password,
            **options,
        )

    def call(self, action: Callable[[_Client], Awaitable[_T]]) -> _T:
        client = self.client
        return self._loop.wait_for(lambda: self._unless_failed(action, client))

    async def _unless_failed(self, action: Callable[[_Client], Awaitable[_T]], client: _Client) -> _T:
        self._raise_any_failure()
        self._interruption = asyncio.get_running_loop().create_future()
        task = asyncio.ensure_future(action(client))
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        seconds = _links.FAREWELL_S if self._is_winding_down else _links.SILENCE_S
        ends: list[asyncio.Future[Any]] = [task, client.has_failed, self._interruption]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            task.cancel()
            if not self._is_interrupted:
                client.fail(Lost("the server did not answer"))
        elif isinstance(error := task.exception(), OSError | Error | asyncio.TimeoutError):
            await client.note_error(error)
        self._raise_any_failure()
        return task.result()

    def _raise_any_failure(self) -> None:
        if self._is_interrupted:
            raise _engine.RunEnded
        if failure := self.client.failure:
            raise type(failure)(*failure.args)

    def subscribe(self, subject: str) -> None:
        """Once for each connection. `take` gives the messages."""
        self.call(lambda client: client.tap(subject))

    def write(self, commands: bytes, *, confirms: bool = False) -> None:
        """If it `confirms`, it returns once the server has dealt with them."""
        self.call(lambda client: client.write(commands, confirms))

    def take(self, limit: int, wait_s: float | None) -> list[Delivery]:
        """Gives nothing only if the time is up. What came before a failure is given first."""
        client = self.client
        self._has_news.clear()
        while not (client.inbox or client.failure or self._is_interrupted) and self._has_news.wait(wait_s):
            self._has_news.clear()
        taken = [client.inbox.popleft() for _ in range(min(limit, len(client.inbox)))]
        client.taken_bytes += sum([len(delivery[2]) for delivery in taken]) + _DELIVERY_BYTES * len(taken)
        if not taken and (self._is_interrupted or (client.failure and not client.inbox)):
            self._raise_any_failure()
        return taken

    def interrupt(self) -> None:
        self._is_interrupted = True
        self._has_news.set()
        self._loop.call_soon(lambda: self._interruption and self._interruption.cancel())

    def wind_down(self) -> None:
        self._is_interrupted, self._is_winding_down = False, True

    def close(self) -> None:
        if self._client:
            self._loop.wait_for(self._client.drop)
        self._loop.close()


def status_of(headers: bytes | None) -> str:
    """That of a message from the server itself, such as "408 Request Timeout". Others have none."""
    return (headers or b"").partition(b"\r\n")[0].removeprefix(b"NATS/1.0").strip().decode(errors="replace")
