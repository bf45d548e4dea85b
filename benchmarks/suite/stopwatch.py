"""Times blocks of code, and can have perf record just those."""

import contextlib
import gc
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

Seconds = dict[str, float]  # By clock: "cpu", which counts all threads, and "wall".
CLOCKS = ("cpu", "wall")


def least(timings: list[Seconds]) -> Seconds:
    return {clock: min(timing[clock] for timing in timings) for clock in CLOCKS}


class Stopwatch:
    @contextlib.contextmanager
    def timing(self) -> Iterator[Seconds]:
        """What it gives is filled in when the block ends."""
        seconds: Seconds = {}
        gc.collect(1)
        cpu, wall = time.process_time(), time.perf_counter()
        yield seconds
        seconds.update(cpu=time.process_time() - cpu, wall=time.perf_counter() - wall)


class Profiler(Stopwatch):
    def __init__(self, output: Path) -> None:
        (commands, self._commands), (self._replies, replies) = os.pipe(), os.pipe()
        control = ["--delay=-1", f"--control=fd:{commands},{replies}"]
        command = ["perf", "record", "--quiet", "-g", f"--pid={os.getpid()}", f"--output={output}", *control]
        self._perf = subprocess.Popen(command, pass_fds=(commands, replies), stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)

    def _tell(self, command: bytes) -> None:
        os.write(self._commands, command + b"\n")
        if not os.read(self._replies, 16):
            raise SystemExit("perf has ended. See whether `perf record true` works")

    @contextlib.contextmanager
    def timing(self) -> Iterator[Seconds]:
        self._tell(b"enable")
        with super().timing() as seconds:
            yield seconds
        self._tell(b"disable")

    def close(self) -> None:
        self._perf.terminate()
        self._perf.wait()
