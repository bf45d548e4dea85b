import datetime as dt
import decimal
import os
import shutil
import struct

import deltalake
import pyarrow as pa
import pytest

import thalweg as pw
from delta_tables import Keyed, actions, add, append_entry, run, watch
from helpers import ids, rows
from rejections import outcome
from restarts import commits, config

Keyless = pw.schema_from_types(k=int, v=str)
APPEND_ONLY = {"configuration": {"delta.appendOnly": "true"}}


def static(path, schema=Keyed, **options):
    return pw.io.deltalake.read(path, schema, mode="static", **options)


def test_each_version_is_one_commit_and_compactions_are_none(tmp_path):
    add(tmp_path, a=1, b=2)
    add(tmp_path, c=3)
    table = deltalake.DeltaTable(tmp_path)

    def compact_and_add():
        assert table.optimize.compact()["numFilesRemoved"] > 1
        add(tmp_path, d=4)

    assert watch(
        pw.io.deltalake.read(tmp_path, Keyed),
        lambda: table.update(new_values={"v": "B"}, predicate="k = 2"),
        compact_and_add,
        lambda: deltalake.DeltaTable(tmp_path).delete("k = 1"),
        lambda: add(tmp_path, "overwrite", e=3),
    ) == [
        [(1, "a", 1), (2, "b", 1), (3, "c", 1)],
        [(2, "B", 1), (2, "b", -1)],
        [(4, "d", 1)],
        [(1, "a", -1)],
        [(2, "B", -1), (3, "c", -1), (3, "e", 1), (4, "d", -1)],
    ]


def test_ids_come_from_the_key_which_must_not_repeat(tmp_path):
    add(tmp_path, a=1)
    assert ids(static(tmp_path)) == ids(pw.debug.table_from_rows(Keyed, [(1, "a")]))
    add(tmp_path, b=1)
    with pytest.raises(KeyError, match="the Delta table"):
        rows(static(tmp_path))
    assert rows(static(tmp_path, Keyless)) == [(1, "a"), (1, "b")]


@pytest.mark.parametrize("mapping", ["none", "name"])
def test_narrow_types_are_read_from_files_and_from_partitions(tmp_path, mapping):
    noon = dt.datetime(2024, 2, 29, 12, 0, 0, 5)
    columns = {
        "byte": (pa.int8(), int, -3, -3),
        "single": (pa.float32(), float, 1.5, 1.5),
        "money": (pa.decimal128(5, 2), str, decimal.Decimal("1.10"), "1.10"),
        "flag": (pa.bool_(), bool, True, True),
        "text": (pa.string(), str, "a/b %41:é", "a/b %41:é"),
        "day": (pa.date32(), pw.DateTimeNaive, noon.date(), dt.datetime(2024, 2, 29)),
        "naive": (pa.timestamp("us"), pw.DateTimeNaive, noon, noon),
        "utc": (pa.timestamp("us", "UTC"), pw.DateTimeUtc, noon, noon.replace(tzinfo=dt.timezone.utc)),
        "absent": (pa.int32(), int | None, None, None),
    }
    schema = pw.schema_from_dict({"k": int} | {name: column[1] for name, column in columns.items()})
    expected = [column[3] for column in columns.values()]
    for path, partition_by in [(tmp_path / "flat", None), (tmp_path / "split", list(columns))]:

        def write(key, path=path, partition_by=partition_by):
            row = pa.table({"k": [key]} | {name: pa.array([column[2]], column[0]) for name, column in columns.items()})
            settings = {"delta.columnMapping.mode": mapping, "delta.appendOnly": "true"}
            deltalake.write_deltalake(path, row, mode="append", partition_by=partition_by, configuration=settings)

        write(1)
        assert watch(pw.io.deltalake.read(path, schema), lambda: write(2)) == [[(1, *expected, 1)], [(2, *expected, 1)]]


def _inline_vector(*deleted):
    """A 64-bit roaring bitmap with one array container, in Z85."""
    bitmap = struct.pack(f"<IQIIIHHI{len(deleted)}H", 1681511377, 1, 0, 12346, 1, 0, len(deleted) - 1, 16, *deleted)
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    words = struct.iter_unpack(">I", bitmap + bytes(-len(bitmap) % 4))
    text = "".join(digits[word // 85**place % 85] for (word,) in words for place in range(4, -1, -1))
    return {"storageType": "i", "pathOrInlineDv": text, "sizeInBytes": len(bitmap), "cardinality": len(deleted)}


def test_deletion_vectors_delete(tmp_path):
    add(tmp_path, options={"configuration": {"delta.enableDeletionVectors": "true"}}, a=1, b=2, c=3, d=4)
    [file] = actions(tmp_path, 0, "add")
    first, second = (file | {"deletionVector": _inline_vector(*deleted)} for deleted in [(1,), (1, 2)])
    assert watch(
        pw.io.deltalake.read(tmp_path, Keyed),
        lambda: append_entry(tmp_path, {"remove": file}, {"add": first}),
        lambda: append_entry(tmp_path, {"remove": first}, {"add": second}),
    )[1:] == [[(2, "b", -1)], [(3, "c", -1)]]
    assert rows(static(tmp_path)) == [(1, "a"), (4, "d")]


def test_a_removal_need_not_give_its_partition(tmp_path):
    add(tmp_path, options={"partition_by": "v"}, a=1)
    removal = {"remove": {"path": actions(tmp_path, 0, "add")[0]["path"], "dataChange": True}}
    assert watch(pw.io.deltalake.read(tmp_path, Keyed), lambda: append_entry(tmp_path, removal))[1] == [(1, "a", -1)]


def test_a_column_that_was_added_is_none_in_older_files(tmp_path):
    add(tmp_path, a=1)
    deltalake.write_deltalake(tmp_path, pa.table({"k": [2], "n": [5]}), mode="append", schema_mode="merge")
    assert rows(static(tmp_path, pw.schema_from_types(k=int, n=int | None))) == [(1, None), (2, 5)]
    with pytest.raises(ValueError, match=r"\.parquet, row 1: column `n` holds a null"):
        rows(static(tmp_path, pw.schema_from_types(n=int)))


@pytest.mark.parametrize(
    ("options", "start_seconds", "expected"),
    [(APPEND_ONLY, 50, [1, 2, 3]), (APPEND_ONLY, 200, [3]), (APPEND_ONLY, 999, []), (None, 250, [1, 2, 3])],
)
def test_a_start_time_skips_only_what_is_append_only(tmp_path, options, start_seconds, expected):
    for version in range(3):
        add(tmp_path, options=options, a=version + 1)
        os.utime(tmp_path / "_delta_log" / f"{version:020}.json", (100 * (version + 1),) * 2)
    assert [k for k, _ in rows(static(tmp_path, start_from_timestamp_ms=1000 * start_seconds))] == expected
    if not options:
        table = pw.io.deltalake.read(tmp_path, Keyed, start_from_timestamp_ms=1000 * start_seconds)
        assert watch(table, lambda: None) == [[(1, "a", 1), (2, "a", 1)], [(3, "a", 1)]]


def test_an_empty_table_ends(tmp_path):
    add(tmp_path)
    assert rows(static(tmp_path)) == []


def test_a_persisted_run_goes_on_from_its_version(tmp_path):
    lake, state = tmp_path / "lake", config(tmp_path / "state")
    add(lake, a=1, b=2)
    assert commits(static(lake), state) == [[(1, "a", 1), (2, "b", 1)]]
    assert commits(static(lake), state) == []
    add(lake, c=3, d=4)
    deltalake.DeltaTable(lake).delete("k = 1 or k = 3")
    assert commits(static(lake), state) == [[(1, "a", -1), (4, "d", 1)]]
    add(lake, e=5)
    assert watch(pw.io.deltalake.read(lake, Keyed), persistence_config=state) == [[(5, "e", 1)]]


def test_keyless_rows_get_new_ids_in_each_run(tmp_path):
    keys = []
    for _ in range(3):
        add(tmp_path / "lake", a=1, b=1)
        pw.io.subscribe(static(tmp_path / "lake", Keyless), lambda key, **_: keys.append(key))
        run(persistence_config=config(tmp_path / "state"))
    assert len(keys) == len(set(keys)) == 6


def _vacuum(lake):
    deltalake.DeltaTable(lake).vacuum(0, dry_run=False, enforce_retention_duration=False)


def _clean_log(lake):
    add(lake, c=3)
    deltalake.DeltaTable(lake).create_checkpoint()
    for version in (0, 1):
        (lake / "_delta_log" / f"{version:020}.json").unlink()


def _replace(lake):
    shutil.rmtree(lake)
    add(lake, z=9)


@pytest.mark.parametrize(
    ("damage", "cause"), [(_vacuum, "If a vacuum"), (_clean_log, "no longer has version"), (_replace, "a new one")]
)
def test_changes_that_can_no_longer_be_read_are_an_error(tmp_path, damage, cause):
    lake, state = tmp_path / "lake", config(tmp_path / "state")
    add(lake, a=1)
    commits(static(lake), state)
    add(lake, "overwrite", b=2)
    damage(lake)
    with pytest.raises((FileNotFoundError, ValueError), match=cause):
        commits(static(lake), state)


def test_a_table_that_goes_while_it_is_followed_ends_the_run(tmp_path):
    add(tmp_path / "lake", a=1)
    with pytest.raises(FileNotFoundError, match="no Delta table"):
        watch(pw.io.deltalake.read(tmp_path / "lake", Keyed), lambda: (tmp_path / "lake").rename(tmp_path / "old"))


def test_removals_need_a_key(tmp_path):
    add(tmp_path, a=1)
    with pytest.raises(ValueError, match="needs a schema that has a primary key"):
        watch(pw.io.deltalake.read(tmp_path, Keyless))
    with pytest.raises(ValueError, match=r"version 1 .* removes rows"):
        table = pw.io.deltalake.read(tmp_path, Keyless.update_properties(append_only=True))
        watch(table, lambda: add(tmp_path, "overwrite", b=2))


def test_mistakes_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=f"no Delta table at {tmp_path}/typo"):
        rows(static(tmp_path / "typo"))
    assert not (tmp_path / "typo").exists()
    add(tmp_path, a=1)
    with pytest.raises(ValueError, match="needs a schema"):
        static(tmp_path, None)
    with pytest.raises(ValueError, match="'w'"):
        rows(static(tmp_path, pw.schema_from_types(w=int)))
    with pytest.raises(TypeError, match="column `v` is declared int, but holds string"):
        rows(static(tmp_path, pw.schema_from_types(v=int)))
    with pytest.raises(ValueError, match="gs://"):
        static("gs://bucket/table")
    [file] = actions(tmp_path, 0, "add")
    (tmp_path / file["path"]).write_text("not Parquet")
    with pytest.raises(ValueError, match=f"cannot read the file {file['path']}"):
        rows(static(tmp_path))


def test_structs_under_column_mapping_are_refused(tmp_path):
    settings = {"delta.columnMapping.mode": "name"}
    deltalake.write_deltalake(tmp_path, pa.table({"s": [{"a": 1}]}), configuration=settings)
    with pytest.raises(ValueError, match="column mapping"):
        rows(static(tmp_path, pw.schema_from_types(s=pw.Json)))


def test_a_row_that_does_not_fit_can_be_rejected(tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"k": [1, 2], "v": ["a", None]}))
    assert outcome(static(tmp_path, Keyless), "reason", "column") == ([(1, "a")], [("malformed", "v")])
