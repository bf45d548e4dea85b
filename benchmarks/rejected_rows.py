"""What positions cost: a CSV file is read, divided and summed, with and without the table of rejected rows.

    perf stat -e instructions:u python benchmarks/rejected_rows.py FOLDER [unused|reject|listed]

The first run writes the file.
"""

import sys
import time
from pathlib import Path

import thalweg as pw

ROW_COUNT = 2_000_000


def main(folder: str, mode: str = "unused") -> None:
    path = Path(folder) / "pairs.csv"
    if not path.exists():
        path.write_text("key,a,b\n" + "".join(f"{n % 100},{n},{1 + n % 7}\n" for n in range(ROW_COUNT)))
    table = pw.io.csv.read(path, schema=pw.schema_from_types(key=int, a=int, b=int), mode="static")
    pw.io.null.write(table.groupby(table.key).reduce(total=pw.reducers.sum(table.a // table.b)))
    if mode == "listed":
        pw.io.null.write(pw.rejected_rows())
    began = time.process_time()
    if mode == "reject":
        pw.run(bad_rows="reject")
    else:
        pw.run()
    print(f"{mode}: {time.process_time() - began:.3f} CPU s for {ROW_COUNT:,} rows")


if __name__ == "__main__":
    main(*sys.argv[1:])
