"""Runs a program in a terminal, and keeps what that would show."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios

import pyte

from servers import wait_until


def _take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Terminal:
    """A context manager. `sent` has every byte that the program has written."""

    def __init__(self, *arguments, columns=100, lines=30, **variables):
        self.screen = pyte.Screen(columns, lines)
        self.sent = b""
        self._stream = pyte.ByteStream(self.screen)
        self._own, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        self.process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
            env=os.environ | {"TERM": "xterm-256color", "PYTHONUTF8": "1"} | variables,
            start_new_session=True,
            preexec_fn=_take_terminal,
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._own)

    def lines(self):
        """Those on the screen now, down to the last that is not blank."""
        while select.select([self._own], [], [], 0)[0]:
            try:
                received = os.read(self._own, 65536)
            except OSError:
                break
            self.sent += received
            self._stream.feed(received)
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip().splitlines()

    def await_line(self, *words):
        """The first line to show that has all the words."""
        return wait_until(lambda: next((line for line in self.lines() if all(map(line.count, words))), None), words)

    def type(self, text):
        os.write(self._own, text.encode())

    def last_lines(self):
        wait_until(lambda: (self.lines(), self.process.poll())[1] is not None, "the program's end")
        return self.lines()
