"""This process's part in a job of several, which `spawn`, mpiexec or srun has started."""

from __future__ import annotations

import os
import sys

from thalweg import _engine
from thalweg._caller import number_from_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

MEMBER_VARIABLE = "THALWEG_MEMBER"  # A process that a member starts inherits its variables, and is no part of the job.
_SIZE_VARIABLES = ("PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PATHWAY_PROCESSES")
_RANK_VARIABLES = ("PMI_RANK", "SLURM_PROCID")
_SILENCE_SECONDS = 60


class Team:
    """Making it joins the other processes."""

    def __init__(self) -> None:
        if library := file_of_mpich("libmpi.so.12"):
            _engine.use_library("mpi", os.fsencode(library))
        _engine.join_team(number_from_environment("THALWEG_SILENCE_SECONDS") or _SILENCE_SECONDS)
        self.rank, self.size, *_ = _engine.describe_team()
        self._echo: BaseException | None = None
        self._show_exception, sys.excepthook = sys.excepthook, self._show_unless_echo

    @property
    def thread_count(self) -> int:
        """This process's share of its machine's cores, or 0 for all that it may use."""
        neighbours = number_from_environment("MPI_LOCALNRANKS")
        return max(_engine.core_count() // neighbours, 1) if neighbours else 0

    def note(self, failure: BaseException) -> None:
        """A follower shows no traceback for what went wrong elsewhere."""
        if _engine.describe_team()[2] not in (self.rank, self.size):
            self._echo = failure

    def _show_unless_echo(self, kind: type[BaseException], failure: BaseException, trace: TracebackType | None) -> None:
        if self.rank == 0 or not (failure is self._echo or kind is KeyboardInterrupt):
            self._show_exception(kind, failure, trace)


_team: Team | None = None


def join() -> Team | None:
    """None if this process is alone."""
    global _team
    if os.environ.get("PATHWAY_ADDRESSES"):
        raise ValueError("PATHWAY_ADDRESSES has no use here. Start all processes at once, with `thalweg spawn --hosts`")
    if not _is_member():
        return None
    _team = _team or Team()
    if _team.size != (expected := _expected_size()):
        raise RuntimeError(
            f"the environment says that this is one of {expected} processes, but MPI finds {_team.size}, so each would "
            f"write all the output. Start them with `thalweg spawn -n {expected}`, with MPICH's mpiexec, "
            "or with `srun --mpi=pmi2`"
        )
    return _team


def refuse_several(call: str) -> None:
    if _is_member():
        raise ValueError(f"{call} runs in one process, but this one is part of a job of several. Use pw.run")


def follows() -> bool:
    """Whether this is one of several processes, and not the first. It joins nothing."""
    return _is_member() and any(map(number_from_environment, _RANK_VARIABLES))


def file_of_mpich(name: str) -> str | None:
    """None if that package is not installed, or has no such file. importlib.metadata would double a job's start-up."""
    import glob

    for folder in sys.path:
        for record in glob.glob(os.path.join(glob.escape(folder), "mpich-*.dist-info", "RECORD")):
            with open(record, encoding="utf-8") as lines:
                paths = [os.path.join(folder, line.partition(",")[0]) for line in lines]
            return next((os.path.realpath(path) for path in paths if os.path.basename(path) == name), None)
    return None


def _expected_size() -> int:
    return next(filter(None, map(number_from_environment, _SIZE_VARIABLES)), 1)


def _is_member() -> bool:
    return os.environ.get(MEMBER_VARIABLE) == str(os.getpid())


def _leave() -> None:
    """One that ends before its first run joins now, or the others would wait for it for ever."""
    if _is_member() and (_team or ("PMI_FD" in os.environ and Team())):
        sys.stdout.flush()
        _engine.leave_team()


if MEMBER_VARIABLE not in os.environ and _expected_size() > 1:
    os.environ[MEMBER_VARIABLE] = str(os.getpid())
if _is_member():
    import atexit

    atexit.register(_leave)
