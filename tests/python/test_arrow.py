"""The engine's Arrow import and export, checked against pyarrow."""

import datetime as dt
import decimal
import random

import numpy as np
import pyarrow as pa
import pytest

import thalweg as pw
from helpers import follow, rows, table_of
from thalweg import _engine
from thalweg.io import _sinks, _sources

NATIVE = _engine.ARROW_NATIVE
Ints = np.ndarray[tuple[int], np.dtype[int]]
Matrix = np.ndarray[tuple[int, int], np.dtype[float]]


class _Source(_sources.Connector):
    def read(self, lowering):
        fields = [(name, dtype.for_engine) for name, dtype in _sources.dtypes_of(self.schema).items()]
        table, input = lowering.plan.read_input(fields, False, False, 0, 0)
        if self.is_pulled:
            _engine.push_feed(table, input, [(batch, False) for batch in self.batches], NATIVE, False)
        for batch in [] if self.is_pulled else self.batches:
            _engine.push_arrow(input, (batch, False), NATIVE)
        input.close()
        return table


def imported(array, hint, is_pulled=True):
    batch = pa.record_batch({"extra": pa.nulls(len(array)), "v": array, "i": pa.array(range(len(array)), pa.int32())})
    source = _Source(pw.schema_from_types(i=int, v=hint), "batches", None, None)
    source.batches, source.is_pulled = [batch[:1], batch[1:]], is_pulled
    return source.table()


def values(array, hint, **options):
    return [value for _, value in sorted(rows(imported(array, hint, **options)), key=lambda row: row[0])]


class _Sink(_sinks.TableSink):
    def build(self, lowering, frame):
        _engine.subscribe_arrow(frame.table, self, NATIVE, self.added, self.sort_by, None)

    def write(self, batch, time):
        self.batches.append(pa.record_batch(batch))
        assert repr(pa.record_batch(batch)) == repr(self.batches[-1])

    open = publish = end = lambda *_: None


def exported(table, sort_by=None, added=(None, None, None)):
    sink = _Sink(table, sort_by)
    sink.batches, sink.added = [], added
    _sinks.add_sink(sink, None)
    pw.run()
    result = pa.Table.from_batches(sink.batches)
    result.validate(full=True)
    return result


TEXTS = ["", "é", "twelve bytes", "fifteen bytes..", "sixteen bytes...", "a longer text, with a ☃ in it", None]
NOON = dt.datetime(2024, 2, 29, 12)
CONVERSIONS = [
    *((pa.array([-128, 0, 127], f"int{bits}"), int, None) for bits in (8, 16, 32, 64)),
    *((pa.array([2**bits // 2 - 1, None, 255], f"uint{bits}"), int | None, None) for bits in (8, 16, 32, 64)),
    *((pa.array(np.array([-1.5, 2**-24, 65504, np.inf], f"float{bits}")), float, None) for bits in (16, 32, 64)),
    (pa.array([1, 2**64 - 1], "uint64"), float, [1.0, 2.0**64]),
    *((pa.array(TEXTS, kind), str | None, None) for kind in (pa.string(), pa.large_string(), pa.string_view())),
    (pa.array(TEXTS * 2).dictionary_encode(), str | None, None),
    *((pa.array([b"\xff\0", b"ab"], kind), bytes, None) for kind in (pa.binary(), pa.binary(2), pa.binary_view())),
    (pa.nulls(2), int | None, None),
    *((pa.array([NOON] * 2, pa.timestamp(unit)), pw.DateTimeNaive, None) for unit in ("s", "ms", "us", "ns")),
    (pa.array([0, 1], pa.timestamp("s", "Asia/Tokyo")), pw.DateTimeUtc, None),
    *((pa.array([NOON.date()], kind), pw.DateTimeNaive, [NOON.replace(hour=0)]) for kind in (pa.date32(), pa.date64())),
    (pa.array([-3, 4], pa.duration("ms")), pw.Duration, None),
    (pa.array(map(decimal.Decimal, ["-0.05", "123.40"])), str, ["-0.05", "123.40"]),
    (pa.array([decimal.Decimal("0.3"), None], pa.decimal64(9, 7)), float | None, [0.3, None]),
    (pa.array([[1, None], None, []], pa.large_list(pa.int8())), list[int | None] | None, [(1, None), None, ()]),
    (pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)), tuple[int, float], [(1, 2.0), (3, 4.0)]),
    (pa.array([{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]), tuple[int, str], [(1, "x"), (2, "y")]),
    (pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())), list[tuple[str, int]], [(("k", 1),), ()]),
    (pa.array(['{ "a": 1.50 }', "null"]), pw.Json, [pw.Json({"a": 1.5}), pw.Json(None)]),
    (
        pa.array([{"a": [1.5, None], "b": {"c": b"\xff", "d": NOON, "e": '"'}}]),
        pw.Json,
        [pw.Json({"a": [1.5, None], "b": {"c": "/w==", "d": "2024-02-29T12:00:00.000000000", "e": '"'}})],
    ),
    (pa.array([[1], None]), "Any", [(1,), None]),
]


@pytest.mark.parametrize(("array", "hint", "expected"), CONVERSIONS, ids=[str(case[0].type) for case in CONVERSIONS])
def test_other_arrow_types_convert(array, hint, expected):
    expected = expected or array.to_pylist()
    assert values(array, hint) == expected
    assert values(pa.concat_arrays([array, array])[len(array) :], hint, is_pulled=False) == expected


@pytest.mark.parametrize("kind", ["int16", "int32", "int64", "float32", "float64"])
def test_lists_of_numbers_of_any_width_are_the_same_keys(kind):
    number = int if "int" in kind else float
    lists = [[-3, 0, 7], [], [-(2**15)]] if number is int else [[-1.5, -0.0, float("nan")], [], [float("inf")]]
    items = pa.array([9, 9, *(item for each in lists for item in each)], kind)[1:]
    array = pa.ListArray.from_arrays([1, 4, 4, 5], items)
    for hint, make in [
        (list[number], tuple),
        (np.ndarray[tuple[int], np.dtype[number]], lambda x: np.array(x, number)),
    ]:
        written = pw.debug.table_from_rows(pw.schema_from_types(v=hint), [(make(each),) for each in lists])
        read = imported(array, hint)
        assert len(rows(read.join(written, read.v == written.v).select(read.i))) == len(lists)


def test_lists_of_numbers_are_arrays():
    array = pa.array([[1, 2], [3, 4]], pa.list_(pa.int16(), 2))
    for hint, kind in [(Ints, "i"), (np.ndarray, "i"), (np.ndarray[tuple[int], np.dtype[float]], "f")]:
        assert [(each.tolist(), each.dtype.kind) for each in values(array, hint)] == [([1, 2], kind), ([3, 4], kind)]


SPLIT_CHARACTER = pa.Array.from_buffers(pa.string(), 3, pa.array([b"", b"\xc3", b"\xa9"]).buffers())
BAD_VALUES = [
    (pa.array([1, None]), int, "a null"),
    (pa.array([[1], [None]]), list[int], "a null"),
    (pa.array([1, 2**63], "uint64"), int, "too large"),
    (pa.array([0, 2**62], pa.timestamp("us")), pw.DateTimeNaive, "outside the years"),
    (pa.array([0, 2**62], pa.duration("s")), pw.Duration, "292 years"),
    (SPLIT_CHARACTER, str, "not UTF-8"),
    (pa.array([b"", b"\xff"], pa.binary_view()).view(pa.string_view()), str, "not UTF-8"),
    (pa.array(["1", "{"]), pw.Json, "not JSON"),
    (pa.array([None, "x"]), pw.Pointer | None, "not a Pointer"),
    (pa.array([[1, 2], [3]]), tuple[int, int], "another length"),
    (pa.array([{"shape": [1, 1], "elements": [1.0]}, {"shape": [2, -1], "elements": []}]), Matrix, "does not fit"),
]


@pytest.mark.parametrize("is_pulled", [False, True])
@pytest.mark.parametrize(("array", "hint", "cause"), BAD_VALUES)
def test_a_bad_value_is_named(array, hint, cause, is_pulled):
    with pytest.raises(ValueError, match=f"row 1: column `v` holds .*{cause}"):
        values(array, hint, is_pulled=is_pulled)


def test_a_bad_value_of_a_feed_can_become_an_error():
    table = imported(pa.array([1, None, 3]), int)
    changes = follow(table.select(v=pw.fill_error(table.v, -1)))
    pw.run(terminate_on_error=False)
    assert sorted(row for row, _, _ in changes) == [(-1,), (1,), (3,)]


@pytest.mark.parametrize(
    ("array", "hint", "cause"),
    [
        (pa.array([1.5]), int, "is declared int, but holds float64"),
        (pa.array([["x"]]), list[int], "but holds string inside"),
        (pa.array([NOON]), pw.DateTimeUtc, "without a time zone"),
        (pa.array([1]), pw.Duration, "holds int64"),
        (pa.array([dt.time(1)]), int, "cannot be read"),
        (pa.array([1], pa.decimal256(50, 0)), float, "cannot be read"),
    ],
)
def test_a_wrong_type_is_named(array, hint, cause):
    with pytest.raises(TypeError, match=f"column `v` .*{cause}"):
        values(array, hint)


def _required(name, kind):
    return pa.field(name, kind, nullable=False)


def _list_of(kind):
    return pa.list_(_required("element", kind))


KINDS = [
    (bool, pa.bool_(), lambda r: r.random() < 0.5),
    (int, pa.int64(), lambda r: r.getrandbits(64) - 2**63),
    (float, pa.float64(), lambda r: r.random()),
    (str, pa.string(), lambda r: "aé☃"[r.randrange(3)] * r.randrange(20)),
    (bytes, pa.binary(), lambda r: r.randbytes(r.randrange(40))),
    (pw.Pointer, pa.string(), lambda r: str(_engine.pointer_from([r.random()]))),
    (pw.Json, pa.json_(), lambda r: f'{{"a":[{r.randrange(99)}]}}'),
    (pw.DateTimeNaive, pa.timestamp("ns"), lambda r: r.getrandbits(62) - 2**61),
    (pw.DateTimeUtc, pa.timestamp("ns", "UTC"), lambda r: r.getrandbits(62)),
    (pw.Duration, pa.duration("ns"), lambda r: r.getrandbits(62) - 2**61),
    (list[bool | None], pa.list_(pa.field("element", pa.bool_())), lambda r: [True, None, False][r.randrange(4) :]),
    (Ints, _list_of(pa.int64()), lambda r: list(range(r.randrange(4)))),
    (
        tuple[str, list[int]],
        pa.struct([_required("[0]", pa.string()), _required("[1]", _list_of(pa.int64()))]),
        lambda r: ("x" * r.randrange(20), [1] * r.randrange(3)),
    ),
    (
        Matrix,
        pa.struct([_required("shape", _list_of(pa.int64())), _required("elements", _list_of(pa.float64()))]),
        lambda r: ([2, count := r.randrange(3)], [0.5] * 2 * count),
    ),
]


@pytest.mark.parametrize("is_optional", [False, True])
@pytest.mark.parametrize(("hint", "kind", "draw"), KINDS, ids=[str(case[1]) for case in KINDS])
def test_each_type_comes_back_as_it_went_in(hint, kind, draw, is_optional):
    seeded = random.Random(1)
    array = pa.array([None if is_optional and seeded.random() < 0.2 else draw(seeded) for _ in range(4500)], kind)[3:]
    table = imported(array, hint | None if is_optional else hint)
    result = exported(table, sort_by=[table.i])
    assert result.schema.field("v") == pa.field("v", kind, nullable=is_optional)
    assert result["v"].combine_chunks() == array


def test_batches_have_a_row_for_each_copy_of_a_change():
    table = pw.debug.table_from_markdown("""
          | v | __time__ | __diff__
        1 | 7 | 2        | 1
        2 | 7 | 2        | 1
        1 | 7 | 4        | -1
    """)
    assert exported(table, added=(None, "time", "diff")).to_pydict() == {
        "v": [7, 7, 7],
        "time": [2, 2, 4],
        "diff": [1, 1, -1],
    }


def test_ids_are_distinct_across_batches_and_exported_as_text():
    table = imported(pa.array(range(70_000)), int)
    result = exported(table.select(key=table.id), added=("id", None, None))
    assert result["id"] == result["key"]
    assert len(result["id"].unique()) == 70_000


def test_a_column_with_no_one_type_is_not_exported():
    with pytest.raises(TypeError, match="column `v` is Any"):
        exported(table_of(v=("Any", [1])))
