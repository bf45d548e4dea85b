"""Starts jobs of several processes, as users do."""

import contextlib
import csv
import os
import signal
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

from servers import wait_until

PRELUDE = """\
import os, sys, time
import pathway as pw
rank = int(os.environ.get("PATHWAY_PROCESS_ID", "0"))
with open(f"pid {rank}.new", "w") as file:
    file.write(str(os.getpid()))
os.rename(f"pid {rank}.new", f"pid {rank}")
"""


@contextlib.contextmanager
def started(folder, source, *options, launcher=(), **variables):
    """Whatever is left of it is ended afterwards."""
    (folder / "job.py").write_text(PRELUDE + textwrap.dedent(source))
    for path in folder.glob("pid *"):
        path.unlink()
    command = [*launcher, sys.executable, "-m", "pathway", *map(str, options), sys.executable, "job.py"]
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        try:
            yield job
        finally:
            job.terminate()


def outcome(folder, source, *options, **variables):
    with started(folder, source, *options, **variables) as job:
        output, errors = job.communicate(timeout=120)
    return subprocess.CompletedProcess(options, job.returncode, output, errors)


def spawned(folder, source, count, **variables):
    """The output of a job that must succeed."""
    job = outcome(folder, source, "spawn", "-n", count, **variables)
    assert job.returncode == 0, job.stderr
    return job.stdout


def process_id(folder, rank):
    return int(wait_until(lambda: (path := folder / f"pid {rank}").exists() and path.read_text()))


def is_gone(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def net_rows(path):
    """What a change log adds up to, so far."""
    text = path.read_text() if path.exists() else ""
    net = Counter()
    for *row, _, diff in list(csv.reader(text.rpartition("\n")[0].splitlines()))[1:]:
        net[tuple(row)] += int(diff)
    return {row: count for row, count in net.items() if count}
