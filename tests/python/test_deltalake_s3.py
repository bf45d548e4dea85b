import os
import subprocess
import threading

import deltalake
import pytest

import s3_server
import thalweg as pw
from delta_tables import Keyed, add, run, scripted, stored, watch
from helpers import T, rows
from restarts import config
from servers import free_port
from thalweg.io import _retry
from thalweg.io.deltalake._lake import Lake

needs_minio = pytest.mark.skipif(not s3_server.IS_MINIO, reason="moto checks no keys, and forgets its objects")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with s3_server.S3Server(tmp_path_factory.mktemp("s3")) as running:
        yield running


@pytest.fixture
def uri(request):
    return f"s3://{s3_server.BUCKET}/{request.node.originalname}"


def settings_of(server, **changes):
    given = {"access_key": s3_server.ACCESS_KEY, "secret_access_key": s3_server.SECRET_KEY, "endpoint": server.endpoint}
    return pw.io.s3.AwsS3Settings(region=s3_server.REGION, **given | changes)


def options_of(server):
    return Lake(f"s3://{s3_server.BUCKET}/any", settings_of(server)).options


def test_a_snapshot_is_written_and_read(server, uri, tmp_path):
    table = T("""
          | v   | __time__ | __diff__
        1 | a%b | 2        | 1
        2 | c/d | 2        | 1
        1 | a%b | 4        | -1
        1 | é=1 | 4        | 1
    """)
    options = {"output_table_type": "snapshot", "min_commit_frequency": None, "partition_columns": [table.v]}
    pw.io.deltalake.write(table, uri, s3_connection_settings=settings_of(server), **options)
    run()
    for start in (None, 0):
        options = {"mode": "static", "start_from_timestamp_ms": start}
        assert rows(pw.io.deltalake.read(uri, s3_connection_settings=settings_of(server), **options)) == [
            ("c/d",),
            ("é=1",),
        ]
    assert s3_server.SECRET_KEY not in subprocess.run("env", capture_output=True, text=True).stdout


@pytest.fixture
def outage(server, monkeypatch):
    """Stops the server until a connector has noticed."""
    note_failure, is_down, one_at_a_time = _retry.Retry.note_failure, threading.Event(), threading.Lock()

    def start_again(*arguments):
        with one_at_a_time:
            if is_down.is_set():
                server.start()
                is_down.clear()
        return note_failure(*arguments)

    def begin():
        server.stop()
        is_down.set()

    monkeypatch.setattr(_retry.Retry, "note_failure", start_again)
    yield begin
    assert not is_down.is_set()


@needs_minio
@pytest.mark.parametrize("frequency", [None, 60_000])
def test_a_writer_outlasts_the_server(server, uri, outage, tmp_path, frequency):
    uri += f"/{frequency}"
    table, connect = scripted({"k": 1, "v": "a"}, outage, {"k": 2, "v": "b"})
    pw.io.deltalake.write(table, uri, s3_connection_settings=settings_of(server), min_commit_frequency=frequency)
    connect()
    run(persistence_config=config(tmp_path))
    assert stored(uri, "k", options=options_of(server)) == [(1,), (2,)]


@needs_minio
def test_a_reader_outlasts_the_server(server, uri, outage):
    def add_and_stop():
        add(uri, options={"storage_options": options_of(server)}, b=2)
        outage()

    add(uri, options={"storage_options": options_of(server)}, a=1)
    table = pw.io.deltalake.read(uri, Keyed, s3_connection_settings=settings_of(server))
    assert watch(table, add_and_stop) == [[(1, "a", 1)], [(2, "b", 1)]]


def test_a_commit_whose_answer_was_lost_is_not_repeated(server, uri, monkeypatch):
    write, calls = deltalake.write_deltalake, []

    def lose_answer(table, *arguments, **options):
        calls.append(write(deltalake.DeltaTable(uri, storage_options=options_of(server)), *arguments, **options))
        raise OSError("error sending request")

    monkeypatch.setattr(deltalake, "write_deltalake", lose_answer)
    pw.io.deltalake.write(T("k\n1"), uri, s3_connection_settings=settings_of(server))
    run()
    assert len(calls) == 1
    assert stored(uri, "k", options=options_of(server)) == [(1,)]


@needs_minio
def test_a_wrong_address_or_key_fails_at_the_start(server, uri):
    for place, changes in [
        (uri, {"secret_access_key": "mistaken"}),
        (uri, {"endpoint": f"http://127.0.0.1:{free_port()}"}),
        ("s3://absent/table", {}),
    ]:
        pw.io.deltalake.write(T("k\n1"), place, s3_connection_settings=settings_of(server, **changes))
        with pytest.raises(OSError, match=f"the Delta table {place}") as failure:
            run()
        assert "mistaken" not in str(failure.value)


def test_the_package_is_never_left_to_find_keys_or_an_endpoint(monkeypatch):
    """Only the options are made, so nothing is sent."""
    for variable in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(variable)
    with pytest.raises(ValueError, match="no credentials"):
        assert Lake("s3://bucket/table", None).options
    options = Lake("s3://bucket/table", pw.io.s3.AwsS3Settings(access_key="a", secret_access_key="b")).options
    assert options["aws_endpoint"] == "https://bucket.s3.us-east-1.amazonaws.com"
    assert options["aws_region"] == "us-east-1"
