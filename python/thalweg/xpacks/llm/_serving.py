"""Runs a program that has a server, in the foreground or the background."""

from __future__ import annotations

import contextlib
import os
import threading
from typing import Any

import thalweg as pw
from thalweg._context import CACHE_VARIABLE
from thalweg.persistence import Backend
from thalweg.persistence._storage import _announcing


class ServerThread(threading.Thread):
    """Keeps the program alive while a server runs in the background. Leaving a `with` block stops the server.

    `handle` is its `pw.Run`.
    """

    def __init__(self, handle: pw.Run) -> None:
        super().__init__(target=handle._driver.has_closed.wait, name="thalweg server")
        self.handle = handle

    def wait(self, timeout: float | None = None) -> int:
        """Wait until all that the sources hold now can be searched; see `pw.Run.wait`."""
        return self.handle.wait(timeout)

    def stop(self) -> None:
        """Finish the commit at hand, and free the port. If the run has failed, that is raised."""
        self.handle.stop()
        self.join()

    def __enter__(self) -> ServerThread:
        return self

    def __exit__(self, kind: object, exception: BaseException | None, traceback: object) -> None:
        self.handle.__exit__(kind, exception, traceback)
        self.join()


def run(
    threaded: bool, with_cache: bool, cache_backend: Backend | None, options: dict[str, Any]
) -> ServerThread | None:
    if options.get("terminate_on_error") and not options.get("bad_rows"):
        options["bad_rows"] = "fail"
    # Not as a persistent run in the mode UDF_CACHING: after a restart that leaves out the files of a named source.
    needs_folder = with_cache and not options.get("persistence_config")
    with _announcing(_cache_folder(cache_backend)) if needs_folder else contextlib.nullcontext():
        if not threaded:
            pw.run(**options)
            return None
        thread = ServerThread(pw.start(**options))
    thread.start()
    return thread


def _cache_folder(backend: Backend | None) -> str:
    if backend is None:
        return os.environ.get(CACHE_VARIABLE) or os.path.abspath("Cache")
    if not isinstance(backend, Backend) or backend._connect:
        raise ValueError(
            f"cache_backend must be a folder, as in pw.persistence.Backend.filesystem('Cache'), not {backend!r}"
        )
    return backend._address
