"""Files as people and their programs save them read as the clean one does, or get a message that names the cause."""

import datetime
import gzip
import json
import os
from pathlib import Path

import pytest

import thalweg as pw
from helpers import rows, start_program
from live_runs import failure_of_run
from restarts import Number, config, news
from streaming import following

pytestmark = pytest.mark.usefixtures("in_fresh_folder")

Part = pw.schema_from_types(name=str, qty=int, größe=float)
PARTS = [("bolt", 3, 0.25), ("écrou", 14, 1.5)]
CSV = "name,qty,größe\nbolt,3,0.25\nécrou,14,1.5\n"
OBJECTS = [dict(zip(Part.column_names(), part, strict=True)) for part in PARTS]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in OBJECTS)


def read(contents, name="a.csv", schema=Part, mode="static", **options):
    if contents is not None:
        Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return pw.io.fs.read(name, "csv" if ".csv" in name else "json", schema=schema, mode=mode, **options)


def refusal(*arguments, **options):
    pw.io.null.write(read(*arguments, **options))
    return failure_of_run(Exception)


def cell(text, hint, **options):
    return rows(read(f'n;v\n1;"{text}"\n', schema=pw.schema_from_types(v=hint), **options))[0][0]


# CSV


@pytest.mark.parametrize(
    "contents",
    [
        *(CSV.replace(",", mark) for mark in ";\t|"),
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace("name,qty,größe", ' Name , "QTY",GRÖßE\u00a0'),
        'Stock, "March"\n\nsep=;\n;;\n' + CSV.replace(",", ";"),
        "\ufeff" + CSV.replace("\n", ",,\r\n"),
        CSV.replace("\n", ",\n", 1),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", '\n,,\n \n"", ,""\n,\n,,,,\n'),
        CSV.replace(",3,", ", 3\t,"),
    ],
)
def test_csv_reads_as_the_clean_file(contents):
    assert rows(read(contents)) == PARTS


def test_each_file_has_its_own_delimiter_and_an_exact_name_wins():
    Path("1.csv").write_text("N;n\n0;1\n")
    Path("2.csv").write_text("x|N\n0|2\n")
    assert rows(read(None, "*.csv", Number)) == [(1,), (2,)]
    assert rows(read("Sold At\n1\n", schema=pw.schema_from_types(sold_at=int))) == [(1,)]
    assert "has the column 'n' twice" in refusal("N, n\n1,2\n", schema=Number)


def test_explicit_settings_win():
    assert "set the delimiter to ';'" in refusal(CSV.replace(",", ";"), csv_settings=pw.io.CsvParserSettings())


def test_a_row_of_empty_cells_stays_where_the_schema_holds_it():
    assert rows(read("a,b\n,\nx,1\n", schema=pw.schema_from_types(a=str, b=int | None))) == [("", None), ("x", 1)]


@pytest.mark.parametrize("line_end", ["\n", "\r"])
def test_a_large_file_is_split_by_its_own_marks(line_end):
    body = "".join(f'{n};"a,{line_end}b"{line_end}' for n in range(60_000))
    table = read(f"Title{line_end}n;note{line_end}{body}", schema=Number)
    assert rows(table.reduce(total=pw.reducers.sum(table.n))) == [(sum(range(60_000)),)]
    assert "line 120002," in refusal(f"n;note{line_end}{body}x;y{line_end}", schema=Number)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("-1,5", -1.5), ("0,125", 0.125), ("1234,567", 1234.567), ("1,5E-03", 0.0015), ("\u22122,25", -2.25)],
        *[("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1\u202f234,5", 1234.5), ("1,234,567", 1234567), ("1'234", 1234)],
        *[("30.0", 30), ("-3,00", -3)],
    ],
)
def test_numbers_that_can_mean_only_one(text, value):
    assert cell(text, type(value)) == value


@pytest.mark.parametrize(("first", "last"), [("1.234", "2,5"), ("1.234,5", '" -12.345 "')])
def test_a_point_that_may_set_thousands_apart_is_refused_beside_decimal_commas(first, last):
    schema = pw.schema_from_types(v=float)
    contents = f"n;v\n1;{first}\n" + "1;7\n" * 5000
    assert len(rows(read(contents + "1;0.125\n1;1234.567\n", schema=schema))) == 5003
    message = refusal(f"{contents}1;{last}\n", schema=schema)
    assert "line 5003" in message
    assert "decimal_mark=','" in message


def test_the_decimal_mark_settles_the_others():
    comma, point = (pw.io.CsvParserSettings(";", decimal_mark=mark) for mark in ",.")
    assert [cell(text, float, csv_settings=comma) for text in ("1,234", "1.234")] == [1.234, 1234]
    assert cell("1,234", int, csv_settings=point) == 1234


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-14 15:09", "2026-03-14t15:09Z", "20260314T1509", "2026-W11-6T15:09", "2026073T150900,0"),
        *("2026-03-14T15.15", "2026/3/14 15:09:00", "14.03.2026 15:09", "14/03/2026 15:09", "3/14/2026 3:09 PM"),
        *("Sat, 14 Mar 2026 15:09:00 GMT", "March 14th, 2026, 3:09pm", "14-MAR-2026 15:09"),
    ],
)
def test_datetimes_that_can_mean_only_one(text):
    assert cell(text, pw.DateTimeNaive) == datetime.datetime(2026, 3, 14, 15, 9)


def test_dates_alone_and_offsets():
    for text in ("2026-04-04", "04/04/2026", "2026-04-03T24:00"):
        assert cell(text, pw.DateTimeNaive) == datetime.datetime(2026, 4, 4)
    table = read('{"v": "2026-04-04 02:00+02"}', "a.json", pw.schema_from_types(v=pw.DateTimeUtc))
    assert rows(table) == [(datetime.datetime(2026, 4, 4, tzinfo=datetime.timezone.utc),)]


@pytest.mark.parametrize(
    ("text", "hint", "words"),
    [
        ("03/04/2026", pw.DateTimeNaive, '"%d/%m/%Y" or "%m/%d/%Y"'),
        ("1,234", float, "CsvParserSettings(delimiter=';', decimal_mark=',')"),
        ("1.234", int, "is ambiguous"),
        *[(text, float, "is not a float") for text in ("1,2,3", "12,34.5", "1,5 kg")],
        ("1,5", int, "is not an int"),
        ("2026-03-14", pw.DateTimeUtc, "is not a DateTimeUtc"),
        *[
            (text, pw.DateTimeNaive, "dt.strptime")
            for text in ("2026-02-30", "14/03/26", "2026-03-14 15:09+01", "2025-W53-1", "Mon 14 Mar 2026", "2026-03")
        ],
    ],
)
def test_nothing_is_guessed(text, hint, words):
    message = refusal(f"n;v\n1;{text}\n", schema=pw.schema_from_types(v=hint))
    assert f'line 2, column 3, field "v": {text!r}' in message
    assert words in message


# Encodings, gzip and arrays


@pytest.mark.parametrize(
    "contents",
    [
        "\ufeff\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.replace("\n", "\r"),
        json.dumps(OBJECTS),
        LINES.replace("14", "14.0"),
        "\ufeff" + json.dumps([each | {"x": ['"],\\']} for each in OBJECTS], indent=1).replace("\n", "\r\n"),
    ],
)
def test_json_reads_as_the_clean_file(contents):
    assert rows(read(contents, "a.json")) == PARTS


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "utf-16", "utf_16_be", "mac_roman"])
def test_another_encoding_is_read_once_it_is_named(encoding):
    assert "encoding=" in refusal(CSV.encode(encoding))
    assert rows(read(None, encoding=encoding)) == PARTS
    assert pw.schema_from_csv("a.csv", encoding=encoding).typehints() == Part.typehints()


def test_wrappings_add_up_and_span_blocks():
    numbers = [{"n": n, "note": "é€"} for n in range(40_000)]
    data = json.dumps(numbers, ensure_ascii=False).encode("utf-16")
    table = read(
        gzip.compress(data[:999], 1) + gzip.compress(data[999:], 1) + b"\0", "a.json.gz", Number, encoding="utf-16"
    )
    assert rows(table.reduce(total=pw.reducers.sum(table.n))) == [(sum(range(40_000)),)]


@pytest.mark.parametrize(
    ("name", "contents", "options", "words"),
    [
        ("a.csv.gz", gzip.compress(b"n\n1\n")[:-3], {}, "a.csv.gz: it ends in the middle of its gzip data"),
        ("a.csv.gz", gzip.compress(b"n\n1\n")[:-8] + bytes(8), {}, "a.csv.gz: its gzip data is damaged"),
        ("a.csv.gz", gzip.compress(b"n\n" + b"1\n" * 200_000 + b"x\n"), {}, "a.csv.gz, line 200002, column 1"),
        ("a.csv", b"n\n1\n\x81\n", {"encoding": "cp1252"}, "the byte 0x81 in line 3"),
        ("a.csv", b"n\n", {"encoding": "unheard-of"}, "does not know the encoding"),
        ("a.json", '[\n {"n": 1},\n {\n  "n": "x"}]', {}, "a.json, line 4, column 8"),
        ("a.json", "[" + '{"n": 1},' * 200_000 + '{"n": "x"}]', {}, "a.json, line 1, byte 1800008"),
        ("a.json", '[{"n": 1}', {}, "ends in the middle of its JSON array"),
        ("a.json", '[{"n": 1}]\n[{"n": 2}]', {}, "in line 2 '[{"),
    ],
    ids=range(9),
)
def test_a_fault_under_a_wrapping_is_placed(name, contents, options, words):
    assert words in refusal(contents, name, Number, **options)


def as_csv(values):
    return "Title\nN;note\n" + "".join(f"{n};é\n" for n in values)


SAVERS = {
    "a.csv": (lambda values: as_csv(values).encode(), {}),
    "a.csv.gz": (lambda values: gzip.compress(as_csv(values).encode()), {}),
    "utf16.csv": (lambda values: as_csv(values).encode("utf-16"), {"encoding": "utf-16"}),
    "a.json": (lambda values: json.dumps([{"n": n} for n in values], indent=1).encode(), {}),
}


@pytest.mark.parametrize("name", SAVERS)
def test_changes_are_followed_and_an_end_is_waited_for(name):
    save, options = SAVERS[name]
    with following(read(save([1, 2]), name, Number, "streaming", **options)) as seen:
        seen.wait_for((1,), (2,))
        data = save([1, 3, 4])
        Path("new").write_bytes(data[:-3])
        os.rename("new", name)
        with open(name, "ab") as file:
            file.write(data[-3:])
        seen.wait_for((1,), (3,), (4,))
        os.remove(name)
        seen.wait_for()


@pytest.mark.parametrize(("name", "is_append_only"), [*((name, False) for name in SAVERS), ("a.csv.gz", True)])
def test_a_restart_gives_only_what_changed(name, is_append_only):
    save, options = SAVERS[name]
    schema = pw.schema_builder({"n": pw.column_definition(dtype=int, append_only=is_append_only)})
    steps = [([1, 2], [(1, 1), (2, 1)]), (None, []), ([1, 2, 3], [(3, 1)])]
    for values, changes in steps + [([1, 4, 3], [(2, -1), (4, 1)])] * (not is_append_only):
        assert news(read(values and save(values), name, schema, **options), config("state")) == changes


# Limits


@pytest.mark.parametrize(
    ("start", "words"),
    [('n\n1\n"2\n', "line 3: the record is longer"), ('"n\n', "line 1, column 1: the header is longer")],
)
def test_an_unclosed_quote_in_a_huge_file_is_placed_in_bounded_memory(start, words):
    Path("a.csv").write_text(start + "1\n" * 10)
    os.truncate("a.csv", 10 << 30)
    source = """
        import resource, thalweg as pw
        resource.setrlimit(resource.RLIMIT_DATA, (600 << 20, 600 << 20))
        pw.io.null.write(pw.io.csv.read("a.csv", schema=pw.schema_from_types(n=int), mode="static"))
        pw.run()
    """
    with start_program(source) as program:
        assert words in program.stderr.read()
