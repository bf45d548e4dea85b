"""NATS and Mosquitto on loopback, each with a client of the test's own, and a relay that can fail."""

import asyncio
import contextlib
import getpass
import json
import os
import shutil
import socket
import socketserver
import threading

import nats
import paho.mqtt.client as paho

from servers import Server, free_port, wait_until


def _program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")


def as_json(numbers):
    return [b'{"n": %d}' % n for n in numbers]


class Nats(Server):
    """`config` has further lines for its file."""

    def __init__(self, folder, config=""):
        port, path = free_port(), folder / "nats.conf"
        path.write_text(f'listen: "127.0.0.1:{port}"\njetstream {{ store_dir: "{folder}" }}\n{config}')
        super().__init__([_program("nats-server"), "-c", path], port)
        self.uri = f"nats://127.0.0.1:{port}"

    def use(self, action):
        async def connected():
            async with await nats.connect(self.uri) as client:
                return await action(client)

        return asyncio.run(connected())

    def ask(self, call, **body):
        payload = json.dumps(body).encode() if body else b""
        answer = json.loads(self.use(lambda client: client.request(f"$JS.API.{call}", payload, 60)).data)
        assert "error" not in answer, answer
        return answer

    def add_stream(self, name, **config):
        """Its subjects start with its name. Gives the option that names it."""
        self.ask(f"STREAM.CREATE.{name}", name=name, subjects=[f"{name}.>"], **config)
        return {"jetstream_stream_name": name}

    def add_consumer(self, stream, name, **config):
        config = {"durable_name": name, "ack_policy": "explicit"} | config
        self.ask(f"CONSUMER.DURABLE.CREATE.{stream}.{name}", stream_name=stream, config=config)
        return {"durable_consumer_name": name}

    def consumers(self, stream):
        return self.ask(f"CONSUMER.LIST.{stream}")["consumers"]

    def count(self, stream):
        return self.ask(f"STREAM.INFO.{stream}")["state"]["messages"]

    def stored(self, stream):
        async def fetch(client):
            subscription = await client.jetstream().subscribe(f"{stream}.>", ordered_consumer=True)
            return [await subscription.next_msg(60) for _ in range(count)]

        count = self.count(stream)
        return self.use(fetch)

    def publish(self, subject, payloads):
        async def publish(client):
            for payload in payloads:
                await client.publish(subject, payload)
            await client.flush(60)
            await client.flush(60)

        self.use(publish)


class Mosquitto(Server):
    """It keeps its sessions if it is stopped gently."""

    def __init__(self, folder, config="allow_anonymous true"):
        port, path = free_port(), folder / "mosquitto.conf"
        storage = f"user {getpass.getuser()}\npersistence true\npersistence_location {folder}/\nmax_queued_messages 0"
        path.write_text(f"{storage}\nset_tcp_nodelay true\nlistener {port} 127.0.0.1\n{config}\n")
        super().__init__([_program("mosquitto"), "-c", path], port)
        self.uri = f"mqtt://127.0.0.1:{port}"

    @contextlib.contextmanager
    def client(self, client_id=""):
        client, answers = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, not client_id), []
        client.on_connect = lambda _, __, flags, *___: answers.append(flags)
        client.connect("127.0.0.1", self.port)
        try:
            while not answers:
                assert client.loop() == 0
            yield client, answers[0].session_present
        finally:
            client.disconnect()

    def has_session(self, client_id):
        with self.client(client_id) as (_, is_present):
            return is_present

    def publish(self, topic, payloads, qos=2, retain=False):
        with self.client() as (client, _):
            last = [client.publish(topic, payload, qos, retain) for payload in payloads][-1]
            while not last.is_published():
                assert client.loop() == 0


class Relay(socketserver.ThreadingTCPServer):
    """Passes bytes to a server and back."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), None)
        self.uri = server.uri.replace(str(server.port), str(self.server_address[1]))
        self.swallowed = bytearray()
        self._port = server.port
        self._sockets, self._muted = [], set()

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            self._sockets.append((client, server))
            answers = threading.Thread(target=self._copy, args=(server, client))
            answers.start()
            self._copy(client, server)
            answers.join()

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self.swallowed.extend(data) if source in self._muted else target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def mute_clients(self):
        """What is sent on the present connections then gets nowhere."""
        self._muted.update(client for client, _ in self._sockets)

    def mute_server(self):
        self._muted.update(server for _, server in self._sockets)

    def cut(self, once_it_has_swallowed=b""):
        wait_until(lambda: once_it_has_swallowed in self.swallowed)
        for end in [end for pair in self._sockets for end in pair]:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        self._thread = threading.Thread(target=self.serve_forever, args=(0.005,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self._thread.join()
        self.cut()
        self.server_close()
