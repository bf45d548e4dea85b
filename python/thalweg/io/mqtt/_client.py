"""paho's client, made fit to lose nothing. All use of its internals is here.

Left alone, it tells the broker to forget a message of QoS 2 before handing it over, and takes a broker's refusal of one
for success. It also spends several system calls and objects on each packet.
"""

from __future__ import annotations

import io
import ssl
from collections.abc import Callable
from typing import Any

from thalweg._optional import import_extra

TYPE_CHECKING = False
if TYPE_CHECKING:
    import paho.mqtt.client as paho
    from paho.mqtt.enums import MQTTErrorCode
    from paho.mqtt.properties import VariableByteIntegers
else:
    paho = import_extra("paho.mqtt.client", "mqtt")
    MQTTErrorCode = paho.MQTTErrorCode
    VariableByteIntegers = import_extra("paho.mqtt.properties", "mqtt").VariableByteIntegers

__all__ = ["Client", "paho"]

_BLOCK_BYTES = 256 << 10
_FIRST_FAILURE = 0x80
_REPEATED = 0x08
_SUCCESS = MQTTErrorCode.MQTT_ERR_SUCCESS


class _TlsSocket(ssl.SSLSocket):
    def do_handshake(self, block: bool = False) -> None:
        try:
            super().do_handshake(block)
        except OSError:
            self.close()  # paho would leave it open.
            raise


class Client(paho.Client):
    """For one connection, and one thread at a time."""

    def __init__(self, client_id: str, speaks_5: bool, is_clean: bool) -> None:
        super().__init__(
            paho.CallbackAPIVersion.VERSION2,  # type: ignore[attr-defined]
            client_id,
            None if speaks_5 else is_clean,
            protocol=paho.MQTTv5 if speaks_5 else paho.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        self._speaks_5 = speaks_5
        self.on_socket_register_write = lambda *_: None  # Packets then wait for `loop_write`.
        # It gets the payload, the packet id, the QoS, and whether the broker may have sent the message before.
        self.on_delivery: Callable[[bytes, int, int, bool], object] = lambda *_: None
        self.on_release: Callable[[int], object] = lambda packet_id: None
        self.on_outcome: Callable[[int, int | None], object] = lambda packet_id, refusal: None
        self.unanswered_ping_count = 0
        self._block = io.BytesIO()
        self._block_size = 0

    def use_tls(self) -> None:
        context = ssl.create_default_context()
        context.sslsocket_class = _TlsSocket
        self.tls_set_context(context)

    def has_unread_bytes(self) -> bool:
        return self._block.tell() < self._block_size

    def acknowledge(self, receipts: list[tuple[int, int]]) -> None:
        """Each is a packet id and its QoS."""
        packets = [b"%c\2%c%c" % (paho.PUBACK if qos == 1 else paho.PUBREC, id >> 8, id & 255) for id, qos in receipts]
        self._packet_queue(paho.PUBACK, b"".join(packets), 0, 1)

    def send(self, topic: bytes, payload: bytes, qos: int, retains: bool) -> int:
        """Returns the packet id. It is never sent again, so paho need keep no copy."""
        packet_id = self._mid_generate()
        assert packet_id is not None  # Ids run out only for messages that paho keeps.
        self._send_publish(packet_id, topic, payload, qos, retains)
        return packet_id

    def ping(self) -> None:
        self._send_pingreq()

    def drop(self) -> None:
        self._sock_close()

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._block.read(bufsize):
            return data
        block = super()._sock_recv(_BLOCK_BYTES)
        self._block, self._block_size = io.BytesIO(block), len(block)
        return self._block.read(bufsize)

    def _packet_queue(self, command: int, packet: Any, mid: int, qos: int, info: Any = None) -> MQTTErrorCode:
        """Joins a packet to the one before it, unless that has begun to be sent."""
        last = self._out_packet[-1] if self._out_packet else None
        if command == paho.DISCONNECT:
            return super()._packet_queue(command, packet, mid, qos, info)
        if len(packet) >= _BLOCK_BYTES:
            packet = memoryview(packet)  # Or paho would copy all that is left each time it sends a part.
            return super()._packet_queue(paho.PUBACK, packet, 0, 1)
        if not last or last["pos"] or last["to_process"] >= _BLOCK_BYTES:
            return super()._packet_queue(paho.PUBACK, bytearray(packet), 0, 1)
        last["packet"] += packet
        last["to_process"] += len(packet)
        return _SUCCESS

    def _packet_id(self) -> int:
        packet = self._in_packet["packet"]
        return packet[0] << 8 | packet[1]

    def _handle_publish(self) -> MQTTErrorCode:
        flags, packet = self._in_packet["command"], self._in_packet["packet"]
        qos, packet_id = flags >> 1 & 3, 0
        at = 2 + (packet[0] << 8 | packet[1])  # After the topic.
        if qos:
            packet_id = packet[at] << 8 | packet[at + 1]
            at += 2
        if self._speaks_5:
            size, width = VariableByteIntegers.decode(packet[at : at + 4]) if packet[at] else (0, 1)  # type: ignore[no-untyped-call]
            at += width + size  # After the properties.
        self.on_delivery(bytes(packet[at:]), packet_id, qos, flags & _REPEATED != 0)
        return _SUCCESS

    def _handle_pubrel(self) -> MQTTErrorCode:
        self.on_release(self._packet_id())
        return self._send_pubcomp(self._packet_id())

    def _refusal(self) -> int | None:
        packet = self._in_packet["packet"]
        return packet[2] if len(packet) > 2 and packet[2] >= _FIRST_FAILURE else None

    def _handle_pubrec(self) -> MQTTErrorCode:
        return self._handle_pubackcomp("PUBREC") if self._refusal() else self._send_pubrel(self._packet_id())

    def _handle_pubackcomp(self, cmd: str) -> MQTTErrorCode:
        self.on_outcome(self._packet_id(), self._refusal())
        return _SUCCESS

    def _send_pingreq(self) -> MQTTErrorCode:
        self.unanswered_ping_count += 1
        return super()._send_pingreq()

    def _handle_pingresp(self) -> MQTTErrorCode:
        self.unanswered_ping_count -= 1
        return super()._handle_pingresp()
