import os
import time
import warnings

import pytest

import thalweg as pw
from helpers import ids, rows
from restarts import config, news
from stepwise import played
from thalweg.io import _objects

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It imports pkg_resources.
    import fs.errors
    from fs.memoryfs import MemoryFS
    from fs.osfs import OSFS
    from fs.zipfs import ZipFS

read = pw.io.pyfilesystem.read


def test_an_archive_is_read_with_its_metadata(tmp_path):
    with ZipFS(str(tmp_path / "a.zip"), write=True) as archive:
        archive.makedirs("in/deep").writebytes("é.bin", b"\0\xff")
        archive.writebytes("outside", b"no")
    with ZipFS(str(tmp_path / "a.zip")) as archive:
        [(metadata, data)] = rows(read(archive, path="in", mode="static", with_metadata=True))
    assert data == b"\0\xff"
    assert [metadata.value[key] for key in ("path", "name", "size")] == ["in/deep/é.bin", "é.bin", 2]


def test_ids_are_those_of_pathway():
    with MemoryFS() as memory:
        memory.writebytes("a", b"text")
        assert ids(read(memory, mode="static", format="only_metadata")) == ["^HJRW9JY0344TH26PV6EJDH04GG"]


def test_changes_are_followed(tmp_path):
    def save(name, data):
        (tmp_path / "staged").write_bytes(data)
        (tmp_path / "staged").replace(tmp_path / "in" / name)

    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "broken").symlink_to("nowhere")
    save("a", b"1")
    steps = [lambda: save("a", b"2"), lambda: save(os.fsdecode(b"\xff"), b"3"), (tmp_path / "in" / "a").unlink]
    with OSFS(str(tmp_path / "in")) as folder:
        changes = played(read(folder, refresh_interval=0.01), *steps)
    assert changes == [[(b"1", 1)], [(b"1", -1), (b"2", 1)], [(b"3", 1)], [(b"2", -1)]]


def test_an_edit_within_one_tick_of_the_clock_is_seen(monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    with MemoryFS() as memory:
        memory.writebytes("a", b"1")

        def edit():
            with memory.openbin("a", "r+") as file:
                file.write(b"2")

        assert played(read(memory, refresh_interval=0.01), edit)[1] == [(b"1", -1), (b"2", 1)]


def test_a_lost_connection_deletes_nothing(tmp_path):
    class Flaky(MemoryFS):
        failure_count = 0

        def scandir(self, path, *arguments):
            if path == "sub" and self.failure_count:
                self.failure_count -= 1
                raise fs.errors.RemoteConnectionError(path)
            return super().scandir(path, *arguments)

    with Flaky() as memory:
        memory.writebytes("a", b"1")
        memory.makedir("sub").writebytes("b", b"2")
        assert news(read(memory, mode="static"), config(tmp_path)) == [(b"1", 1), (b"2", 1)]
        memory.writebytes("a", b"three")
        memory.failure_count = 1
        assert news(read(memory, mode="static"), config(tmp_path)) == [(b"1", -1), (b"three", 1)]


def test_a_file_that_is_saved_mid_read_is_read_again(monkeypatch):
    def write_and_save(download, block, write=_objects.Download.write):
        write(download, block)
        if block == b"old":
            memory.writebytes("a", b"longer")

    monkeypatch.setattr(_objects.Download, "write", write_and_save)
    with MemoryFS() as memory:
        memory.writebytes("a", b"old")
        assert rows(read(memory, mode="static")) == [(b"longer",)]


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="must be a file system"):
        read("mem://")
    with MemoryFS() as memory:
        with pytest.raises(FileNotFoundError, match="cannot read typo in the MemoryFS: there is no such folder"):
            rows(read(memory, path="typo", mode="static"))
        assert rows(read(memory, mode="static")) == []
