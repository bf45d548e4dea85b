"""How the options of the file connectors reach the engine."""

import getpass
import os
import time

import pandas as pd
import pytest

import thalweg as pw
from helpers import T, failures_in, follow, ids, rows

PAIR = pw.schema_from_types(a=int, b=str)


def test_csv_settings_and_a_primary_key(tmp_path):
    class Row(pw.Schema):
        name: str = pw.column_definition(primary_key=True)
        n: int = pw.column_definition(default_value=7)

    (tmp_path / "in").write_text("name:n\n# skipped\n'Alice':\n")
    settings = pw.io.CsvParserSettings(delimiter=":", quote="'", comment_character="#")
    table = pw.io.csv.read(tmp_path / "in", schema=Row, csv_settings=settings, mode="static")
    assert rows(table) == [("Alice", 7)]
    assert ids(table) == ["^GBSDEEWS49NZ659TKGWMWM3MMC"]


def test_json_paths_a_pattern_and_a_plain_class(tmp_path):
    class Row:
        a: int

    (tmp_path / "in.jsonl").write_text('{"outer": {"inner": 3}}\n')
    (tmp_path / "notes").write_text("not JSON\n")
    options = {"json_field_paths": {"a": "/outer/inner"}, "object_pattern": "*.jsonl", "mode": "static"}
    with pytest.warns(DeprecationWarning, match="object_pattern"):
        assert rows(pw.io.jsonlines.read(tmp_path, schema=Row, **options)) == [(3,)]


@pytest.mark.parametrize(
    ("format", "data"), [("plaintext", ["a", "b"]), ("plaintext_by_file", ["a\nb"]), ("binary", [b"a\nb\n"])]
)
def test_formats_with_one_column(tmp_path, format, data):
    (tmp_path / "in").write_text("a\nb\n")
    assert rows(pw.io.fs.read(tmp_path, format, mode="static")) == [(item,) for item in data]


def test_sorted_output(tmp_path):
    table = T("a | b\n1 | y\n2 | x")
    pw.io.csv.write(table, tmp_path / "out", sort_by=[table.b])
    pw.run()
    assert (tmp_path / "out").read_text() == "a,b,time,diff\n2,x,0,1\n1,y,0,1\n"


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({}, ValueError, "needs a schema"),
        ({"schema": PAIR, "mode": "batch"}, ValueError, "'streaming', 'static'"),
        ({"schema": PAIR, "json_field_paths": {"c": "/c"}}, ValueError, "no column 'c'"),
        ({"schema": PAIR, "name": "a", "persistent_id": "a"}, ValueError, "give only name"),
        ({"schema": PAIR, "autocommit_duration_ms": -1}, ValueError, "at least 0"),
        ({"schema": PAIR, "autocommit_duration_ms": 1.5}, TypeError, "whole number"),
        ({"schema": PAIR, "debug_data": [(1, "x")]}, TypeError, "DataFrame, not list"),
        ({"schema": pw.schema_from_types(_metadata=dict)}, ValueError, "with_metadata=True"),
        ({"schema": PAIR, "max_backlog_size": 0}, ValueError, "max_backlog_size"),
        ({"schema": pw.schema_from_dict({"a": {"dtype": int, "default_value": "x"}})}, TypeError, "its default"),
    ],
)
def test_mistakes(options, error, words):
    with pytest.raises(error, match=words):
        pw.io.jsonlines.read("in", **options)


def test_an_unknown_keyword_is_never_passed_over_in_silence():
    with pytest.raises(TypeError, match="no option 'mod'"):
        pw.io.csv.read("in", schema=PAIR, mod="static")
    with pytest.warns(UserWarning, match="no option 'mod'") as caught:
        pw.io.jsonlines.read("in", schema=PAIR, mod="static")
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "write",
    [
        pw.io.null.write,
        lambda table, name: pw.io.csv.write(table, os.devnull, name=name),
        lambda table, name: pw.io.subscribe(table, print, name=name),
    ],
)
def test_connectors_of_one_run_have_different_names(tmp_path, write):
    pw.io.plaintext.read(tmp_path, mode="static", name="unused")
    with pytest.warns(DeprecationWarning, match="persistent_id"):
        table = pw.io.plaintext.read(tmp_path, mode="static", persistent_id="taken")
    write(table, name="unused")
    pw.run()
    write(table, name="taken")
    with pytest.raises(ValueError, match="two connectors are named 'taken'"):
        pw.run()


@pytest.mark.parametrize(("debug", "expected"), [(False, (1, "file")), (True, (2, "frame"))])
def test_debug_data_stands_in_by_column_name(tmp_path, debug, expected):
    (tmp_path / "in").write_text("a,b\n1,file\n")
    frame = pd.DataFrame({"b": ["frame"], "a": [2]})
    changes = follow(pw.io.csv.read(tmp_path, schema=PAIR, mode="static", debug_data=frame))
    pw.run(debug=debug)
    assert [row for row, _, _ in changes] == [expected]
    assert rows(pw.io.csv.read(tmp_path, schema=PAIR, debug_data=frame)) == [(2, "frame")]


def test_metadata(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    started = int(time.time()) - 1
    os.mkdir("in")
    for name, text in [(b'in/"a"', "a,b\n1,x\n2,y\n"), (b"in/\xff\xc3\xa9", "b,a\nz,3\n")]:
        with open(name, "w") as file:
            file.write(text)
        os.utime(name, (5, 7))
    table = pw.io.csv.read("./in", schema=PAIR, mode="static", with_metadata=True)
    assert table.typehints() == {"_metadata": pw.Json, "a": int, "b": str}
    found = {a: metadata.value for metadata, a, _ in rows(table)}
    assert {a: (facts["path"], facts["size"]) for a, facts in found.items()} == {
        1: ('in/"a"', 12),
        2: ('in/"a"', 12),
        3: ("in/\ufffdé", 8),
    }
    assert list(found[1]) == ["created_at", "modified_at", "owner", "path", "size", "seen_at"]
    assert (found[1]["modified_at"], found[1]["owner"]) == (7, getpass.getuser())
    assert started <= (found[1]["created_at"] or started) <= found[1]["seen_at"] <= time.time()


def test_only_metadata_reads_no_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("in")
    with open("in/a.csv", "w") as file:
        file.truncate(2**31)  # More than a row could hold.
    table = pw.io.fs.read("in", "only_metadata", mode="static")
    ((metadata,),) = rows(table)
    assert metadata.value["size"] == 2**31
    assert ids(table) == ["^PSTK246BF75MTQDCP8FD7TVQWR"]


def test_a_repeated_primary_key_names_its_source(tmp_path):
    class Row(pw.Schema):
        a: int = pw.column_definition(primary_key=True)
        b: str

    (tmp_path / "in").write_text("a,b\n1,x\n2,y\n1,z\n")
    table = pw.io.csv.read(tmp_path / "in", schema=Row, mode="static")
    pw.io.csv.write(table.reduce(count=pw.reducers.count()), tmp_path / "out")
    with pytest.raises(KeyError, match=f"{tmp_path}/in', whose primary key is a.*the key 1 .*{__file__}"):
        pw.run()
    assert (tmp_path / "out").read_text() == ""


@pytest.mark.parametrize(("format", "text"), [("csv", "data\n*COMMIT*\n"), ("plaintext", "*COMMIT*\n")])
def test_no_record_is_a_command(tmp_path, format, text):
    (tmp_path / "in").write_text(text)
    schema = pw.schema_from_types(data=str) if format == "csv" else None
    assert rows(pw.io.fs.read(tmp_path, format, schema=schema, mode="static")) == [("*COMMIT*",)]


def test_none_and_empty_text_survive_a_csv_file(tmp_path):
    schema = pw.schema_from_types(text=str | None, blob=bytes | None)
    written = [("", b""), ("None", b"x"), (None, None)]
    pw.io.csv.write(pw.debug.table_from_rows(schema, written), tmp_path / "out")
    pw.run()
    assert rows(pw.io.csv.read(tmp_path, schema=schema, mode="static")) == written


@pytest.mark.parametrize("format", ["csv", "json"])
@pytest.mark.parametrize("column", ["time", "diff"])
def test_a_column_cannot_hide_those_of_the_log(tmp_path, format, column):
    pw.io.fs.write(T(f"{column}\n1"), tmp_path / "out", format)
    with pytest.raises(KeyError, match=column):
        pw.run()


@pytest.mark.parametrize(
    ("format", "text", "words"),
    [
        ("csv", "Report,\n\na,c\n1,x\n", "line 3, column 1: the column 'b' is not in the header"),
        ("json", '{"a": 1, "b": "x"}\r{"a": "y", "b": "y"}\r', 'line 2, column 7, field "a"'),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, format, text, words):
    (tmp_path / "in").write_text(text)
    with pytest.raises(ValueError, match=words):
        rows(pw.io.fs.read(tmp_path, format, schema=PAIR, mode="static"))


def test_a_record_with_a_bad_key_is_reported_for_that_alone(tmp_path, caplog):
    class Row(pw.Schema):
        n: int
        key: int = pw.column_definition(primary_key=True)

    (tmp_path / "in").write_text("n,key\nx,y\n1,2\n")
    assert rows(pw.io.csv.read(tmp_path, schema=Row, mode="static"), terminate_on_error=False) == [(1, 2)]
    (message,) = failures_in(caplog)
    assert 'line 2, column 3, field "key"' in message
