"""through_connectors.py KAFKA POSTGRES: passes rows through each connector that loads a library.

The arguments are settings, as JSON. It prints the rows, and last the files that it has mapped.
"""

import gzip
import json
import sqlite3
import sys
from pathlib import Path

import pathway as pw

kafka, postgres = map(json.loads, sys.argv[1:])
schema = pw.schema_from_types(name=str, value=int)

Path("rows.csv.gz").write_bytes(gzip.compress("name,value\nä,8\nb,10\n".encode()))
pw.io.kafka.write(pw.io.csv.read("rows.csv.gz", schema=schema, mode="static"), kafka, "rows")
pw.run()

pw.internals.parse_graph.G.clear()
rows = pw.io.kafka.read(kafka, "rows", format="json", schema=schema, mode="static")
pw.io.postgres.write(rows, postgres, "rows", init_mode="replace")
pw.run()

pw.internals.parse_graph.G.clear()
rows = pw.io.postgres.read(postgres, "rows", schema, mode="static")
pw.io.sqlite.write(rows.with_columns(name=rows.name.str.upper()), "rows.db", "rows", init_mode="replace")
pw.run()

print(sqlite3.connect("rows.db").execute("SELECT name, value FROM rows ORDER BY value").fetchall())
print(Path("/proc/self/maps").read_text())
