"""Watched files, changed by the programs that people really use."""

import contextlib
import fileinput
import json
import os
import pty
import select
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

import thalweg as pw

PATIENCE_S = 30
PROGRAM = """
import thalweg as pw

limits = pw.io.csv.read("in", schema=pw.schema_from_types(name=str, limit=int))
pw.io.jsonlines.write(limits, "out.jsonl")
pw.run()
"""
BEFORE = "name,limit\nA,9\nB,5\n"
AFTER = BEFORE.replace("9", "7")


class Follower:
    """The program above, running in `folder`."""

    def __init__(self, folder: Path, process: subprocess.Popen[str]) -> None:
        self.log = folder / "out.jsonl"
        self.process = process

    def commits(self) -> list[list[tuple[str, int, int]]]:
        text = self.log.read_text() if self.log.exists() else ""
        by_time: dict[int, list[tuple[str, int, int]]] = {}
        for change in map(json.loads, text.split("\n")[:-1]):
            by_time.setdefault(change["time"], []).append((change["name"], change["limit"], change["diff"]))
        return list(by_time.values())

    def await_change(self, change: tuple[str, int, int]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not any(change in commit for commit in self.commits()):
            assert self.process.poll() is None, self.process.communicate()[1]
            assert time.monotonic() < deadline, self.commits()
            time.sleep(0.005)


@contextlib.contextmanager
def following(folder: Path) -> Iterator[Follower]:
    with subprocess.Popen([sys.executable, "-c", PROGRAM], cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Follower(folder, process)
        finally:
            process.kill()


def installed(*names: str) -> str:
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


def vim(settings: str) -> Callable[[Path], None]:
    def save(path: Path) -> None:
        commands = ["-c", f"set backupskip= {settings}", "-c", "%s/9/7/", "-c", "wq"]
        program = installed("vim.tiny", "vim")
        subprocess.run([program, "-u", "NONE", "-i", "NONE", "-N", "-es", *commands, path], check=True)

    return save


def nano(path: Path) -> None:
    command = [installed("nano"), "--ignorercfiles", "--locking", "--backup", "--saveonexit", "+2,3", str(path)]
    keyboard, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "vt100"}
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=environment) as editor:
        screen = b""
        while b"B,5" not in screen:
            assert select.select([keyboard], [], [], PATIENCE_S)[0]
            screen += os.read(keyboard, 4096)
        os.write(keyboard, b"\x04" + b"7" + b"\x18")  # Delete, type, exit.
        while editor.poll() is None:
            if select.select([keyboard], [], [], 0.01)[0]:
                os.read(keyboard, 4096)
    os.close(keyboard)
    os.close(terminal)


def sed(path: Path) -> None:
    subprocess.run([installed("gsed", "sed"), "-i", "s/9/7/", path], check=True)


def git_checkout(path: Path) -> None:
    staging = path.parent.with_name("staging")
    staging.mkdir()
    (staging / path.name).write_text(AFTER)
    git = [installed("git"), f"--git-dir={path.parent.with_name('repository')}", "--work-tree=."]
    for folder, *arguments in [(staging, "init"), (staging, "add", "."), (path.parent, "checkout", "--", ".")]:
        subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)


def python_in_place(path: Path) -> None:
    with path.open("w") as file:
        for line in AFTER.splitlines(keepends=True):
            file.write(line)
            file.flush()


def python_fileinput(path: Path) -> None:
    with fileinput.input(path, inplace=True) as lines:
        for line in lines:
            sys.stdout.write(line.replace("9", "7"))


def python_staged(path: Path) -> None:
    staged = path.with_suffix(".tmp")
    staged.write_text(AFTER)
    staged.replace(path)


EDITORS = {
    "vim_renaming": vim("writebackup backupcopy=auto"),
    "vim_copying": vim("writebackup backupcopy=yes"),
    "vim_keeping_a_backup": vim("backup backupcopy=no"),
    "nano": nano,
    "sed": sed,
    "git_checkout": git_checkout,
    "python_in_place": python_in_place,
    "python_fileinput": python_fileinput,
    "python_staged": python_staged,
}


@pytest.mark.parametrize("editor", EDITORS)
def test_a_save_is_one_commit(tmp_path: Path, editor: str) -> None:
    path = tmp_path / "in" / "limits.csv"
    path.parent.mkdir()
    path.write_text(BEFORE)
    with following(tmp_path) as follower:
        follower.await_change(("B", 5, 1))
        EDITORS[editor](path)
        assert path.read_text() == AFTER
        follower.await_change(("A", 7, 1))
        # Staging names wait longest, so once this one is in, whatever the editor left behind would be too.
        path.with_name("last.tmp").write_text("name,limit\nlast,0\n")
        follower.await_change(("last", 0, 1))
        assert follower.commits()[1:] == [[("A", 9, -1), ("A", 7, 1)], [("last", 0, 1)]]


def test_a_bad_record_names_its_place_and_the_way_on(tmp_path: Path) -> None:
    path = tmp_path / "in" / "limits.csv"
    path.parent.mkdir()
    path.write_text(BEFORE)
    with following(tmp_path) as follower:
        follower.await_change(("B", 5, 1))
        with path.open("a") as file:
            file.write("C,1\nD,high\n")
        message = follower.process.communicate(timeout=PATIENCE_S)[1]
    assert follower.process.returncode == 1
    assert 'in/limits.csv, line 5, column 3, field "limit"' in message
    assert 'bad_rows="reject"' in message
    assert len(follower.commits()) == 1


@pytest.mark.parametrize(("path", "warns"), [("inn", True), ("in", False), ("inn/*.csv", False)])
def test_a_path_that_may_be_mistyped_gets_a_warning(tmp_path, caplog, path, warns) -> None:
    (tmp_path / "in").mkdir()
    pw.io.null.write(pw.io.plaintext.read(tmp_path / path))
    with pw.start() as run:
        run.wait()
    assert ("there is no such file or folder. The run waits for one" in caplog.text) == warns
