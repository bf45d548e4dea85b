"""What mpiexec starts for each process, with "local" or "remote" and then the quoted command."""

import contextlib
import os
import shlex
import signal
import socket
import sys
import time

_INHERITED_DESCRIPTORS = range(3, 64)
_SECONDS_FOR_OUTPUT = 0.1


def _confine_launcher() -> None:
    """mpiexec listens on every network, and gives its environment to whoever connects. We inherit that socket."""
    for descriptor in _INHERITED_DESCRIPTORS:
        with contextlib.suppress(OSError, AttributeError), socket.fromfd(descriptor, socket.AF_INET, 0) as inherited:
            if inherited.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                inherited.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


def _run(command: list[str]) -> int:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # They are sent to the command too.
    rank = os.environ["PMI_RANK"]
    program = os.posix_spawnp(
        command[0], command, os.environ | {"PATHWAY_PROCESS_ID": rank}, setsigdef=[signal.SIGPIPE]
    )
    status = os.waitstatus_to_exitcode(os.waitpid(program, 0)[1])
    if status < 0 and -status not in (signal.SIGINT, signal.SIGTERM):
        print(f"thalweg: process {rank} was ended by a signal: {signal.strsignal(-status)}", file=sys.stderr)
    return status if status >= 0 else 128 - status


def _end_job(status: int) -> None:
    """By itself, mpiexec lets the others wait for a process that failed before it called MPI."""
    time.sleep(_SECONDS_FOR_OUTPUT)
    with contextlib.suppress(OSError):  # It hangs up on one that has left MPI in good order.
        os.write(int(os.environ["PMI_FD"]), b"cmd=abort exitcode=%d\n" % status)


if __name__ == "__main__":
    if sys.argv[1] == "local":
        _confine_launcher()
    if status := _run(shlex.split(sys.argv[2])):
        _end_job(status)
    sys.exit(status)
