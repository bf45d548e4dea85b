"""Ways to make and look at Delta tables in a test, without the engine."""

import json
import queue

import deltalake
import pyarrow as pa
import pytest

import thalweg as pw
from thalweg.internals.parse_graph import G


class Keyed(pw.Schema):
    k: int = pw.column_definition(primary_key=True)
    v: str


def stored(uri, *columns, options=None):
    table = pa.table(deltalake.DeltaTable(uri, storage_options=options).scan(list(columns)))
    return sorted((tuple(row[name] for name in columns) for row in table.to_pylist()), key=repr)


def add(uri, mode="append", options=None, **rows):
    """Each keyword is a value, and gives its key."""
    table = pa.table({"k": pa.array(rows.values(), pa.int64()), "v": pa.array(rows, pa.string())})
    deltalake.write_deltalake(uri, table, mode=mode, **(options or {}))


def actions(path, version, kind):
    lines = (path / "_delta_log" / f"{version:020}.json").read_text().splitlines()
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def append_entry(path, *new_actions):
    version = deltalake.DeltaTable(path).version() + 1
    (path / "draft").write_text("\n".join(map(json.dumps, new_actions)))
    (path / "draft").rename(path / "_delta_log" / f"{version:020}.json")


def run(**options):
    try:
        pw.run(**options)
    finally:
        G.clear()


class Enough(Exception):
    pass


def watch(table, *steps, **options):
    """Takes a step after each commit, and returns the commits, each a sorted list of (*row, diff)."""
    commits, changes, steps = [], [], list(steps)

    def on_time_end(time):
        commits.append(sorted(changes))
        changes.clear()
        if not steps:
            raise Enough
        steps.pop(0)()

    def on_change(key, row, time, is_addition):
        changes.append((*row.values(), 1 if is_addition else -1))

    pw.io.subscribe(table, on_change, on_time_end=on_time_end)
    with pytest.raises(Enough):
        run(**options)
    return commits


def scripted(*steps, schema=Keyed):
    """Each step is a row, which is committed and has passed the sinks before the next step, or a function to call."""
    passed = queue.SimpleQueue()

    class Script(pw.io.python.ConnectorSubject):
        def run(self):
            for step in steps:
                if callable(step):
                    step()
                else:
                    self.next(**step)
                    self.commit()
                    passed.get(timeout=60)

    table = pw.io.python.read(Script(), schema=schema)
    return table, lambda: pw.io.subscribe(table, lambda **_: None, on_time_end=passed.put)
