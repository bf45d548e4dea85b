"""Sources and sinks that are written in Python."""

from thalweg.io.python._input import input
from thalweg.io.python._observer import AsyncConnectorObserver, ConnectorObserver, write
from thalweg.io.python._player import InteractiveCsvPlayer
from thalweg.io.python._read import read
from thalweg.io.python._subject import ConnectorSubject

__all__ = [
    "AsyncConnectorObserver",
    "ConnectorObserver",
    "ConnectorSubject",
    "InteractiveCsvPlayer",
    "input",
    "read",
    "write",
]
