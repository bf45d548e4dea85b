"""This process's part in a job of several, which `spawn`, mpiexec or srun has started."""

from __future__ import annotations

import os
import sys

from thalweg import _engine
from thalweg._caller import number_from_environment

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

_SILENCE_SECONDS = 60
_SIZE_VARIABLES = ("PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "PATHWAY_PROCESSES")
_RANK_VARIABLES = ("PMI_RANK", "SLURM_PROCID")
_JOINED_BY = "THALWEG_JOINED_BY"  # A process that this one starts inherits the others, and is no part of the job.


class Team:
    """Joins the others, and waits for them again when the interpreter exits."""

    def __init__(self, expected_size: int) -> None:
        import atexit

        if library := file_of_mpich("libmpi.so.12"):
            _engine.use_library("mpi", os.fsencode(library))
        _engine.join_team(number_from_environment("THALWEG_SILENCE_SECONDS") or _SILENCE_SECONDS)
        self.rank, self.size, *_ = _engine.describe_team()
        self._process_id = os.getpid()
        self._echo: BaseException | None = None
        self._show_exception, sys.excepthook = sys.excepthook, self._show_unless_echo
        atexit.register(self._leave)
        if self.size != expected_size:
            raise RuntimeError(
                f"the environment says that this is one of {expected_size} processes, but MPI finds {self.size}, so each "
                f"would write all the output. Start them with `thalweg spawn -n {expected_size}`, with MPICH's mpiexec, "
                "or with `srun --mpi=pmi2`"
            )
        os.environ[_JOINED_BY] = str(os.getpid())

    @property
    def thread_count(self) -> int:
        """This process's share of its machine's cores, or 0 for all that it may use."""
        neighbours = number_from_environment("MPI_LOCALNRANKS") or 1
        return max((os.cpu_count() or 1) // neighbours, 1) if neighbours > 1 else 0

    def note(self, failure: BaseException) -> None:
        """A follower shows no traceback for what went wrong elsewhere."""
        if self.rank and (_engine.describe_team()[2] not in (self.rank, self.size) or isinstance(failure, KeyboardInterrupt)):
            self._echo = failure

    def _show_unless_echo(self, kind: type[BaseException], failure: BaseException, trace: TracebackType | None) -> None:
        if failure is not self._echo:
            self._show_exception(kind, failure, trace)

    def _leave(self) -> None:
        if os.getpid() == self._process_id:
            _engine.leave_team()


_team: Team | None = None


def join() -> Team | None:
    """None if this process is alone."""
    global _team
    if os.environ.get("PATHWAY_ADDRESSES"):
        raise ValueError("PATHWAY_ADDRESSES has no use here. Start all processes at once, with `thalweg spawn --hosts`")
    if _JOINED_BY not in os.environ and (size := _expected_size()) > 1:
        _team = Team(size)
    return _team if os.environ.get(_JOINED_BY) == str(os.getpid()) else None


def follows() -> bool:
    """Whether this is one of several processes, and not the first. It joins nothing."""
    if _JOINED_BY in os.environ:
        return bool((team := join()) and team.rank)
    return _expected_size() > 1 and any(map(number_from_environment, _RANK_VARIABLES))


def _expected_size() -> int:
    return next(filter(None, map(number_from_environment, _SIZE_VARIABLES)), 1)


def file_of_mpich(name: str) -> str | None:
    """None if that package is not installed, or has no such file."""
    from importlib import metadata

    try:
        files = metadata.files("mpich") or []
    except metadata.PackageNotFoundError:
        return None
    return next((os.path.realpath(str(file.locate())) for file in files if file.name == name), None)
