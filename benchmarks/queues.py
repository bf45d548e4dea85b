"""Times reading and writing small JSON messages on NATS and MQTT, through servers that it starts on loopback.

    python benchmarks/queues.py [python-with-pathway]

Rates are by the pipeline's wall time and by its CPU time, which leaves out the server's.
"""

import functools
import os
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

# The module, the number of messages, and the options.
CASES = {
    "core NATS": ("nats", 500_000, {}),
    "JetStream": ("nats", 300_000, {"jetstream_stream_name": "s"}),
    "MQTT, QoS 1": ("mqtt", 50_000, {"qos": 1}),
    "MQTT, QoS 2": ("mqtt", 50_000, {"qos": 2}),
}
SECONDS = 20


def message(n: int) -> bytes:
    return b'{"word": "word%d", "n": %d}' % (n % 1000, n)


def clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def pipeline(action: str, case: str, uri: str, path: str) -> None:
    """A reader prints a line once it gets a probe, whose `n` is negative. Then either prints its rates."""
    import pathway as pw

    module, count, options = CASES[case]
    connectors, schema = getattr(pw.io, module), pw.schema_from_types(word=str, n=int)
    starts, arrived = [clocks()], [0]

    def finish() -> None:
        wall, cpu = (now - start for now, start in zip(clocks(), starts[-1], strict=True))
        print(f"{count / wall:9,.0f} a second, {count / cpu:9,.0f} a CPU second", flush=True)
        os._exit(0)

    def on_count(row: dict) -> None:
        if row["is_probe"] and len(starts) == 1:
            starts.append(clocks())
            print(flush=True)
        elif not row["is_probe"]:
            arrived[0] = row["count"]
            if row["count"] == count:
                finish()

    def give_up() -> None:
        print(
            f"did not finish in {SECONDS} s" + f", and got {arrived[0]:,} of {count:,}" * (action == "read"), flush=True
        )
        os._exit(0)

    if action == "write":
        connectors.write(pw.io.jsonlines.read(path, schema=schema, mode="static"), uri, "s.a", **options)
    else:
        rows = connectors.read(uri, "s.a", format="json", schema=schema, autocommit_duration_ms=50, **options)
        kinds = rows.select(is_probe=rows.n < 0)
        counts = kinds.groupby(kinds.is_probe).reduce(kinds.is_probe, count=pw.reducers.count())
        pw.io.subscribe(counts, lambda key, row, time, is_addition: on_count(row))
    threading.Timer(SECONDS, give_up).start()
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, default_logging=False)
    finish()


def nats_bytes(payloads: list[bytes]) -> tuple[bytes, bytes]:
    """What publishes them and then pings, and the answer to that. A client in Python would be the bottleneck."""
    commands = b"".join(b"PUB s.a %d\r\n%b\r\n" % (len(payload), payload) for payload in payloads)
    return b'CONNECT {"verbose":false}\r\n%bPING\r\n' % commands, b"PONG\r\n"


def mqtt_bytes(payloads: list[bytes], qos: int) -> tuple[bytes, bytes]:
    packets = [b"\x10\x0c\0\4MQTT\4\2\0\x3c\0\0"]
    for payload in payloads:
        packets.append(b"%c%c\0\3s.a\0\1%b" % (0x30 | qos << 1, 7 + len(payload), payload))
        packets += [b"\x62\2\0\1"] * (qos == 2)
    return b"".join(packets) + b"\xc0\0", b"\xd0\0"


def exchange(port: int, request: bytes, last_answer: bytes) -> None:
    with socket.create_connection(("127.0.0.1", port)) as stream:
        stream.sendall(request)
        answers = bytearray()
        while last_answer not in answers:
            answers += stream.recv(1 << 20)


def measure(python: str, action: str, case: str, folder: Path) -> str:
    from queue_servers import Mosquitto, Nats

    module, count, options = CASES[case]
    payloads, path = [message(n) for n in range(count)], folder / "rows.jsonl"
    path.write_bytes(b"\n".join(payloads) + b"\n")
    encode = nats_bytes if module == "nats" else functools.partial(mqtt_bytes, **options)
    probe, load = encode([message(-1)]), encode(payloads)
    with (Nats if module == "nats" else Mosquitto)(folder) as server:
        if is_stored := "jetstream_stream_name" in options:
            server.add_stream("s")
        uri = server.uri if module == "nats" else f"{server.uri}?client_id=benchmark"
        with subprocess.Popen([python, __file__, action, case, uri, path], stdout=subprocess.PIPE, bufsize=0) as child:
            try:
                if action == "read":
                    while not select.select([child.stdout], [], [], 0.1)[0]:
                        exchange(server.port, *probe)
                    child.stdout.readline()
                    exchange(server.port, *load)
                result = child.communicate(timeout=2 * SECONDS)[0].decode().rstrip()
            finally:
                child.kill()
        assert not is_stored or server.count("s") >= count
    return result


def main() -> None:
    sys.path.append(str(Path(__file__).parent.parent / "tests" / "python"))
    for case in CASES:
        for action in ("read", "write"):
            for name, python in zip(("Thalweg", "Pathway"), (sys.executable, *sys.argv[1:]), strict=False):
                with tempfile.TemporaryDirectory() as folder:
                    print(f"{case:12} {action:5} {name}: {measure(python, action, case, Path(folder))}", flush=True)


if __name__ == "__main__":
    pipeline(*sys.argv[1:]) if len(sys.argv) > 2 else main()
