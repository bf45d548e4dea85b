"""The pages of the manual, and ways to run their snippets."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import thalweg as pw

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_SECONDS_TO_WAIT = 30


def blocks(path):
    """The language and the text of each fenced block. Sessions are left to test_docstrings.py."""
    found = re.findall(r"^```(\w*)\n(.*?)^```$", path.read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if not text.startswith(">>>")]


def write(path, *lines):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def changes(text):
    """The lines in a fixed order, with each commit's time replaced by its rank."""
    times = sorted(set(re.findall(r"\b\d{13}\b", text)))
    return sorted(re.sub(r"\b\d{13}\b", lambda time: f"t{times.index(time[0])}", text).splitlines())


def shell(script):
    """Its output. `python` is this interpreter."""
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    return subprocess.run(["sh", "-ec", script], env=variables, stdout=subprocess.PIPE, text=True, timeout=30).stdout


class Page:
    """Runs a page's snippets, which share their names. In them, `pw.run` returns once it has caught up."""

    def __init__(self, path, monkeypatch, stack):
        self.unused = blocks(path)
        self._names = {"__name__": "__main__", "pw": pw}
        self._path = path
        self._stack = stack
        monkeypatch.setattr(pw, "run", self.start)

    def __getitem__(self, name):
        return self._names[name]

    def take(self, language, replacing=()):
        """The next snippet. `replacing` puts the test's own servers in place of those that it names."""
        block = next(block for block in self.unused if block[0] == language)
        self.unused.remove(block)
        text = block[1]
        for old, new in dict(replacing).items():
            assert old in text
            text = text.replace(old, str(new))
        return text

    def run(self, replacing=(), **given):
        """Runs the next Python snippet. `given` has the names that it takes for granted."""
        self._names |= given
        exec(compile(self.take("python", replacing), f"<{self._path.name}>", "exec"), self._names)

    def start(self, **options):
        self.running = self._stack.enter_context(pw.start(**options))
        self.running.wait(_SECONDS_TO_WAIT)


class Terminal(contextlib.AbstractContextManager):
    """Follows a transcript, and waits for each output. In it, a command with a comment keeps running until `^C`."""

    _program = None

    def follow(self, transcript):
        for command, shown in re.findall(r"^(\$ .*|\^C)\n((?:[^$^].*\n)*)", transcript, re.MULTILINE):
            if command == "^C":
                self._program.send_signal(signal.SIGINT)
                assert self._program.wait(_SECONDS_TO_WAIT) == -signal.SIGINT
            elif "  # " in command:
                self._program = subprocess.Popen([sys.executable, *shlex.split(command, comments=True)[2:]])
            else:
                self._expect(command.removeprefix("$ "), changes(shown))

    def _expect(self, command, expected):
        deadline = time.monotonic() + _SECONDS_TO_WAIT
        while (found := changes(shell(command))) != expected:
            is_running = self._program and self._program.poll() is None
            assert is_running and time.monotonic() < deadline, f"{command} gave {found}, not {expected}"
            time.sleep(0.02)

    def __exit__(self, *_):
        if self._program:
            self._program.kill()
            self._program.wait()
