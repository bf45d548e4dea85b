"""Runs one static case on Pathway, in a process of its own interpreter."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.feather

from .cases import all_cases
from .static import Job
from .stopwatch import Seconds, Stopwatch

_LIMIT_S = 600


def measure(python: str, name: str, count: int, seed: int) -> tuple[Seconds, pa.Table] | None:
    """None if Pathway cannot run the case, or takes too long."""
    with tempfile.TemporaryDirectory() as folder:
        command = [python, "-m", __name__, name, str(count), str(seed), folder]
        try:
            subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, timeout=_LIMIT_S, check=True)
        except subprocess.SubprocessError:
            return None
        return json.loads(Path(folder, "seconds").read_text()), pyarrow.feather.read_table(Path(folder, "result"))


def _main(name: str, count: str, seed: str, folder: str) -> None:
    case = all_cases()[name]
    job = Job(case, case.generate(int(count), int(seed)), Path(folder))
    seconds, result = job.measure("pathway", 1, Stopwatch())
    Path(folder, "seconds").write_text(json.dumps(seconds))
    pyarrow.feather.write_feather(result, Path(folder, "result"))


if __name__ == "__main__":
    _main(*sys.argv[1:])
