"""Measures live indexes: CPU time for a query, and peak memory. Each index runs in a process of its own.

    python benchmarks/search.py [python-with-pathway] [--chunks 20000 200000] [--indexes exact usearch bm25]

A chunk has 80 words, and 20 chunks share a file's metadata. The embedder looks a vector of 384 dimensions up by the
text's number, near one of 1,000 centres. Queries ask for 10 texts, one query at a time.
The filter is a glob that keeps 1% of the files: either the same each time, or one that has not been seen.
"""

import argparse
import json
import os
import queue
import resource
import subprocess
import sys
import threading
import time

import numpy as np

DIMENSIONS = 384
CENTRES = np.random.default_rng(0).standard_normal((1000, DIMENSIONS), dtype=np.float32)
WORDS = 50_000
CHUNKS_IN_A_FILE = 20
FOLDERS = 100
MATCHES = 10
FIRST_QUERY = 10**9
FILTERS = {
    "no filter": lambda turn: None,
    "same filter": lambda turn: "globmatch('docs/0/*', path)",
    "new filter": lambda turn: f"globmatch('docs/{1 + turn}/*', path)",
}


def vector_of(number: int) -> np.ndarray:
    random = np.random.default_rng(number)
    return CENTRES[random.integers(len(CENTRES))] + random.standard_normal(DIMENSIONS, dtype=np.float32)


def text_of(number: int, length: int) -> str:
    """Words are as common as Zipf's law has it."""
    ranks = (WORDS ** np.random.default_rng(number).random(length)).astype(int)
    return " ".join([str(number), *(f"w{rank}" for rank in ranks.tolist())])


def number_of(text: str) -> int:
    return int(text.partition(" ")[0])


def folder_of(chunk: int) -> int:
    return chunk // CHUNKS_IN_A_FILE % FOLDERS


def pipeline(kind: str, chunk_count: int, seconds: float) -> None:
    import pathway as pw

    is_loaded, answers = threading.Event(), queue.SimpleQueue()

    class Chunks(pw.io.python.ConnectorSubject):
        def run(self):
            for chunk in range(chunk_count):
                path = f"docs/{folder_of(chunk)}/{chunk // CHUNKS_IN_A_FILE}.txt"
                self.next(text=text_of(chunk, 79), metadata=pw.Json({"path": path}))
            self.commit()
            threading.Event().wait()

    class Queries(pw.io.python.ConnectorSubject):
        count = 0

        def ask(self, condition):
            self.count += 1
            self.next(text=text_of(FIRST_QUERY + self.count, 4), condition=condition)
            self.commit()
            return FIRST_QUERY + self.count, [number_of(text) for text in answers.get()]

        def run(self):
            is_loaded.wait()
            self.ask(None)
            report = {"build": time.process_time(), "times": {}, "answers": {}}
            for name, condition in FILTERS.items():
                found, start, end = [], time.process_time(), time.monotonic() + seconds
                while len(found) < (FOLDERS - 1 if name == "new filter" else 2000) and time.monotonic() < end:
                    found.append(self.ask(condition(len(found))))
                report["times"][name] = (time.process_time() - start) / len(found)
                report["answers"][name] = found
            print(json.dumps(report | {"memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss}), flush=True)
            os._exit(0)

    @pw.udf
    def embedder(text: str) -> np.ndarray:
        return vector_of(number_of(text)).astype(float)

    def on_count(key, row, time, is_addition):
        if row["count"] == chunk_count:
            is_loaded.set()

    def on_answer(key, row, time, is_addition):
        if is_addition:
            answers.put(row["text"])

    factory = {
        "exact": pw.indexing.BruteForceKnnFactory(dimensions=DIMENSIONS, embedder=embedder),
        "usearch": pw.indexing.UsearchKnnFactory(dimensions=DIMENSIONS, embedder=embedder),
        "bm25": pw.indexing.TantivyBM25Factory(),
        "lsh": pw.indexing.LshKnnFactory(dimensions=DIMENSIONS, embedder=embedder, distance_type="cosine"),
    }[kind]
    schema = pw.schema_from_types(text=str, metadata=pw.Json)
    chunks = pw.io.python.read(Chunks(), schema=schema, autocommit_duration_ms=50)
    queries = pw.io.python.read(
        Queries(), schema=pw.schema_from_types(text=str, condition=str | None), autocommit_duration_ms=50
    )
    index = factory.build_index(chunks.text, chunks, chunks.metadata)
    found = index.query_as_of_now(queries.text, number_of_matches=MATCHES, metadata_filter=queries.condition)
    pw.io.subscribe(found.select(pw.right.text), on_answer)
    pw.io.subscribe(chunks.reduce(count=pw.reducers.count()), on_count)
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, default_logging=False)


def recall(answers: list[tuple[int, list[int]]], chunk_count: int) -> float:
    queries = np.array([vector_of(query) for query, _ in answers])
    scores = np.array([queries @ vector / np.linalg.norm(vector) for vector in map(vector_of, range(chunk_count))])
    best = np.argpartition(-scores, MATCHES, axis=0)[:MATCHES].T
    return np.mean([len({*found} & {*right}) for (_, found), right in zip(answers, best, strict=True)]) / MATCHES


def measure(python: str, kind: str, chunk_count: int, seconds: float) -> str:
    command = [python, __file__, "--child", "--indexes", kind, "--chunks", str(chunk_count), "--seconds", str(seconds)]
    report = json.loads(subprocess.check_output(command))
    filtered = [chunk for _, found in report["answers"]["same filter"] for chunk in found]
    assert filtered and all(folder_of(chunk) == 0 for chunk in filtered)
    times = ", ".join(f"{name} {time * 1e3:7.3f}" for name, time in report["times"].items())
    quality = "" if kind == "bm25" else f"; recall {recall(report['answers']['no filter'][:100], chunk_count):.3f}"
    return f"build {report['build']:5.1f} CPU s; {report['memory'] >> 10:5} MiB; CPU ms a query: {times}{quality}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pathway", nargs="?", help="a Python that has Pathway")
    parser.add_argument("--chunks", type=int, nargs="+", default=[20_000, 200_000])
    parser.add_argument("--indexes", nargs="+", default=["exact", "usearch", "bm25"], help="there is also lsh")
    parser.add_argument("--seconds", type=float, default=5, help="for each kind of query, at most")
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        pipeline(*options.indexes, *options.chunks, options.seconds)
    pythons = {"Thalweg": sys.executable} | ({"Pathway": options.pathway} if options.pathway else {})
    for chunk_count in options.chunks:
        for kind in options.indexes:
            for name, python in pythons.items():
                print(
                    f"{chunk_count:7,} {kind:7} {name}: {measure(python, kind, chunk_count, options.seconds)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
