"""Runs that go on beside the program, which waits for them, changes them, reads them and stops them."""

from thalweg._handle.run import Run, start
from thalweg._handle.snapshot import Snapshot

__all__ = ["Run", "Snapshot", "start"]
