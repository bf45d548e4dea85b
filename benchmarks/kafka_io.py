"""Times a word count from Kafka, and a copy to Kafka, on librdkafka's mock cluster.

    python benchmarks/kafka_io.py [python-with-pathway]

Each figure is the least of three runs of a whole process. The broker runs in this one, and is not counted.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tests" / "python"))

from kafka_cluster import Cluster

MESSAGES, WORDS, PARTITIONS = 2_000_000, 5000, 32

READ = """
import os, sys, pathway as pw
settings = {"bootstrap.servers": sys.argv[1], "group.id": os.urandom(8).hex(), "auto.offset.reset": "earliest"}
settings["fetch.queue.backoff.ms"] = "10"  # Otherwise Pathway mostly sleeps.
schema = pw.schema_from_types(word=str)
words = pw.io.kafka.read(settings, "words", format="json", schema=schema, mode=sys.argv[2], autocommit_duration_ms=100)
"""
COUNT = f"""{READ}
counts = words.groupby(words.word).reduce(words.word, n=pw.reducers.count())
pw.io.jsonlines.write(counts, sys.argv[3])
total = counts.reduce(n=pw.reducers.sum(counts.n))
pw.io.subscribe(total, lambda key, row, time, is_addition: row["n"] == {MESSAGES} and os._exit(0))
pw.run(monitoring_level=pw.MonitoringLevel.NONE)
sys.exit("some messages were not counted")
"""
COPY = f"""{READ}
pw.io.kafka.write(words, settings, "copies")
pw.run(monitoring_level=pw.MonitoringLevel.NONE)
"""


def measure(label: str, *command: str) -> None:
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, label
        runs.append((usage.ru_utime + usage.ru_stime, time.perf_counter() - start))
    cpu, wall = min(runs)
    print(f"{label:<36}{cpu:6.2f} CPU s {wall:6.2f} s {MESSAGES / cpu:12,.0f} messages a CPU second", flush=True)


def main() -> None:
    draw = random.Random(0)
    words = [json.dumps({"word": f"word{draw.getrandbits(24):x}"}).encode() for _ in range(WORDS)]
    with Cluster() as cluster, tempfile.TemporaryDirectory() as folder:
        cluster.topic(name="words", partitions=PARTITIONS)
        cluster.topic(name="copies", partitions=PARTITIONS)
        for partition in range(PARTITIONS):
            cluster.send("words", *draw.choices(words, k=MESSAGES // PARTITIONS), partition=partition)
        if shutil.which("kcat"):
            measure("kcat", "kcat", "-C", "-b", cluster.address, "-t", "words", "-q", "-c", str(MESSAGES))
        for engine, python in zip(["Thalweg", "Pathway"], [sys.executable, *sys.argv[1:]], strict=False):
            for mode in ("static", "streaming"):
                measure(f"{engine}: word count, {mode}", python, "-c", COUNT, cluster.address, mode, f"{folder}/counts")
            measure(f"{engine}: copy", python, "-c", COPY, cluster.address, "static")


if __name__ == "__main__":
    main()
