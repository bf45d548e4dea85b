"""The calls of JetStream's API that concern one stream."""

from __future__ import annotations

import json

from thalweg.io._links import Lost, Refused

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from thalweg.io.nats._connection import Connection

_ANSWER_S = 10  # A cluster drops the calls that come while it elects a leader.
_NO_SUCH_CONSUMER = 10014
_NO_SUCH_STREAM = 10059
_PASSING_ERRORS = (10004, 10008, 10009, 10118, 10119, 10167)  # A cluster that lacks a leader or a peer, or is busy.


def failure_of(error: dict[str, Any], doing: str) -> Exception:
    return (Lost if error.get("err_code") in _PASSING_ERRORS else Refused)(f"{doing}: {error.get('description')}")


class Stream:
    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name

    def _ask(self, call: str, body: dict[str, Any] | None = None) -> dict[str, Any] | None:
        """None if there is no such consumer."""
        payload = json.dumps(body).encode() if body else b""
        try:
            reply = self._connection.call(lambda client: client.request(f"$JS.API.{call}", payload, _ANSWER_S))
        except Lost as cause:
            raise Lost("JetStream is not enabled, or not ready") if "no responders" in str(cause) else cause from None
        answer: dict[str, Any] = json.loads(reply.data)
        if not (error := answer.get("error")):
            return answer
        if error.get("err_code") == _NO_SUCH_CONSUMER:
            return None
        if error.get("err_code") == _NO_SUCH_STREAM:
            raise Refused(f"there is no stream {self.name!r}")
        raise failure_of(error, f"the stream {self.name!r}")

    def info(self) -> dict[str, Any]:
        return self._ask(f"STREAM.INFO.{self.name}") or {}

    def require_subject(self, subject: str) -> None:
        self.info()
        if self.name not in ((self._ask("STREAM.NAMES", {"subject": subject}) or {}).get("streams") or ()):
            raise Refused(f"the stream {self.name!r} does not take the subject {subject!r}")

    def consumer_info(self, name: str) -> dict[str, Any] | None:
        return self._ask(f"CONSUMER.INFO.{self.name}.{name}")

    def add_consumer(self, name: str, config: dict[str, Any]) -> dict[str, Any]:
        body = {"stream_name": self.name, "config": config | {"durable_name": name}}
        return self._ask(f"CONSUMER.DURABLE.CREATE.{self.name}.{name}", body) or {}

    def delete_consumer(self, name: str) -> None:
        self._ask(f"CONSUMER.DELETE.{self.name}.{name}")
