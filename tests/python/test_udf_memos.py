import csv
import os
from collections import Counter
from pathlib import Path

import pytest
from pathway.internals.parse_graph import G

import thalweg as pw
from helpers import follow

ROW_COUNT = 6000


@pw.udf
def noise(number: int) -> str | None:
    return None if number % 100 == 0 else os.urandom(100 + number % 900).hex()


def standing(changes):
    total = Counter()
    for row, weight in changes:
        total[row] += weight
    assert set(total.values()) <= {0, 1}
    return sorted(int(row[0]) for row in +total)


def private_bytes():
    sizes = [each.stat().st_size for each in Path("/proc/self/fd").iterdir() if "/thalweg-" in os.path.realpath(each)]
    return sum(sizes)


@pytest.mark.parametrize("has_disk", [True, False])
def test_long_results_are_retracted_as_they_were_given(monkeypatch, tmp_path, has_disk):
    monkeypatch.setenv("TMPDIR", str(tmp_path if has_disk else tmp_path / "absent"))
    rows = [(number, 2, 1) for number in range(ROW_COUNT)]
    rows += [(number, 4 + 2 * (number % 3), -1) for number in range(ROW_COUNT) if number % 7]
    rows += [(number, 10, 1) for number in range(ROW_COUNT, ROW_COUNT + 1000)]
    schema = pw.schema_builder({"number": pw.column_definition(dtype=int, primary_key=True)})
    table, sizes = pw.debug.table_from_rows(schema, rows, is_stream=True), []
    table = table.with_columns(text=noise(table.number))
    changes = follow(table)
    pw.io.subscribe(table, lambda **_: None, on_time_end=lambda time: sizes.append(private_bytes()))
    pw.run()
    expected = [*range(0, ROW_COUNT, 7), *range(ROW_COUNT, ROW_COUNT + 1000)]
    assert standing((row, weight) for row, _, weight in changes) == expected
    assert (sizes[0] > 2**20) == has_disk
    assert sizes[-1] == sizes[0]  # The later results took the room of those that had gone.


def test_long_results_outlast_a_restart(tmp_path):
    for numbers in (range(ROW_COUNT), range(ROW_COUNT // 2), range(10)):
        G.clear()
        (tmp_path / "in.csv").write_text("number\n" + "".join(f"{number}\n" for number in numbers))
        table = pw.io.csv.read(tmp_path / "in.csv", schema=pw.schema_from_types(number=int), mode="static")
        pw.io.csv.write(table.with_columns(text=noise(table.number)), tmp_path / "out.csv")
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem(tmp_path / "state")))
        _, *lines = csv.reader((tmp_path / "out.csv").read_text().splitlines())
        assert standing((tuple(line[:2]), int(line[3])) for line in lines) == list(numbers)
