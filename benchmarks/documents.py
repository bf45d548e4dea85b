"""Times a `DocumentStoreServer` over a watched folder, in a process of its own, against this one.

    python benchmarks/documents.py [--chunks 20000] [--indexes exact,usearch,bm25,hybrid] [python-with-pathway]

A file has 20 chunks of 80 words. The embedder hashes words into 384 dimensions, and a search asks for 10 chunks. The
figures are the server's CPU time to start and for each `/v1/retrieve`, its resident memory after the first search and
at its peak, and the time from saving a file with one changed chunk to a search that finds it, embedding included.
"""

import argparse
import http.client
import itertools
import json
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHUNKS_PER_FILE, WORDS_PER_CHUNK, DIMENSIONS, K = 20, 80, 384, 10
VOCABULARY = [f"w{number}" for number in range(20_000)]
FREQUENCIES = list(itertools.accumulate(1 / (rank + 10) for rank in range(len(VOCABULARY))))
EDITS = 7
# The clients, and the glob. A file's name ends with its number.
LOADS = {"alone": (1, None), "16 clients": (16, None), "glob 1%": (1, "*00.txt"), "glob 0.1%": (1, "*000.txt")}


def serve(index: str, folder: str, port: int) -> None:
    import numpy as np
    from pathway.xpacks.llm.document_store import DocumentStore
    from pathway.xpacks.llm.servers import DocumentStoreServer

    import pathway as pw

    @pw.udf
    def embed(text: str) -> np.ndarray:
        return (
            np.bincount([zlib.crc32(word) % DIMENSIONS for word in text.encode().split()], minlength=DIMENSIONS) * 1.0
        )

    @pw.udf
    def split(text: str) -> list[tuple[str, dict]]:
        return [(line, {}) for line in text.splitlines()]

    vectors = {"embedder": embed, "dimensions": DIMENSIONS}
    factories = {
        "exact": pw.indexing.BruteForceKnnFactory(**vectors),
        "usearch": pw.indexing.UsearchKnnFactory(**vectors),
        "bm25": pw.indexing.TantivyBM25Factory(),
    }
    factories["hybrid"] = pw.indexing.HybridIndexFactory([factories["usearch"], factories["bm25"]])
    files = pw.io.fs.read(folder, format="binary", with_metadata=True, autocommit_duration_ms=50)
    server = DocumentStoreServer("127.0.0.1", port, DocumentStore(files, factories[index], splitter=split))
    server.run(with_cache=False, default_logging=False)


def words(draw: random.Random, count: int) -> str:
    return " ".join(draw.choices(VOCABULARY, cum_weights=FREQUENCIES, k=count))


class Client:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def post(self, route: str, **fields: object):
        try:
            self._connection.request("POST", route, json.dumps(fields))
        except ConnectionRefusedError:
            self._connection.close()
            return None
        return json.load(self._connection.getresponse())


class Trial:
    def __init__(self, process_id: int, port: int, seconds: float) -> None:
        self._process_id, self._port, self._seconds = process_id, port, seconds

    def cpu_seconds(self) -> float:
        return time.clock_gettime((~self._process_id << 3) | 2)  # Linux's clock for another process.

    def megabytes(self, field: str) -> float:
        return int(Path(f"/proc/{self._process_id}/status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    def search(self, client_count: int, glob: str | None) -> tuple[float, float]:
        """The CPU time of a request, and the median wait."""

        def ask(seed: int) -> list[float]:
            client, draw, waits = Client(self._port), random.Random(seed), []
            while time.perf_counter() < end:
                query, start = words(draw, 8), time.perf_counter()
                hits = client.post("/v1/retrieve", query=query, k=K, filepath_globpattern=glob)
                waits.append(time.perf_counter() - start)
                assert all(hit["metadata"]["path"].endswith(glob[1:]) for hit in hits) if glob else len(hits) == K
            return waits

        cpu, end = self.cpu_seconds(), time.perf_counter() + self._seconds
        with ThreadPoolExecutor(client_count) as threads:
            waits = [wait for each in threads.map(ask, range(client_count)) for wait in each]
        return (self.cpu_seconds() - cpu) / len(waits), statistics.median(waits)

    def edit(self, file: Path) -> float:
        client, text = Client(self._port), words(random.Random(), WORDS_PER_CHUNK)
        file.write_text("\n".join([text, *file.read_text().splitlines()[1:]]))
        start = time.perf_counter()
        while text not in [hit["text"] for hit in client.post("/v1/retrieve", query=text, k=K)]:
            if time.perf_counter() > start + 10:
                return float("inf")  # An approximate index can miss it for good.
        return time.perf_counter() - start


def measure(python: str, index: str, files: list[Path], seconds: float) -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [python, __file__, "serve", index, files[0].parent, str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            trial, client = Trial(server.pid, port, seconds), Client(port)
            while (client.post("/v1/statistics") or {}).get("file_count") != len(files):
                assert server.poll() is None
                time.sleep(0.1)
            client.post("/v1/retrieve", query=VOCABULARY[0], k=K)
            start = f"start {trial.cpu_seconds():.1f} CPU s, RSS {trial.megabytes('VmRSS'):.0f} MB"
            costs = {name: trial.search(*load) for name, load in LOADS.items()}
            delay = statistics.median(trial.edit(file) for file in random.Random(0).choices(files, k=EDITS))
            queries = ", ".join(f"{name} {cpu * 1e3:.2f}" for name, (cpu, _) in costs.items())
            return (
                f"{start} (peak {trial.megabytes('VmHWM'):.0f}); CPU ms a query: {queries}; "
                f"median wait {costs['alone'][1] * 1e3:.1f} ms; edit found in {delay * 1e3:.0f} ms"
            )
        finally:
            server.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("peer", nargs="?", help="a Python that has Pathway")
    parser.add_argument("--chunks", type=int, default=20_000)
    parser.add_argument("--indexes", default="exact,usearch,bm25,hybrid")
    parser.add_argument("--seconds", type=float, default=2, help="for each kind of load")
    options, draw = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number:06}.txt") for number in range(options.chunks // CHUNKS_PER_FILE)]
        for file in files:
            file.write_text("\n".join(words(draw, WORDS_PER_CHUNK) for _ in range(CHUNKS_PER_FILE)))
        for index in options.indexes.split(","):
            for name, python in {"Thalweg": sys.executable, "Pathway": options.peer}.items():
                if python:
                    print(f"{index:7} {name}: {measure(python, index, files, options.seconds)}", flush=True)


if __name__ == "__main__":
    serve(sys.argv[2], sys.argv[3], int(sys.argv[4])) if sys.argv[1:2] == ["serve"] else main()
