"""What the readers and writers of NATS and MQTT share: a server's address, and a connection's life in a run."""

from __future__ import annotations

import os
from urllib.parse import unquote, urlsplit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from thalweg._context import RunContext

SILENCE_S = 30.0  # A server that owes an answer for this long is taken to be lost.
FAREWELL_S = 1.0  # Each wait once the run has ended.


class Lost(Exception):
    """A failure that a new connection may cure."""


class Refused(Exception):
    """One that it would not."""


class Address:
    """Prints without its credentials. `ports` has the default for each scheme, of which the first is implied."""

    def __init__(self, uri: str, ports: dict[str, int]) -> None:
        if not isinstance(uri, str):
            raise TypeError(f"uri must be a str, not {type(uri).__name__}")
        usual = next(iter(ports))
        try:
            parts = urlsplit(uri if "://" in uri else f"{usual}://{uri}")
            # An @ further on means that a password was cut short, and that what seems the host is part of it.
            is_clear = bool(parts.hostname) and parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
        except ValueError:
            is_clear = False
        if not is_clear:
            raise ValueError(
                f"uri must be like {usual}://user:password@host:{ports[usual]}. "
                "Percent-encode any of / ? # @ , in a name or a password"
            )
        if parts.scheme not in ports:
            raise ValueError(f"uri must start with one of {', '.join(f'{scheme}://' for scheme in ports)}")
        self.scheme = parts.scheme
        self.host = parts.hostname or ""
        self.port = parts.port or ports[parts.scheme]
        self.user = parts.username and unquote(parts.username)
        self.password = parts.password and unquote(parts.password)
        self.query = parts.query

    def __repr__(self) -> str:
        return f"{self.scheme}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


class Link:
    """A connector's tie to its server, for one run. Its calls block, and raise Lost or Refused."""

    def open(self) -> None:
        """Connects, in place of any earlier connection."""
        raise NotImplementedError

    def interrupt(self) -> None:
        """For any thread. Makes the wait at hand, and any later one, raise RunEnded."""
        raise NotImplementedError

    def close(self) -> None:
        """Comes last, whether or not it was ever opened, and does not raise."""
        raise NotImplementedError

    def end_with(self, context: RunContext) -> None:
        context.on_close(self.interrupt)
        context.after_close(self.close)


def is_lost(failure: Exception) -> bool:
    return isinstance(failure, Lost)


def or_fail(action: Callable[[], object], subject: str, origin: str) -> None:
    """For the start of a run, where nothing is tried again."""
    try:
        action()
    except (Lost, Refused) as failure:
        raise ConnectionError(f"{subject}: {failure} (declared at {origin})") from None


def cause_of(failure: BaseException) -> str:
    if isinstance(failure, ConnectionError) and failure.errno:
        return os.strerror(failure.errno)
    return (isinstance(failure, OSError) and failure.strerror) or str(failure) or "the server did not answer"
