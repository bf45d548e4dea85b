import csv
import datetime
import gzip
import itertools
import os
import signal
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import thalweg as pw
from faulty_proxy import FaultyProxy
from helpers import ids, rows, start_program
from rejections import outcome
from restarts import Number, commits, config, news, total
from s3_server import ACCESS_KEY, BUCKET, IS_MINIO, REGION, SECRET_KEY, S3Server
from servers import free_port, wait_until
from stepwise import played, reader_threads
from thalweg.internals.parse_graph import G
from thalweg.io import _bucket

_serial_numbers = itertools.count()

AppendOnly = pw.schema_builder({"n": pw.column_definition(dtype=int, append_only=True)})

needs_minio = pytest.mark.skipif(not IS_MINIO, reason="moto checks no keys")


class Folder:
    """A prefix that no other test has."""

    def __init__(self, server):
        self.server = server
        self.prefix = f"t{next(_serial_numbers)}/"
        self.settings = {"bucket_name": BUCKET, "access_key": ACCESS_KEY, "secret_access_key": SECRET_KEY}
        self.settings |= {"region": REGION, "endpoint": server.endpoint}

    def put(self, name, data):
        self.server.put(self.prefix + name, data)

    def numbers(self, **objects):
        """None deletes."""
        for name, values in objects.items():
            if values is None:
                self.server.delete(self.prefix + name)
            else:
                self.put(name, "".join(f"{line}\n" for line in ["n", *values]))

    def step(self, **objects):
        return lambda: self.numbers(**objects)

    def read(self, format="csv", start="", mode="static", **options):
        options = {"schema": Number} | options if format == "csv" else options
        settings = pw.io.s3.AwsS3Settings(**self.settings)
        return pw.io.s3.read(self.prefix + start, format, aws_s3_settings=settings, mode=mode, **options)

    def names(self, format="only_metadata", **options):
        table = self.read(format, with_metadata=True, **options)
        return [path.removeprefix(self.prefix) for (path,) in rows(table.select(path=table._metadata["path"].as_str()))]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as started:
        yield started


@pytest.fixture
def folder(server, monkeypatch):
    """No test sees the credentials of whoever runs it, or leaves a thread."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(pw.io.s3, "_REFRESH_SECONDS", 0.01)
    yield Folder(server)
    wait_until(lambda: not reader_threads(), "the readers to end")


@pytest.fixture
def proxy(folder):
    with FaultyProxy(folder.server.port) as started:
        folder.settings["endpoint"] = started.endpoint
        started.fault_bytes = 1_200_000
        yield started


# Reading as files are read


def test_parquet_objects_give_their_schema_and_their_changes(folder, tmp_path):
    def put(name, values):
        pq.write_table(pa.table({"n": values}), tmp_path / name)
        folder.put(name, (tmp_path / name).read_bytes())

    put("a", [1, 2])
    folder.put("_SUCCESS", "done")
    assert rows(folder.read("parquet")) == [(1,), (2,)]
    assert news(folder.read("parquet"), config(tmp_path / "state")) == [(1, 1), (2, 1)]
    put("a", [1, 3])
    assert news(folder.read("parquet"), config(tmp_path / "state")) == [(2, -1), (3, 1)]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_every_type_makes_the_round_trip(folder, tmp_path, format):
    noon = datetime.datetime(2024, 1, 2, 12, 0, 0, 5)
    columns = {
        "int": (int, -(2**63)),
        "float": (float, 0.1),
        "bool": (bool, True),
        "str": (str, 'é,"\n'),
        "bytes": (bytes, b"\0\xff"),
        "naive": (pw.DateTimeNaive, noon),
        "utc": (pw.DateTimeUtc, noon.replace(tzinfo=datetime.timezone.utc)),
        "duration": (pw.Duration, datetime.timedelta(days=-1)),
        "pointer": (pw.Pointer, pw._engine.pointer_from([1])),
        "json": (pw.Json, pw.Json({"a": [1, None]})),
        "tuple": (tuple[int, str], (1, "a")),
        "array": (np.ndarray, np.array([[1.5, 2.5]])),
        "none": (str | None, None),
    }
    schema = pw.schema_from_types(**{name: hint for name, (hint, _) in columns.items()})
    written = pw.debug.table_from_rows(schema, [tuple(value for _, value in columns.values())])
    pw.io.fs.write(written, tmp_path / "log", format)
    pw.run()
    folder.put("log", (tmp_path / "log").read_bytes())
    assert repr(rows(folder.read(format, schema=schema))) == repr(rows(written))


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("csv", {"schema": pw.schema_from_types(b=str), "csv_settings": pw.io.CsvParserSettings(delimiter=";")}),
        ("json", {"schema": pw.schema_from_types(b=int), "json_field_paths": {"b": "/a/0"}}),
        ("plaintext", {}),
        ("plaintext_by_object", {}),
        ("binary", {}),
    ],
)
@pytest.mark.usefixtures("in_fresh_folder")
def test_rows_and_ids_are_those_of_the_same_files(folder, format, options):
    text = '{"a": [1]}\n{"a": [2]}' if format == "json" else '\ufeffa;b\r\n1;"x\ny"\r\n2;z'
    Path(folder.prefix).mkdir()
    for name, contents in {"one": text, "empty": ""}.items():
        folder.put(name, contents)
        Path(folder.prefix, name).write_bytes(contents.encode())
    files = pw.io.fs.read(folder.prefix, format.replace("object", "file"), mode="static", **options)
    expected = pw.debug.table_to_dicts(files)[1]
    assert pw.debug.table_to_dicts(folder.read(format, **options))[1] == expected
    assert len(ids(files)) >= 2


def test_a_bad_record_names_its_key_line_and_column(folder):
    folder.put("big.csv", "text,n\n" + '"a\nb",1\n' * 200_000 + "é,x\n")
    with pytest.raises(Exception, match=rf'{folder.prefix}big.csv, line 400002, column 3, field "n"'):
        rows(total(folder.read()))


def test_metadata(folder):
    folder.numbers(a=[1])
    [(metadata, _)] = rows(folder.read(with_metadata=True))
    modified_at, seen_at = metadata.value["modified_at"], metadata.value["seen_at"]
    assert 1_700_000_000 < modified_at <= seen_at + 1
    times = {"created_at": None, "modified_at": modified_at, "seen_at": seen_at}
    assert metadata.value == times | {"owner": None, "path": f"{folder.prefix}a", "size": 4}


def test_a_bound_cuts_commits_between_objects(folder):
    folder.numbers(a=[1, 2, 3], b=[4], c=[5], d=[6])
    assert commits(folder.read(max_backlog_size=2), None) == [[(1, 1), (2, 1), (3, 1)], [(4, 1), (5, 1)], [(6, 1)]]


# Which objects


def test_a_path_is_a_raw_prefix(folder):
    for name in ["dat", "dat_z", "data-1", "data.csv", "data/x", "data/y/z.csv", "data2/x", "datb"]:
        folder.put(name, "text")
    assert folder.names(start="data") == ["data-1", "data.csv", "data/x", "data/y/z.csv", "data2/x"]
    assert folder.names(start="data/") == ["data/x", "data/y/z.csv"]
    assert folder.names(start="data.csv") == ["data.csv"]
    assert folder.names(path_filter="*.csv") == ["data.csv", "data/y/z.csv"]
    assert folder.names(path_filter="t*/data/**/[xz]*") == ["data/x", "data/y/z.csv"]
    assert folder.names(path_filter="x") == []


def test_a_prefix_may_end_in_any_character(folder):
    starts = [" ", "!", ".0", "0", "a ", "a0", "é", "😀"]
    for start in starts:
        folder.put(f"{start}x", "text")
    for start in starts:
        assert folder.names(start=start) == [f"{start}x"]


def test_a_listing_of_several_pages_is_one_commit(folder):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: folder.numbers(**{f"k{n}": [n]}), range(1010)))
    assert len(folder.names(start="k")) == 1010
    assert commits(total(folder.read(path_filter="*9")), None) == [[(sum(range(9, 1010, 10)), 1)]]


def test_odd_keys_are_read_and_folder_markers_are_not(folder):
    names = ["a b+c%20&=?#é[*]~'\"<.csv", "back\\slash", "empty", "sub/x"]
    for name in ["", "sub/", "vacant/", *names]:
        folder.put(name, "" if name[-1:] in "/y" else "text")
    assert sorted(folder.names("binary")) == sorted(folder.names()) == names
    assert folder.names(start="a b+c%") == names[:1]
    assert folder.names(start="vacant/") == []


def test_a_key_that_the_client_cannot_fetch_is_not_passed_over(folder):
    folder.put("a\tb", "text")
    with pytest.raises(OSError, match=r"a\tb.*reads no key with a control character"):
        folder.names()


@pytest.mark.skipif(IS_MINIO, reason="MinIO refuses such a key")
def test_nor_is_data_under_a_key_that_ends_in_a_slash(folder):
    folder.put("a/", "text")
    with pytest.raises(OSError, match="may start or end with a slash"):
        folder.names("binary")


# Changes


def test_each_change_gives_the_rows_that_differ(folder):
    folder.numbers(a=[1, 2], b=[3])
    steps = [folder.step(a=[1, 4]), folder.step(a=[1, 5]), folder.step(c=[6]), folder.step(b=None)]
    assert played(folder.read(mode="streaming"), *steps) == [
        [(1, 1), (2, 1), (3, 1)],
        [(2, -1), (4, 1)],  # The size is the same, and usually so is the second.
        [(4, -1), (5, 1)],
        [(6, 1)],
        [(3, -1)],
    ]


def test_retractions_carry_the_old_metadata(folder):
    folder.numbers(a=[1])
    table = folder.read(mode="streaming", with_metadata=True)
    sized = table.select(table.n, size=table._metadata["size"].as_int())
    assert played(sized, folder.step(a=[1, 2]))[1] == [(1, 4, -1), (1, 6, 1), (2, 6, 1)]


def test_append_only_objects_may_only_grow(folder):
    folder.put("a", "n\n1")
    assert played(folder.read(mode="streaming", schema=AppendOnly), folder.step(a=[1, 2])) == [[(1, 1)], [(2, 1)]]
    for step, cause in [
        (folder.step(a=[3, 2]), "what was read from it has changed"),
        (folder.step(a=None), "it was deleted"),
    ]:
        with pytest.raises(Exception, match=f"a is read as append-only, but {cause}"):
            played(folder.read(mode="streaming", schema=AppendOnly), step)


@pytest.mark.parametrize("mode", ["PERSISTING", "OPERATOR_PERSISTING"])
def test_a_restart_fetches_only_what_has_changed(folder, proxy, tmp_path, mode):
    def run(**objects):
        folder.numbers(**objects)
        changes = news(folder.read(), config(tmp_path, mode))
        return changes, [key.removeprefix(folder.prefix) for key in proxy.downloads()]

    assert run(a=[1, 2], b=[3], c=[4]) == ([(1, 1), (2, 1), (3, 1), (4, 1)], ["a", "b", "c"])
    assert run() == ([], [])
    assert run(a=[1, 5], b=None, d=[6]) == ([(2, -1), (3, -1), (5, 1), (6, 1)], ["a", "d"])
    assert run(a=None, c=None, d=None) == ([(1, -1), (4, -1), (5, -1), (6, -1)], [])
    assert not any(SECRET_KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_append_only_objects_grow_from_run_to_run(folder, tmp_path):
    for values in [[1], [1, 2], [1, 2, 3]]:
        folder.numbers(a=values)
        assert news(folder.read(schema=AppendOnly), config(tmp_path)) == [(values[-1], 1)]
    folder.numbers(a=[1, 2, 3, 4])
    assert commits(total(folder.read(schema=AppendOnly)), config(tmp_path)) == [[(10, 1), (6, -1)]]


def test_rows_that_a_run_leaves_out_are_not_retracted(folder, tmp_path):
    folder.numbers(a=[1], b=[2])
    assert news(folder.read(name="in"), config(tmp_path, "UDF_CACHING")) == [(1, 1), (2, 1)]
    folder.numbers(a=None, c=[3])
    assert news(folder.read(name="in"), config(tmp_path, "UDF_CACHING")) == [(3, 1)]


def test_a_changed_program_replays_the_stored_objects(folder, proxy, tmp_path):
    for objects in [{"a": [1, 2], "b": [10]}, {"a": [1, 3]}, {"b": None}]:
        folder.numbers(**objects)
        news(folder.read(), config(tmp_path))
    proxy.downloads()
    folder.numbers(c=[100])
    assert commits(total(folder.read()), config(tmp_path))[-1] == [(104, 1), (4, -1)]
    assert proxy.downloads() == [f"{folder.prefix}c"]


def test_a_killed_run_loses_and_repeats_nothing(folder, tmp_path):
    log = tmp_path / "log.csv"
    program = f"""
        import thalweg as pw
        settings = pw.io.s3.AwsS3Settings(**{folder.settings})
        schema = pw.schema_from_types(n=int)
        pw.io.s3._REFRESH_SECONDS = 0.01
        pw.io.csv.write(pw.io.s3.read({folder.prefix!r}, "csv", aws_s3_settings=settings, schema=schema), {str(log)!r})
        pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem({str(tmp_path / "state")!r})))
    """
    for turn in range(3):
        folder.numbers(**{f"new{turn}": [turn], "changing": [10 + turn], f"new{turn - 1}": None})
        with start_program(program) as process:
            try:
                wait_until(lambda turn=turn: log.exists() and f"\n{10 + turn}," in log.read_text())
                folder.numbers(racing=[20 + turn])
                if turn == 2:
                    wait_until(lambda: "\n22," in log.read_text())
            finally:
                process.kill()
    table = Counter()
    for change in csv.DictReader(log.read_text().splitlines()):
        table[int(change["n"])] += int(change["diff"])
        assert table[int(change["n"])] in (0, 1)
    assert +table == {2: 1, 12: 1, 22: 1}


# Faults


def test_a_cut_download_goes_on_from_where_it_was(folder, proxy):
    folder.numbers(a=range(500_000))
    proxy.faults = [lambda: False] * 2
    assert rows(total(folder.read())) == [(sum(range(500_000)),)]
    assert not proxy.faults
    assert b"range: bytes=" in proxy.sent


def test_a_silent_connection_is_given_up(folder, proxy, monkeypatch):
    monkeypatch.setitem(_bucket._CLIENT_OPTIONS, "read_timeout", "1s")
    folder.numbers(a=[1] * 800_000)
    proxy.faults = [lambda: True]
    assert rows(total(folder.read())) == [(800_000,)]
    assert not proxy.faults


@pytest.mark.parametrize(("values", "expected"), [([2] * 800_000, 1_600_005), ([3], 8), (None, 5)], ids=range(3))
def test_an_object_that_changes_mid_download_is_never_mixed(folder, proxy, values, expected):
    folder.numbers(a=[1] * 800_000, b=[5])
    proxy.faults = [folder.step(a=values)]
    assert rows(total(folder.read())) == [(expected,)]


def test_a_static_read_that_cannot_finish_fails(folder, proxy, monkeypatch):
    monkeypatch.setenv("THALWEG_RETRY_SECONDS", "0")
    folder.numbers(a=[1] * 800_000)
    proxy.faults = [lambda: False] * 10
    proxy.fault_bytes = 10_000
    with pytest.raises(ConnectionError, match=f"cannot read s3://bucket/{folder.prefix}: .*Gave up"):
        rows(folder.read())


def test_the_server_restarts_mid_run(folder, monkeypatch):
    has_failed = threading.Event()
    note_failure = pw.io._retry.Retry.note_failure
    monkeypatch.setattr(pw.io._retry.Retry, "note_failure", lambda *both: has_failed.set() or note_failure(*both))
    folder.numbers(a=[1])

    def restart(proxy):
        target, proxy.target = proxy.target, ("127.0.0.1", free_port())  # Until moto has its objects back.
        folder.server.stop()
        assert has_failed.wait(60)
        folder.server.start()
        folder.numbers(a=[1], b=[2])
        proxy.target = target

    with FaultyProxy(folder.server.port) as proxy:
        folder.settings["endpoint"] = proxy.endpoint
        assert played(folder.read(mode="streaming"), lambda: restart(proxy)) == [[(1, 1)], [(2, 1)]]


def test_ctrl_c_ends_the_wait_for_a_download(folder, proxy):
    folder.numbers(a=[1] * 800_000)
    has_stalled = threading.Event()
    proxy.faults = [lambda: has_stalled.set() or True]
    program = f"""
        import signal, thalweg as pw
        signal.signal(signal.SIGINT, signal.default_int_handler)
        settings = pw.io.s3.AwsS3Settings(**{folder.settings})
        pw.io.null.write(pw.io.s3.read({folder.prefix!r}, "plaintext", aws_s3_settings=settings))
        from thalweg.io import _bucket
        _bucket._CLIENT_OPTIONS["read_timeout"] = "1h"
        pw.run()
    """
    with start_program(program) as process:
        try:
            assert has_stalled.wait(60)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_nothing_is_left_on_disk(folder, tmp_path, monkeypatch):
    def open_files():
        paths = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
        return [path for path in paths if path.startswith(str(tmp_path))]

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    folder.numbers(a=[1])
    seen = []
    pw.io.subscribe(folder.read(), lambda **_: seen.append((len(open_files()), list(tmp_path.iterdir()))))
    pw.run()
    assert (seen, open_files()) == ([(1, [])], [])


@pytest.mark.parametrize(
    ("setting", "kind", "cause"),
    [
        ("bucket_name", FileNotFoundError, "cannot read s3://wrong/.*NoSuchBucket"),
        pytest.param("secret_access_key", PermissionError, "SignatureDoesNotMatch", marks=needs_minio),
        ("endpoint", ConnectionError, r"127\.0\.0\.1.*refused"),
    ],
)
def test_a_wrong_setting_fails_at_the_start(folder, setting, kind, cause):
    folder.settings[setting] = f"http://127.0.0.1:{free_port()}" if setting == "endpoint" else "wrong"
    pw.io.null.write(folder.read(mode="streaming"))
    with pytest.raises(kind, match=cause) as failure:
        pw.run()
    assert ACCESS_KEY not in str(failure.value)
    assert failure.value.__suppress_context__


def test_a_prefix_with_no_keys(folder, caplog):
    with pytest.raises(FileNotFoundError, match="no key starts with that"):
        rows(folder.read())
    G.clear()
    adder = threading.Thread(
        target=lambda: wait_until(lambda: "no key starts" in caplog.text) and folder.numbers(a=[1])
    )
    adder.start()
    assert played(folder.read(mode="streaming")) == [[(1, 1)]]
    adder.join()


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    with pytest.raises(ModuleNotFoundError, match=r"thalweg\[object-stores\]"):
        rows(folder.read())


# Providers


def test_minio(folder):
    folder.numbers(a=[1])
    settings = pw.io.minio.MinIOSettings(folder.server.endpoint, BUCKET, ACCESS_KEY, SECRET_KEY, region=REGION)
    assert rows(pw.io.minio.read(f"s3://bucket/{folder.prefix}", settings, "csv", schema=Number, mode="static")) == [
        (1,)
    ]
    assert SECRET_KEY not in repr(settings)


@pytest.mark.parametrize(
    ("provider", "kind", "region", "endpoint"),
    [
        ("digital_ocean", "DigitalOceanS3Settings", "ams3", "https://b.ams3.digitaloceanspaces.com"),
        ("wasabi", "WasabiS3Settings", "eu-west-1", "https://b.s3.eu-west-1.wasabisys.com"),
    ],
)
def test_other_providers_are_reached_by_region(monkeypatch, provider, kind, region, endpoint):
    calls = []
    monkeypatch.setattr(pw.io.s3, "read", lambda **arguments: calls.append(arguments))
    monkeypatch.setattr("obstore.store.S3Store", lambda *_, **options: options)  # So nothing can connect.
    read = getattr(pw.io.s3, f"read_from_{provider}")
    settings = getattr(pw.io.s3, kind)("b", access_key="k", secret_access_key="s", region=region)
    read("data/", settings, "binary", mode="static")
    assert (calls[0]["path"], calls[0]["format"], calls[0]["mode"]) == ("data/", "binary", "static")
    options = calls[0]["aws_s3_settings"]._connect("b", "", {})
    assert (options["aws_endpoint_url_s3"], options["region"]) == (endpoint, region)
    settings.region = "not/a region"
    with pytest.raises(ValueError, match="needs the name of the bucket's region"):
        read("data/", settings, "binary")


def test_objects_are_read_as_people_save_them_and_bad_rows_are_listed(folder):
    folder.put("a.csv.gz", gzip.compress("Title\nx;N\né;1\né;oops\n".encode("cp1252")))
    table = folder.read(start="a", encoding="cp1252", name="lake")
    kept, [(source, position, row)] = outcome(table, "source", "position", "row")
    assert (kept, source, position["line"], row) == ([(1,)], "lake", 4, "é;oops")
    assert position["path"].endswith("a.csv.gz")
    folder.put("b.json", '[{"n": 1},\n {"n": 2}]')
    assert rows(folder.read("json", "b", schema=Number)) == [(1,), (2,)]
