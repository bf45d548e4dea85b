"""What a URI says, and checks of topics."""

from __future__ import annotations

import re
import weakref
from urllib.parse import parse_qsl

from thalweg._caller import choose
from thalweg.io._links import Address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._graph.lower import Lowering

_PORTS = {"mqtt": 1883, "tcp": 1883, "mqtts": 8883, "ssl": 8883}
_OPTIONS = ("client_id", "clean_session", "keep_alive_secs")
# They tune Pathway's client.
_IGNORED_OPTIONS = (
    "conn_timeout_secs",
    "inflight_num",
    "max_incoming_packet_size_bytes",
    "max_outgoing_packet_size_bytes",
    "max_request_batch_num",
    "pending_throttle_usecs",
    "request_channel_capacity_num",
)
_LONGEST_TEXT = 65535
# Brokers close the connection over these, and give no reason.
_NONCHARACTERS = "".join(chr(plane << 16 | last) for plane in range(17) for last in (0xFFFE, 0xFFFF))
_FORBIDDEN = re.compile(f"[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef{_NONCHARACTERS}]")

_claims: weakref.WeakKeyDictionary[Lowering, set[tuple[str, int, str]]] = weakref.WeakKeyDictionary()


class Broker(Address):
    def __init__(self, uri: str) -> None:
        super().__init__(uri, _PORTS)
        options = dict(parse_qsl(self.query))
        if unknown := options.keys() - {*_OPTIONS, *_IGNORED_OPTIONS}:
            raise ValueError(f"uri has no option {min(unknown)!r}. It takes {', '.join(_OPTIONS)}")
        self.uses_tls = self.scheme in ("mqtts", "ssl")
        self.client_id = options.get("client_id")
        self.keeps_session = choose(
            "clean_session", options.get("clean_session", "true"), {"true": False, "false": True}
        )
        if self.keeps_session and not self.client_id:
            raise ValueError("clean_session=false needs a client_id")
        seconds = options.get("keep_alive_secs", "30")
        if not seconds.isdecimal() or not 0 < int(seconds) <= _LONGEST_TEXT:
            raise ValueError(f"keep_alive_secs must be from 1 to {_LONGEST_TEXT}, not {seconds!r}")
        self.keep_alive_s = int(seconds)

    def claim_client_id(self, lowering: Lowering, origin: str) -> None:
        """Two connections with one id would take turns to throw each other out."""
        if self.client_id:
            claims, claim = _claims.setdefault(lowering, set()), (self.host, self.port, self.client_id)
            if claim in claims:
                raise ValueError(
                    f"two connectors have client_id={self.client_id}. Give each its own, or none (declared at {origin})"
                )
            claims.add(claim)


def check_qos(qos: int) -> None:
    if not isinstance(qos, int) or qos not in (0, 1, 2):
        raise ValueError(f"qos must be 0, 1 or 2, not {qos!r}")


def check_topic(topic: str, *, may_be_pattern: bool) -> None:
    if not isinstance(topic, str):
        raise TypeError(f"the topic must be a str, not {topic!r}")
    if len(topic.encode()) > _LONGEST_TEXT:
        raise ValueError(f"the topic that starts {topic[:40]!r} is over {_LONGEST_TEXT} bytes")
    if not topic or _FORBIDDEN.search(topic):
        raise ValueError(f"a topic cannot be empty or hold control characters, as {topic!r} does")
    if not may_be_pattern and ("+" in topic or "#" in topic):
        raise ValueError(f"cannot publish to {topic!r}, which has a wildcard")
    if "#" in topic[:-1] or any(len(level) > 1 and ("+" in level or "#" in level) for level in topic.split("/")):
        raise ValueError(f"a wildcard must be a whole level, and # the last, unlike in {topic!r}")
