"""Confluent's schema registry, of which a writer needs only the id of a schema."""

from __future__ import annotations

import dataclasses

from thalweg.io import _options

TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    from typing import Any

_DEFAULT_SECONDS = 30


@dataclasses.dataclass(frozen=True)
class SchemaRegistryHeader:
    """A header for each request to a schema registry."""

    key: str
    value: str = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True, repr=False)
class SchemaRegistrySettings:
    """How to reach a schema registry.

    Args:
        urls: Its addresses, which are tried in turn.
        token_authorization: A bearer token.
        username: With `password`, for basic authentication.
        headers: Further headers.
        proxy: The URL of an HTTP proxy.
        timeout: For each request, in seconds or as a timedelta. The default is 30 seconds.
    """

    urls: list[str]
    token_authorization: str | None = None
    username: str | None = None
    password: str | None = None
    headers: list[SchemaRegistryHeader] | None = None
    proxy: str | None = None
    timeout: float | datetime.timedelta | None = None

    def __post_init__(self) -> None:
        if (
            isinstance(self.urls, str)
            or not self.urls
            or not all(url.startswith(("http://", "https://")) for url in self.urls)
        ):
            raise ValueError("urls must be a list of the registry's addresses, as in ['http://localhost:8081']")
        if self.password is not None and self.username is None:
            raise ValueError("a password needs a username")
        if self.token_authorization is not None and self.username is not None:
            raise ValueError("give token_authorization or a username, but not both")
        self._seconds()

    def _seconds(self) -> float:
        return _DEFAULT_SECONDS if self.timeout is None else _options.seconds("timeout", self.timeout)

    def _latest_id(self, subject: str) -> int:
        from urllib.parse import quote

        from thalweg._optional import import_extra
        from thalweg.io.http._client import server_of

        requests = import_extra("requests", "kafka")
        failures = []
        for url in self.urls:
            try:
                response = requests.get(
                    f"{url.rstrip('/')}/subjects/{quote(subject, safe='')}/versions/latest", **self._request_options()
                )
                if response.ok:
                    return _id_of_json_schema(response.json(), subject)
                failures.append(f"{server_of(url)} answered {response.status_code} {response.reason}")
            except requests.RequestException as error:  # Its text can hold a URL or a header.
                failures.append(f"{server_of(url)} gave {type(error).__name__}")
        raise ConnectionError(f"cannot get the subject {subject!r} from the schema registry: {'; '.join(failures)}")

    def _request_options(self) -> dict[str, Any]:
        headers = {header.key: header.value for header in self.headers or ()}
        if self.token_authorization is not None:
            headers["Authorization"] = f"Bearer {self.token_authorization}"
        return {
            "headers": headers,
            "auth": None if self.username is None else (self.username, self.password or ""),
            "proxies": self.proxy and dict.fromkeys(("http", "https"), self.proxy),
            "timeout": self._seconds(),
        }


def _id_of_json_schema(version: dict[str, Any], subject: str) -> int:
    if (kind := version.get("schemaType", "AVRO")) != "JSON":
        raise ValueError(f"the schema of the subject {subject!r} is in {kind}, and only JSON can be written")
    return int(version["id"])
