"""CPU seconds to read and write a table in each file format: file_formats.py [ROWS] [CASE...]."""

import gzip
import os
import sys
import tempfile
import time
from pathlib import Path

import thalweg as pw
from thalweg.internals.parse_graph import G

Sale = pw.schema_from_types(n=int, shop=str, price=float)


def read(name: str, format: str) -> pw.Table:
    return pw.io.fs.read(name, format, schema=Sale, mode="static")


def total(name: str, format: str) -> None:
    sales = read(name, format)
    pw.io.null.write(sales.groupby(sales.shop).reduce(n=pw.reducers.sum(sales.n), price=pw.reducers.max(sales.price)))


CASES = {
    "read_csv": lambda: total("in.csv", "csv"),
    "read_json": lambda: total("in.json", "json"),
    "write_csv": lambda: pw.io.csv.write(read("in.csv", "csv"), "out.csv"),
    "read_gzip": lambda: total("in.csv.gz", "csv"),
    "snapshot_csv": lambda: pw.io.csv.write(read("in.csv", "csv"), "out.csv", output_table_type="snapshot"),
    "write_parquet": lambda: pw.io.parquet.write(read("in.csv", "csv"), "parts"),
    "read_parquet": lambda: total("parts", "parquet"),
}


def main(row_count: int, names: list[str]) -> None:
    rows = [(n * 7919 % row_count, f"shop {n % 977}", n % 9973 / 100) for n in range(row_count)]
    Path("in.csv").write_text("n,shop,price\n" + "".join(f"{n},{shop},{price}\n" for n, shop, price in rows))
    Path("in.json").write_text("".join(f'{{"n":{n},"shop":"{shop}","price":{price}}}\n' for n, shop, price in rows))
    Path("in.csv.gz").write_bytes(gzip.compress(Path("in.csv").read_bytes(), 1))
    for name in names:
        seconds = []
        for _ in range(7):
            CASES[name]()
            start = time.process_time()
            pw.run(monitoring_level=pw.MonitoringLevel.NONE)
            seconds.append(time.process_time() - start)
            G.clear()
        print(f"{name:14} {min(seconds):.4f} CPU s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000, sys.argv[2:] or list(CASES))
