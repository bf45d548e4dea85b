import socket
import sys

import pytest

import thalweg as pw
from fake_drive import ACCOUNT, FakeDrive, Refusal
from helpers import ids, rows
from restarts import config, news
from stepwise import played, reader_threads
from thalweg import _engine
from thalweg.io import _drive


@pytest.fixture
def drive(monkeypatch, tmp_path):
    def resolve_loopback(host, *arguments, resolve=socket.getaddrinfo):
        assert host == "127.0.0.1"
        return resolve(host, *arguments)

    with FakeDrive() as fake:
        monkeypatch.setattr(_drive, "_API_ROOT", fake.api_root)
        monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
        monkeypatch.setenv("no_proxy", "*")
        (tmp_path / "key.json").write_text(fake.key_file())
        fake.put("top", native="folder", parent="root")
        yield fake
    assert not reader_threads()


@pytest.fixture
def read(drive, tmp_path):
    def read(object_id="top", mode="static", **options):
        options |= {"service_user_credentials_file": tmp_path / "key.json", "refresh_interval": 0.01}
        return pw.io.gdrive.read(object_id, mode=mode, **options)

    return read


def described(table, *keys):
    return rows(table.select(*[table.data], **{f"_{key}": table._metadata[key].as_str() for key in keys}))


def failing(*faults, action):
    """Raises each fault once."""
    left = list(faults)

    def before(asked, _):
        if asked == action and left:
            raise left.pop(0)

    return before


def test_folders_are_read_through_all_pages(drive, read):
    odd_id = "it's \\ odd"
    drive.put(odd_id, native="folder")
    drive.put("deep", native="folder", parent=odd_id)
    for n in range(7):
        drive.put(f"f{n}", b"%d" % n, parent=["top", odd_id, "deep"][n % 3])
    drive.put("empty", b"")
    drive.put("trashed", b"no", trashed=True)
    drive.put("elsewhere", b"no", parent="root")
    assert rows(read()) == [(b"",), *[(b"%d" % n,) for n in range(7)]]
    assert rows(read(odd_id, file_name_pattern=["f1*", "f[25].txt"])) == [(b"1",), (b"2",), (b"5",)]
    assert rows(read(file_name_pattern="*.pdf")) == []
    assert ids(read("f3")) == [str(_engine.pointer_from(["f3"]))]


def test_exports_shortcuts_and_large_files(drive, read):
    for kind in ["document", "spreadsheet", "presentation"]:
        drive.put(kind, b"x", native=kind)
    drive.put("form", b"x", native="form")
    drive.put("link", native="shortcut")
    drive.put("large", b"x" * 21)
    drive.put("fitting", b"x" * 20)
    assert described(read(with_metadata=True, object_size_limit=20), "id", "status") == [
        (b"", "form", "skipped_symlinks_not_supported"),
        (b"", "large", "size_limit_exceeded"),
        (b"", "link", "skipped_symlinks_not_supported"),
        (b"x as document", "document", "downloaded"),
        (b"x as presentation", "presentation", "downloaded"),
        (b"x as sheet", "spreadsheet", "downloaded"),
        (b"x" * 20, "fitting", "downloaded"),
    ]
    assert drive.actions("download") == ["fitting"]


def test_a_document_that_is_too_large_to_export(drive, read, caplog):
    drive.put("long", b"x", native="document")
    drive.before = failing(Refusal(403, "exportSizeLimitExceeded"), action="export")
    assert described(read(with_metadata=True), "status") == [(b"", "size_limit_exceeded")]
    assert "'long.txt' is too large for Drive to export" in caplog.text


def test_only_metadata_downloads_nothing(drive, read):
    drive.put("a", b"text", name="résumé")
    [(metadata,)] = rows(read(format="only_metadata"))
    added = {"url": "https://drive.google.com/file/d/a/", "path": "résumé", "status": "downloaded"}
    assert metadata.value == drive.files["a"] | added | {"seen_at": metadata.value["seen_at"]}
    assert drive.actions("download") == []


def test_edits_and_trashing_are_followed(drive, read):
    drive.put("sub", native="folder")
    drive.put("a", b"1")
    steps = [
        lambda: drive.put("a", b"2"),
        lambda: drive.put("b", b"3", parent="sub"),
        lambda: drive.put("sub", native="folder", trashed=True),
        lambda: drive.put("top", native="folder", parent="root", trashed=True),
    ]
    expected = [[(b"1", 1)], [(b"1", -1), (b"2", 1)], [(b"3", 1)], [(b"3", -1)], [(b"2", -1)]]
    assert played(read(mode="streaming"), *steps) == expected
    assert drive.actions("download") == ["a", "a", "b"]


def test_a_restart_fetches_only_what_has_changed(drive, read, tmp_path):
    for file_id in "abc":
        drive.put(file_id, file_id.encode())
    assert len(news(read(), config(tmp_path / "state"))) == 3
    drive.put("a", b"new")
    del drive.files["b"]
    drive.log.clear()
    drive.incomplete_count = 1
    assert news(read(), config(tmp_path / "state")) == [(b"a", -1), (b"b", -1), (b"new", 1)]
    assert drive.actions("download") == ["a"]


@pytest.mark.parametrize(
    ("action", "faults"),
    [
        ("get", [Refusal(403, "userRateLimitExceeded")]),
        ("list", [Refusal(403, "rateLimitExceeded"), Refusal(503, "backendError"), Refusal(404, "notFound")]),
        ("download", [Refusal(429, "rateLimitExceeded"), ConnectionAbortedError()]),
    ],
)
def test_passing_faults_lose_nothing(drive, read, action, faults):
    drive.put("a", b"text")
    drive.before = failing(*faults, action=action)
    assert rows(read()) == [(b"text",)]


@pytest.mark.parametrize("new", [b"bbbbbbbbbb", b"b", b"b" * 30, None])
def test_a_file_that_changes_mid_download_is_never_mixed(drive, read, monkeypatch, new):
    def before(action, _):
        if action == "download" and len(drive.actions("download")) == 1:
            drive.files.pop("a") if new is None else drive.put("a", new)

    monkeypatch.setattr(_drive, "_BLOCK_BYTES", 4)
    drive.put("a", b"aaaaaaaaaa")
    drive.before = before
    assert rows(read()) == ([(new,)] if new else [])


def test_mistakes_fail_at_the_start_by_name(drive, read, tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=f"cannot read 'typo' in Google Drive: .* not shared with {ACCOUNT}"):
        played(read("typo", "streaming"))
    drive.put("a", b"text")
    drive.before = failing(Refusal(403, "cannotDownloadFile"), action="download")
    with pytest.raises(PermissionError, match=r"'a\.txt': Drive answered 403: cannotDownloadFile"):
        rows(read())
    drive.accepts_key = False
    with pytest.raises(PermissionError, match="Google gave no token: invalid_grant"):
        rows(read())
    (tmp_path / "key.json").write_text("{}")
    with pytest.raises(ValueError, match=r"key\.json is not the JSON key of a service account"):
        read()
    monkeypatch.setitem(sys.modules, "googleapiclient", None)
    with pytest.raises(ModuleNotFoundError, match=r"thalweg\[gdrive\]"):
        read()
