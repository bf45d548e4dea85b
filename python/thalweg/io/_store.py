"""What a system must do for its objects to be read as a table."""

from __future__ import annotations

import abc
from typing import Any, NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from thalweg._engine import Objects


class Busy(ConnectionError):
    """The server has answered, and asks to be tried again later."""


class Entry(NamedTuple):
    name: str
    version: str  # Differs whenever the contents or the metadata may.
    details: Any  # The store's own.
    needs_fetch: bool = True  # Otherwise it reads as empty.


class Download:
    """The bytes of one object so far. They go to the engine, which keeps them on disk."""

    def __init__(self, objects: Objects, entry: Entry) -> None:
        self._objects = objects
        self.restart(entry)

    def restart(self, entry: Entry) -> None:
        """Drops the bytes. Those that follow belong to `entry`."""
        self.entry = entry
        self.size = 0
        self.bytes = self._objects.start_download()

    def write(self, block: bytes) -> None:
        self.bytes.append(block)
        self.size += len(block)


class Store(abc.ABC):
    """Lasts for one run.

    Its calls raise OSError, with a cause that holds no secret. After a ConnectionError they are made again.
    """

    refusal_if_empty: str | None = None  # Set by `list`, if finding nothing is more likely a mistake.

    @abc.abstractmethod
    def list(self) -> Iterator[Entry]:
        """Every object. If a name is repeated, the first counts."""

    @abc.abstractmethod
    def fetch(self, download: Download) -> bool:
        """Completes one version of the object, or gives False if it is gone. Several threads call it at once.

        The download may have the bytes of a call that failed.
        """

    @abc.abstractmethod
    def describe(self, entry: Entry, seen_at: int) -> dict[str, Any]:
        """The column `_metadata`."""

    def check_missing(self, entries: set[tuple[str, str]]) -> None:  # noqa: B027
        """Gets the names and versions that were listed, and then gone."""

    def close(self) -> None:  # noqa: B027
        """Comes once the other calls are over, or stuck."""
