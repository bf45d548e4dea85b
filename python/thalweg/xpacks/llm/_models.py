"""What the wrappers of models share: their makers' packages, their options, and how they are called."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from types import ModuleType
from typing import Any

from thalweg._json import Json
from thalweg._optional import import_extra
from thalweg.udfs import UDF, ExponentialBackoffRetryStrategy
from thalweg.udfs import udf as make_udf

RETRIES = ExponentialBackoffRetryStrategy()

# These say how to reach a model, and not what it computes.
_CONNECTION_OPTIONS = frozenset(
    ["api_key", "default_headers", "default_query", "http_client", "max_retries", "organization", "project", "timeout"]
)


def import_litellm() -> ModuleType:
    """Left alone, it would download tables from its makers, and in some versions report its use."""
    for table in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS"):
        os.environ.setdefault(f"LITELLM_LOCAL_{table}", "True")
    litellm: Any = import_extra("litellm", "litellm")
    if getattr(litellm, "telemetry", None) is True:
        litellm.telemetry = False
    litellm.suppress_debug_info = True
    return litellm  # type: ignore[no-any-return]


def import_hugging_face(module: str) -> ModuleType:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return import_extra(module, "local-models")


def as_udf(function: Callable[..., Any], **options: Any) -> UDF:
    return function if isinstance(function, UDF) else make_udf(function, **options)


def plain(value: Any) -> Any:
    """The value with no Json in it, and with lists for tuples."""
    if isinstance(value, Json):
        return value.value
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, tuple | list) else value


class Model(UDF):
    """A function whose `kwargs` are passed to each call of a model, unless the call has its own."""

    _not_fingerprinted = (*UDF._not_fingerprinted, "kwargs")  # type: ignore[assignment]
    kwargs: dict[str, Any]

    def _configure(self, options: Mapping[str, Any], **loading: Any) -> None:
        self.kwargs = dict(options)
        # A fingerprint skips dicts. Without this, one model's stored results would pass for another's.
        deciding = {name: value for name, value in (self.kwargs | loading).items() if name not in _CONNECTION_OPTIONS}
        self._settings = json.dumps(deciding, sort_keys=True, skipkeys=True, default=lambda value: type(value).__name__)

    def _options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return self.kwargs | {name: plain(value) for name, value in given.items() if value is not None}

    def _batches(self, count: int, given: Mapping[str, Any]) -> list[tuple[list[int], dict[str, Any]]]:
        """The rows of a batch that have equal options. The engine gives a list for each, and a person one value."""
        batches: dict[str, tuple[list[int], dict[str, Any]]] = {}
        for row in range(count):
            own = {name: value[row] if isinstance(value, list) else value for name, value in given.items()}
            batches.setdefault(repr(own), ([], self._options(own)))[0].append(row)
        return list(batches.values())

    def _by_batch(self, call: Callable[..., Any], inputs: Sequence[Any], given: Mapping[str, Any]) -> list[Any]:
        results: dict[int, Any] = {}
        for rows, options in self._batches(len(inputs), given):
            results.update(zip(rows, call([inputs[row] for row in rows], **options), strict=True))
        return [results[row] for row in range(len(inputs))]


class OpenAIClients:
    """Connections belong to an event loop, and each run has its own. So there is a client for each, closed with it."""

    def __init__(self, options: dict[str, Any]) -> None:
        """Takes the client's options out of `options`."""
        self._openai = import_extra("openai", "openai")
        taken = {name: options.pop(name) for name in (*_CONNECTION_OPTIONS, "base_url") if name in options}
        self._options = {"max_retries": 0} | taken  # The retry strategy does that.
        self._clients: dict[asyncio.AbstractEventLoop, tuple[Any, AsyncIterator[Any]]] = {}

    async def current(self, options: dict[str, Any]) -> Any:
        """Takes what one call changes about the client out of `options`."""
        loop = asyncio.get_running_loop()
        if loop not in self._clients:
            lifetime = self._lifetime(loop)
            self._clients[loop] = await anext(lifetime), lifetime
        changed = {name: options.pop(name) for name in ("api_key", "base_url") if name in options}
        client = self._clients[loop][0]
        return client.with_options(**changed) if changed else client

    async def _lifetime(self, loop: asyncio.AbstractEventLoop) -> AsyncIterator[Any]:
        """A loop that ends closes its generators."""
        client = self._openai.AsyncOpenAI(**self._options)
        try:
            yield client
        finally:
            del self._clients[loop]
            await client.close()
