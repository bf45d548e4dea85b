"""Times a static read of CSV from a local S3 server into a group-by: one large object, and thousands of small ones.

Run it with the Python of .venv. Each argument is another Python to time as well, such as one that has Pathway.
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))

from s3_server import ACCESS_KEY, BUCKET, REGION, SECRET_KEY, S3Server

CASES = {"large": (1, 5_000_000), "small": (5000, 100)}  # Objects, and rows in each.
REPEATS = 3

PROGRAM = """
import json, re, sys, time
import pathway as pw

path, settings = sys.argv[1], pw.io.s3.AwsS3Settings(**json.loads(sys.argv[2]))
schema = pw.schema_from_types(word=str, n=int, price=float)
table = pw.io.s3.read(path, "csv", aws_s3_settings=settings, schema=schema, mode="static")
sums = table.groupby(table.word).reduce(count=pw.reducers.count(), n=pw.reducers.sum(table.n))
counts = []
pw.io.subscribe(sums, lambda key, row, time, is_addition: counts.append(row["count"] * (1 if is_addition else -1)))
wall, cpu = time.perf_counter(), time.process_time()
pw.run(monitoring_level=pw.MonitoringLevel.NONE, default_logging=False)
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak_kb = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(json.dumps([cpu, wall, peak_kb / 1024, sum(counts)]))
"""


def csv_text(row_count: int, seed: int) -> str:
    draw = random.Random(seed).randrange
    return "word,n,price\n" + "".join(f"word{draw(1000)},{draw(10**6)},{draw(10**5) / 100}\n" for _ in range(row_count))


def measure(python: str, path: str, endpoint: str) -> list[float]:
    keys = {"bucket_name": BUCKET, "access_key": ACCESS_KEY, "secret_access_key": SECRET_KEY}
    settings = json.dumps(keys | {"region": REGION, "endpoint": endpoint, "with_path_style": True})
    figures: list[float] = json.loads(subprocess.check_output([python, "-c", PROGRAM, path, settings]))
    return figures


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, S3Server(Path(folder)) as server:
        for case, (object_count, row_count) in CASES.items():
            for index in range(object_count):
                server.put(f"{case}/{index}.csv", csv_text(row_count, index))
            for python in [sys.executable, *sys.argv[1:]]:
                cpu, wall, peak_mb, count = min(measure(python, f"{case}/", server.endpoint) for _ in range(REPEATS))
                assert count == object_count * row_count
                print(f"{case}: {cpu:.2f} CPU s, {wall:.2f} s, {peak_mb:.0f} MB with {python}", flush=True)


if __name__ == "__main__":
    main()
