"""Clients for the servers' routes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from thalweg._caller import warn
from thalweg._optional import import_extra


def send_post_request(
    url: str, data: Mapping[str, Any], headers: Mapping[str, str] | None = None, timeout: float | None = None
) -> Any:
    """Post JSON, and return the JSON of the reply. A refusal is a `requests.HTTPError` with the server's reason."""
    requests = import_extra("requests", "http")
    response = requests.post(url, json=data, headers=headers, timeout=timeout)
    if not response.ok:
        raise requests.HTTPError(f"status {response.status_code}: {response.text:.1000}", response=response)
    return response.json()


class _Client:
    def __init__(
        self,
        host: str | None,
        port: int | None,
        url: str | None,
        timeout: float | None,
        additional_headers: Mapping[str, str] | None,
    ) -> None:
        if bool(url) == bool(host) or (url and port):
            raise ValueError("give either a host and perhaps its port, or a url")
        address = f"[{host}]" if ":" in str(host) and "[" not in str(host) else host
        self.url = url.rstrip("/") if url else f"{'https' if port == 443 else 'http'}://{address}:{port or 80}"
        self.timeout = timeout
        self.additional_headers = dict(additional_headers or {})

    def _post(self, route: str, **fields: Any) -> Any:
        given = {name: value for name, value in fields.items() if value is not None}
        return send_post_request(self.url + route, given, self.additional_headers, self.timeout)

    def _retrieve(self, query: str, k: int, metadata_filter: str | None, pattern: str | None) -> Any:
        return self._post(
            "/v1/retrieve", query=query, k=k, metadata_filter=metadata_filter, filepath_globpattern=pattern
        )


class DocumentStoreClient(_Client):
    """Calls a `DocumentStoreServer` or a `VectorStoreServer`.

    Args:
        host: The server's name or address.
        port: Its port.
        url: In place of those two, what comes before each route.
        timeout: The seconds to wait for a reply.
        additional_headers: Sent with each request.
    """

    def __init__(
        self,
        host: str | None = None,
        port: int | None = None,
        url: str | None = None,
        timeout: float | None = 15,
        additional_headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(host, port, url, timeout, additional_headers)

    def query(
        self, query: str, k: int = 3, metadata_filter: str | None = None, filepath_globpattern: str | None = None
    ) -> Any:
        """The best chunks, best first, as dicts of `text`, `metadata` and `dist`."""
        return self._retrieve(query, k, metadata_filter, filepath_globpattern)

    __call__ = query

    def get_vectorstore_statistics(self) -> Any:
        """A dict of `file_count`, `last_modified` and `last_indexed`."""
        return self._post("/v1/statistics")

    def get_input_files(
        self, metadata_filter: str | None = None, filepath_globpattern: str | None = None, return_status: bool = False
    ) -> Any:
        """The metadata of the files that pass the filters."""
        filters = {"metadata_filter": metadata_filter, "filepath_globpattern": filepath_globpattern}
        return self._post("/v1/inputs", return_status=return_status, **filters)


class RAGClient(_Client):
    """Calls a question answerer's server. It takes the arguments of `DocumentStoreClient`."""

    def __init__(
        self,
        host: str | None = None,
        port: int | None = None,
        url: str | None = None,
        timeout: float | None = 90,
        additional_headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(host, port, url, timeout, additional_headers)

    def retrieve(
        self, query: str, k: int = 3, metadata_filter: str | None = None, filepath_globpattern: str | None = None
    ) -> Any:
        """The best chunks, best first, as dicts of `text`, `metadata` and `dist`."""
        return self._retrieve(query, k, metadata_filter, filepath_globpattern)

    def statistics(self) -> Any:
        """A dict of `file_count`, `last_modified` and `last_indexed`."""
        return self._post("/v1/statistics")

    def answer(
        self, prompt: str, filters: str | None = None, model: str | None = None, return_context_docs: bool | None = None
    ) -> Any:
        """A dict with the `response`, and if they are asked for, the `context_docs` that it was drawn from."""
        return self._post(
            "/v2/answer", prompt=prompt, filters=filters, model=model, return_context_docs=return_context_docs
        )

    def summarize(self, text_list: Sequence[str], model: str | None = None) -> Any:
        """One summary of the texts."""
        return self._post("/v2/summarize", text_list=text_list, model=model)

    def list_documents(self, filters: str | None = None, keys: Sequence[str] | None = ("path",)) -> Any:
        """The metadata of the files that pass the filter: those keys of it, or with None all."""
        files = self._post("/v2/list_documents", metadata_filter=filters)
        return [{key: file[key] for key in keys if key in file} for file in files] if keys else files

    def pw_ai_answer(self, *args: Any, **kwargs: Any) -> Any:
        """The deprecated name of `answer`."""
        warn("pw_ai_answer is deprecated: call answer", DeprecationWarning)
        return self.answer(*args, **kwargs)

    def pw_ai_summary(self, *args: Any, **kwargs: Any) -> Any:
        """The deprecated name of `summarize`."""
        warn("pw_ai_summary is deprecated: call summarize", DeprecationWarning)
        return self.summarize(*args, **kwargs)

    def pw_list_documents(self, *args: Any, **kwargs: Any) -> Any:
        """The deprecated name of `list_documents`."""
        warn("pw_list_documents is deprecated: call list_documents", DeprecationWarning)
        return self.list_documents(*args, **kwargs)
