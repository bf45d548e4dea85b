import os
import signal

import pytest

from thalweg.internals.parse_graph import G


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell's background jobs ignore interrupts, and so would the programs that tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def fresh_program(monkeypatch):
    """Each test declares its own graph, and sees none of the settings of whoever runs it."""
    for name in [name for name in os.environ if name.startswith(("PATHWAY_", "THALWEG_RETRY"))]:
        monkeypatch.delenv(name)
    G.clear()


@pytest.fixture
def in_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
