"""The option `default_logging`."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator


@contextlib.contextmanager
def default_log() -> Iterator[None]:
    """Unless the program has set logging up, its records from INFO on go to stderr, in Pathway's format."""
    root, level = logging.root, logging.root.level
    if root.handlers:
        yield
        return
    logging.basicConfig(format="[%(asctime)s]:%(levelname)s:%(message)s", datefmt="%Y-%m-%dT%H:%M:%S")
    handler = root.handlers[0]
    root.setLevel(logging.INFO if level == logging.WARNING else level)  # Any other level is the program's choice.
    try:
        yield
    finally:
        root.removeHandler(handler)
        root.setLevel(level)
