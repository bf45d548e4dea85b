"""Turns this process into a program, or into MPICH's launcher for it. So signals and exit statuses need no relay."""

from __future__ import annotations

import os
import secrets
import shlex
import shutil
import sys
import uuid
from typing import NoReturn

from thalweg._team import MEMBER_VARIABLE, file_of_mpich

_NOT_FOUND = 127


def launch(command: list[str], process_count: int, hosts: list[str] | None, variables: dict[str, str]) -> NoReturn:
    defaults = {"PATHWAY_RUN_ID": str(uuid.uuid4())}
    variables = variables | {"PATHWAY_PROCESSES": str(process_count), "PATHWAY_PROCESS_ID": "0"}
    _find(command[0], "")
    if process_count > 1 or hosts:
        # A program that walks a set must declare the same pipeline in each process.
        defaults["PYTHONHASHSEED"] = str(secrets.randbelow(2**32))
        # Their output goes through pipes, which Python would buffer.
        defaults |= {"PYTHONUNBUFFERED": "1"} if sys.stdout.isatty() else {}
        defaults |= {} if hosts else {"UCX_TLS": "self,sm"}  # Or else each process listens on every network.
        mpiexec = _find(file_of_mpich("mpiexec") or "mpiexec", ". Run pip install mpich")
        where = ["-hosts", ",".join(hosts)] if hosts else ["-launcher", "fork", "-hosts", "127.0.0.1"]
        rank = [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), "rank.py")]
        # As one word, since mpiexec would take a colon among the arguments for its own.
        command = [
            mpiexec,
            *where,
            "-n",
            str(process_count),
            *rank,
            "remote" if hosts else "local",
            shlex.join(command),
        ]
    environment = defaults | dict(os.environ) | variables
    environment.pop(MEMBER_VARIABLE, None)
    os.execvpe(command[0], command, environment)


def _find(program: str, advice: str) -> str:
    if not (path := shutil.which(program)):
        print(f"thalweg: there is no program {program!r} that can be run{advice}", file=sys.stderr)
        sys.exit(_NOT_FOUND)
    return path
