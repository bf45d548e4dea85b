"""A connection that blocks, and does its work on the calling thread. It speaks MQTT 5, or else 3.1.1."""

from __future__ import annotations

import contextlib
import secrets
import select
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any

from thalweg import _engine
from thalweg.io import _links
from thalweg.io._links import Lost, Refused, cause_of
from thalweg.io.mqtt._client import Client, paho
from thalweg.io.mqtt._names import Broker

FOR_EVER_S = 2**32 - 1
_RECEIVE_MAXIMUM = 60_000  # Nearly all packet ids, since an acknowledgement waits for its commit.
_UNSUPPORTED_VERSION = 0x84
# An unnamed error, a broker that is busy, going, silent or elsewhere, and limits of rate and time.
_PASSING_REASONS = {0x00, 0x80, 0x83, 0x88, 0x89, 0x8B, 0x8D, 0x93, 0x96, 0x97, 0x98, 0x9C, 0x9D, 0x9F, 0xA0}


def failure_of(code: int, doing: str) -> Exception:
    names = paho.ReasonCode(paho.PacketTypes.PUBACK).names.get(code, [f"reason {code}"])  # type: ignore[attr-defined]
    return (Lost if code in _PASSING_REASONS else Refused)(f"{doing}: {next(iter(names)).lower()}")


class Connection:
    """`attach` sets the callbacks of each new client."""

    def __init__(self, broker: Broker, attach: Callable[[Client], None]) -> None:
        self._broker = broker
        self._attach = attach
        self._client: Client | None = None
        self._speaks_5 = True
        self._has_connected = self._is_interrupted = self._is_winding_down = False
        self._failure: Exception | None = None
        self._alarm, self._bell = socket.socketpair()
        self.limits: Any = None  # The properties of the broker's CONNACK.

    @property
    def client(self) -> Client:
        if not self._client:
            raise Lost("there is no connection")
        return self._client

    def open(self, client_id: str, *, expiry_s: int) -> bool:
        """Returns whether the broker still has the session.

        An `expiry_s` of 0 ends any earlier session, and this one with the connection. Under 3.1.1 no other expires.
        """
        answer = self._shake_hands(client_id, expiry_s)
        if answer is None or answer[1].value == _UNSUPPORTED_VERSION:
            if self._speaks_5 and not self._has_connected:
                self._speaks_5 = False
                return self.open(client_id, expiry_s=expiry_s)
            raise Lost("the server closed the connection. Is it an MQTT broker, and does it expect TLS?")
        flags, reason, self.limits = answer
        if reason.is_failure:
            raise failure_of(reason.value, "the broker refused the connection")
        self._has_connected = True
        return bool(flags.session_present)

    def _shake_hands(self, client_id: str, expiry_s: int) -> tuple[Any, ...] | None:
        """None if the broker hangs up, as some do on a version that they do not know."""
        self.disconnect()
        broker, answers = self._broker, []
        self._client = client = Client(client_id, self._speaks_5, not expiry_s)
        self._failure = None
        client.on_connect = lambda _, __, *answer: answers.append(answer)
        client.on_disconnect = self._note_closing
        self._attach(client)
        if broker.user is not None:
            client.username_pw_set(broker.user, broker.password)
        if broker.uses_tls:
            client.use_tls()
        if self._is_winding_down:
            client.connect_timeout = _links.FAREWELL_S
        options: dict[str, Any] = {}
        if self._speaks_5:
            properties = paho.Properties(paho.PacketTypes.CONNECT)  # type: ignore[attr-defined, no-untyped-call]
            properties.SessionExpiryInterval = expiry_s
            properties.ReceiveMaximum = _RECEIVE_MAXIMUM
            options = {"clean_start": not expiry_s, "properties": properties}
        try:
            client.connect(broker.host, broker.port, broker.keep_alive_s, **options)
        except OSError as error:
            raise (Refused if isinstance(error, ssl.SSLCertVerificationError) else Lost)(cause_of(error)) from None
        client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
        self.wait_until(lambda: answers or self._failure, packet_limit=1)
        return answers[0] if answers else None

    def _note_closing(self, _: object, __: Any, flags: Any, reason: Any, ___: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._failure = failure_of(reason.value, "the broker closed the connection")
        self._failure = self._failure or Lost("the connection was lost")

    def wait_until(self, condition: Callable[[], object], packet_limit: int = 4096) -> None:
        deadline = time.monotonic() + (_links.FAREWELL_S if self._is_winding_down else _links.SILENCE_S)
        while not condition():
            if (left_s := deadline - time.monotonic()) <= 0:
                raise Lost("the broker did not answer")
            self.exchange(left_s, packet_limit)

    def exchange(self, wait_s: float, packet_limit: int = 4096) -> None:
        """Sends and handles what it can. A failure is raised by the next call, so what came before it can be used."""
        if self._is_interrupted:
            raise _engine.RunEnded
        if self._failure:
            raise self._failure
        client = self.client
        is_sending = client.want_write()
        client.loop_write()
        may_wait = client.want_write() or not is_sending
        if client.has_unread_bytes() or self._poll(wait_s if may_wait else 0):
            for _ in range(packet_limit):
                if client.loop_read() or not client.has_unread_bytes():
                    break
        client.loop_misc()

    def _poll(self, wait_s: float) -> bool:
        if (stream := self.client.socket()) is None:
            return False
        poller = select.poll()
        poller.register(stream, select.POLLIN | (select.POLLOUT if self.client.want_write() else 0))
        if not self._is_winding_down:
            poller.register(self._alarm, select.POLLIN)
        return bool(poller.poll(1000 * min(wait_s, self.client.keepalive / 4)))

    def disconnect(self) -> None:
        """Sends what is queued, if that can be done soon."""
        if client := self._client:
            client.on_delivery = lambda *_: None
            if self._is_winding_down:
                with contextlib.suppress(Lost, Refused):
                    self.wait_until(lambda: not client.want_write())
            client.disconnect()
            client.loop_write()
            client.drop()

    def interrupt(self) -> None:
        self._is_interrupted = True
        self._bell.send(b"!")

    def wind_down(self) -> None:
        self._is_interrupted, self._is_winding_down = False, True

    def close(self) -> None:
        self.disconnect()
        self._alarm.close()
        self._bell.close()


def new_client_id() -> str:
    """Every broker takes 23 letters and digits."""
    return f"thalweg{secrets.token_hex(8)}"
