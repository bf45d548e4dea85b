import logging
import os

import pytest


@pytest.fixture(autouse=True)
def _no_log_of_failed_rows(monkeypatch):
    """Rows fail by the thousand here, and on purpose."""
    monkeypatch.setattr(logging.getLogger("thalweg"), "disabled", True)


def pytest_collection_modifyitems(items):
    """With THALWEG_TEST_SAMPLE=3/16, only the third of every sixteen cases is run."""
    if sample := os.environ.get("THALWEG_TEST_SAMPLE"):
        first, step = map(int, sample.split("/"))
        items[:] = items[first % step :: step]
