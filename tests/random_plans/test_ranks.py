"""A sample of the other cases, in jobs of several processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from .test_random_plans import SCALE

HERE = Path(__file__).parent


@pytest.mark.skipif("libtsan" in os.environ.get("LD_PRELOAD", ""), reason="it cannot follow MPI's threads")
@pytest.mark.parametrize("count", [2, 3])
def test_on_ranks(count, tmp_path):
    python = [sys.executable, "-m"]
    sample = ["-k", "not test_on_ranks" if SCALE > 2 else "not test_on_ranks and not large", "--quiet", HERE]
    command = [*python, "thalweg", "spawn", "-n", str(count), *python, "random_plans.ranks", tmp_path, *sample]
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(HERE.parent)]))
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment = inherited | {"PYTHONPATH": path, "THALWEG_TEST_SCALE": "1"}
    environment["THALWEG_TEST_SAMPLE"] = f"{count}/{20 if SCALE <= 2 else 6}"
    if "libasan" in environment.get("LD_PRELOAD", ""):
        environment |= {"UCX_TLS": "self,posix", "UCX_MEM_EVENTS": "no"}  # Or it reads other processes' memory.
    assert subprocess.call(command, env=environment, stdin=subprocess.DEVNULL) == 0
