"""`VectorStoreServer`: a store with an index of vectors, and its server."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

import thalweg as pw
from thalweg.persistence import Backend
from thalweg.stdlib.indexing import DefaultKnnFactory
from thalweg.xpacks.llm._absent import absent
from thalweg.xpacks.llm._models import as_udf
from thalweg.xpacks.llm.document_store import DocumentStore, DocumentStoreClient, langchain_splitter
from thalweg.xpacks.llm.servers import DocumentStoreServer, ServerThread

__all__ = ["VectorStoreClient", "VectorStoreServer"]


class VectorStoreServer(DocumentStore):
    """A `DocumentStore` of some tables, searched exactly by the cosine between the vectors that `embedder` gives."""

    def __init__(
        self,
        *docs: pw.Table,
        embedder: Callable[..., Any],
        parser: Callable[..., Any] | None = None,
        splitter: Callable[..., Any] | None = None,
        doc_post_processors: Iterable[Callable[..., Any]] | None = None,
    ) -> None:
        self.embedder = as_udf(embedder)
        super().__init__(docs, DefaultKnnFactory(embedder=self.embedder), parser, splitter, doc_post_processors)

    @classmethod
    def from_langchain_components(  # type: ignore[override]
        cls,
        *docs: pw.Table,
        embedder: Any,
        parser: Callable[..., Any] | None = None,
        splitter: Any = None,
        **kwargs: Any,
    ) -> VectorStoreServer:
        """A store with LangChain's embeddings, and one of its document transformers as the splitter."""

        async def embed(text: str) -> np.ndarray:
            return np.array((await embedder.aembed_documents([text]))[0])

        return cls(*docs, embedder=embed, parser=parser, splitter=langchain_splitter(splitter), **kwargs)

    def run_server(
        self,
        host: str,
        port: int,
        threaded: bool = False,
        with_cache: bool = True,
        cache_backend: Backend | None = None,
        **kwargs: Any,
    ) -> ServerThread | None:
        """Make a `DocumentStoreServer`, and run it."""
        return DocumentStoreServer(host, port, self).run(threaded, with_cache, cache_backend, **kwargs)


class VectorStoreClient(DocumentStoreClient):
    """Another name for `DocumentStoreClient`."""


__getattr__ = absent("SlidesVectorStoreServer", "There is VectorStoreServer")
