"""`PathwayWebserver`: an address, and the routes that are declared on it."""

from __future__ import annotations

from typing import Any

from thalweg._caller import check_positive
from thalweg._optional import import_extra

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.io.http._rest import Route
    from thalweg.io.http._server import Server

SCHEMA_PATH = "/_schema"


def plain_path(path: str) -> str:
    return path.rstrip("/") or "/"


class PathwayWebserver:
    """A server for the routes of `rest_connector`. It listens while a run uses one of them.

    Args:
        host: The address to listen on. "127.0.0.1" admits only this machine, and "0.0.0.0" any.
        port: The port.
        with_schema_endpoint: Whether `/_schema` describes the routes, in OpenAPI.
        with_cors: Whether pages from any origin may call the routes.
        timeout_ms: The longest wait for a request's body, and then for its result.
        max_body_bytes: A larger request is refused.
    """

    def __init__(
        self,
        host: str,
        port: int | str,
        with_schema_endpoint: bool = True,
        with_cors: bool = False,
        *,
        timeout_ms: int = 300_000,
        max_body_bytes: int = 64 << 20,
    ) -> None:
        import_extra("aiohttp", "http")
        check_positive(timeout_ms=timeout_ms, max_body_bytes=max_body_bytes)
        self._host, self._port = host or "127.0.0.1", int(port)
        self._has_schema_page, self._allows_any_origin = with_schema_endpoint, with_cors
        self._timeout_s, self._max_body_bytes = timeout_ms / 1000, max_body_bytes
        self._routes: dict[str, dict[str, Route]] = {}  # By path, and then by method.
        self._server: Server | None = None

    def _add(self, route: Route, path: str) -> None:
        taken = self._routes.setdefault(path, {})
        for method in route.methods:
            if method in taken or (self._has_schema_page and (method, path) == ("GET", SCHEMA_PATH)):
                raise RuntimeError(f"this server already has a route for {method} {path}")
        taken |= dict.fromkeys(route.methods, route)

    def _add_alias(self, alias: str, path: str) -> None:
        """Requests to `alias` go to the same tables as those to `path`."""
        for route in dict.fromkeys(self._routes[path].values()):
            self._add(route, alias)
            route.aliases.append(alias)

    def openapi_description_json(self, origin: str) -> dict[str, Any]:
        """The OpenAPI 3.0.3 document for the routes, as served from the URL `origin`."""
        paths = {
            path: {
                method.lower(): operation for method, route in routes.items() if (operation := route.described(method))
            }
            for path, routes in self._routes.items()
        }
        return {
            "openapi": "3.0.3",
            "info": {"title": "Thalweg pipeline", "version": "1.0.0"},
            "servers": [{"url": origin}],
            "paths": {path: operations for path, operations in paths.items() if operations},
        }

    def openapi_description(self, origin: str) -> str:
        """The document of `openapi_description_json`, as YAML."""
        return str(import_extra("yaml", "http").safe_dump(self.openapi_description_json(origin), sort_keys=False))
