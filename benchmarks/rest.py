"""Times the HTTP connectors on their default settings, each in a process of its own, against this one.

    python benchmarks/rest.py [python-with-pathway]

Requests to `rest_connector` are made one at a time. Rates are by the pipeline's wall time and by its CPU time.
"""

import http.client
import socket
import statistics
import subprocess
import sys
import threading
import time

REQUESTS = 5000
SECONDS = 10
ROWS = {"read": 1_000_000, "write": 5000}


def pipeline(action: str, port: int) -> None:
    import pathway as pw

    schema, url = pw.schema_from_types(n=int), f"http://127.0.0.1:{port}"
    counts = []
    if action == "rest":
        server = pw.io.http.PathwayWebserver("127.0.0.1", port)
        queries, respond = pw.io.http.rest_connector(webserver=server, schema=schema, delete_completed_queries=True)
        respond(queries.select(result=queries.n * queries.n))
    elif action == "read":
        total = pw.io.http.read(url, schema=schema).reduce(count=pw.reducers.count())
        pw.io.subscribe(total, lambda key, row, time, is_addition: counts.append(row["count"]))
    else:
        pw.io.http.write(pw.debug.table_from_rows(schema, [(n,) for n in range(ROWS[action])]), url)
    wall, cpu = time.perf_counter(), time.process_time()
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, default_logging=False)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    assert action != "read" or max(counts) == ROWS[action]
    print(f"{ROWS[action] / wall:9,.0f} rows a second, {ROWS[action] / cpu:9,.0f} a CPU second")


def time_requests(connection: http.client.HTTPConnection) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + SECONDS
    while len(times) < REQUESTS and (start := time.perf_counter()) < end:
        connection.request("POST", "/", b'{"n": %d}' % len(times))
        answer = connection.getresponse().read()
        assert int(answer) == len(times) ** 2
        times.append(time.perf_counter() - start)
    return sorted(times)


def round_trips(python: str) -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    connection = http.client.HTTPConnection("127.0.0.1", port)
    with subprocess.Popen([python, __file__, "rest", str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            while connection.sock is None and server.poll() is None:
                try:
                    connection.connect()
                except ConnectionRefusedError:
                    time.sleep(0.05)
            times = time_requests(connection)
        finally:
            server.kill()
    median, slow = statistics.median(times), times[len(times) * 99 // 100]
    return f"median {median * 1e3:.2f} ms, 99th percentile {slow * 1e3:.2f} ms, of {len(times)} requests"


def serve(listener: socket.socket, body: bytes, methods: list[bytes]) -> None:
    """Does as little as it can, one connection at a time, until the listener is shut down."""
    response = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
    while True:
        try:
            stream = listener.accept()[0]
        except OSError:
            return
        with stream, stream.makefile("rb") as requests:
            while first_line := requests.readline():
                headers = dict(line.lower().split(b":", 1) for line in iter(requests.readline, b"\r\n"))
                requests.read(int(headers.get(b"content-length", 0)))
                methods.append(first_line.split()[0])
                stream.sendall(response)


def rates(python: str, action: str) -> str:
    body, methods = b"".join(b'{"n": %d}\n' % n for n in range(ROWS[action])) if action == "read" else b"", []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener, body, methods), daemon=True).start()
        result = subprocess.check_output([python, __file__, action, str(listener.getsockname()[1])], text=True)
        listener.shutdown(socket.SHUT_RDWR)
    assert methods == ([b"GET"] if action == "read" else [b"POST"] * ROWS[action])
    return result.rstrip()


def main() -> None:
    for action in ("rest", "read", "write"):
        for name, python in zip(("Thalweg", "Pathway"), (sys.executable, *sys.argv[1:]), strict=False):
            print(
                f"{action:5} {name}: {round_trips(python) if action == 'rest' else rates(python, action)}", flush=True
            )


if __name__ == "__main__":
    pipeline(sys.argv[1], int(sys.argv[2])) if len(sys.argv) > 2 else main()
