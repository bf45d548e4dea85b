"""Runs the random plans in a job of several processes:

    thalweg spawn -n 3 python -m random_plans.ranks FOLDER [pytest's arguments]

The first is pytest. It sends each run to the others, which declare the same program and take part in it.
"""

import contextlib
import os
import pickle
import sys
import warnings
from pathlib import Path

import pytest

from thalweg import _team

team = None
_pipes = []


def invite(follow, *arguments) -> None:
    """Has the other processes call `follow`."""
    for pipe in _pipes:
        pickle.dump((follow, arguments), pipe)
        pipe.flush()


def main(folder: str, *arguments: str) -> int:
    global team
    team = _team.join()
    paths = [Path(folder, f"rank {rank}") for rank in range(team.size)]
    for path in paths:
        with contextlib.suppress(FileExistsError):
            os.mkfifo(path)
    with contextlib.ExitStack() as stack:
        if team.rank == 0:
            _pipes.extend(stack.enter_context(path.open("wb")) for path in paths[1:])
            return pytest.main([*arguments, f"--basetemp={folder}/cases", "-p", "no:cacheprovider"])
        warnings.simplefilter("ignore")
        pipe = stack.enter_context(paths[team.rank].open("rb"))
        while pipe.peek(1):
            follow, given = pickle.load(pipe)
            with contextlib.suppress(Exception):  # The first one has it too, and judges it.
                follow(*given)
    return 0


if __name__ == "__main__":
    from random_plans import ranks

    sys.exit(ranks.main(*sys.argv[1:]))
