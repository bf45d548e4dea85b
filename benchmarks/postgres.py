"""A million CSV rows into PostgreSQL, and out again, beside psql and, if its interpreter is given, Pathway.

    python benchmarks/postgres.py [/path/to/python-with-pathway]

It starts a server of its own. Each figure is the best of three, taken in turns: the seconds that `pw.run` or psql
takes, and the processor time that this costs the client.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/python"))

from postgres_server import Database, PostgresServer, program

ROW_COUNT = 1_000_000
PROGRAM = """
import json, os, sys, time
import pathway as pw

case, path, settings = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])

class Row(pw.Schema):
    k: int = pw.column_definition(primary_key=case.endswith("capture"))
    word: str
    x: float

def finish():
    print(time.perf_counter() - start, time.process_time() - start_cpu, flush=True)
    os._exit(0)

if case.startswith("read"):
    options = {"mode": "static"} if case == "read" else {"publication_name": "p"}
    table = pw.io.postgres.read(settings, "t", Row, **options)
    counts = table.groupby().reduce(count=pw.reducers.count(), k=pw.reducers.sum(table.k))
    pw.io.subscribe(counts, lambda key, row, time, is_addition: row["count"] == int(sys.argv[4]) and finish())
else:
    table = pw.io.csv.read(path, schema=Row, mode="static")
    options = {} if case == "change log" else {"output_table_type": "snapshot", "primary_key": [table.k]}
    pw.io.postgres.write(table, settings, "t", **options)
start, start_cpu = time.perf_counter(), time.process_time()
pw.run(monitoring_level=pw.MonitoringLevel.NONE)
finish()
"""
KEYED = "CREATE TABLE t (k int8 PRIMARY KEY, word text, x float8)"
FILLED = f"{KEYED}; INSERT INTO t SELECT k, 'word' || k % 9973, k / 7.0 FROM generate_series(0, {ROW_COUNT - 1}) AS k"
COPY_IN = "\\copy t (k, word, x) FROM '{}' CSV HEADER"
# How the table starts, and what psql does instead.
CASES = {
    "change log": ("CREATE TABLE t (k int8, word text, x float8, time int8 DEFAULT 0, diff int2 DEFAULT 1)", COPY_IN),
    "snapshot": (KEYED, COPY_IN),
    "snapshot over old rows": (FILLED, None),
    "read": (FILLED, "\\copy t TO '{}.out'"),
    "read to capture": (f"{FILLED}; ALTER PUBLICATION p ADD TABLE t", None),
}


def time_pipeline(python: str, case: str, path: Path, database: Database) -> tuple[float, float]:
    command = [python, "-c", PROGRAM, case, str(path), json.dumps(database.settings), str(ROW_COUNT)]
    wall, processor = subprocess.run(command, check=True, capture_output=True, timeout=600).stdout.split()
    return float(wall), float(processor)


def time_psql(statement: str, database: Database) -> tuple[float, float]:
    address = " ".join(f"{keyword}={value}" for keyword, value in database.settings.items())
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([program("psql"), "--no-psqlrc", "--quiet", address, "--command", statement], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(case: str, path: Path, database: Database) -> dict[str, tuple[float, float]]:
    setup, statement = CASES[case]
    pythons = {"Thalweg": sys.executable}
    if len(sys.argv) > 1 and not case.startswith("read"):  # It reads Postgres only with a licence key.
        pythons["Pathway"] = sys.argv[1]
    times = defaultdict(list)
    for client in 3 * [*pythons, *(["psql"] if statement else [])]:
        database.execute(f"DROP TABLE IF EXISTS t; {setup}")
        database.execute("CHECKPOINT")
        if statement and client == "psql":
            times[client].append(time_psql(statement.format(path), database))
        else:
            times[client].append(time_pipeline(pythons[client], case, path, database))
        assert database.query("SELECT count(*) FROM t") == [(ROW_COUNT,)]
    return {client: (min(wall for wall, _ in each), min(cpu for _, cpu in each)) for client, each in times.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, PostgresServer(fsync="on", autovacuum="off") as server:
        path = Path(folder, "rows.csv")
        path.write_text("k,word,x\n" + "".join(f"{k},word{k % 9973},{k / 8}\n" for k in range(ROW_COUNT)))
        database = Database(server, "postgres")
        database.execute("CREATE PUBLICATION p")
        for case in CASES:
            for client, (wall, processor) in measure(case, path, database).items():
                print(f"{case:24}{client:9}{wall:6.2f} s{processor:6.2f} s of processor", flush=True)


if __name__ == "__main__":
    main()
