"""Embedders, which turn a text into a vector."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import numpy as np

from thalweg._caller import choose
from thalweg._optional import import_extra
from thalweg.stdlib.indexing._embedding import sample_length
from thalweg.udfs import AsyncRetryStrategy, CacheStrategy, async_executor
from thalweg.xpacks.llm._absent import absent
from thalweg.xpacks.llm._batches import cached_by_row, halving, reporting
from thalweg.xpacks.llm._models import RETRIES, Model, OpenAIClients, import_hugging_face, import_litellm
from thalweg.xpacks.llm.constants import OPENAI_EMBEDDERS_DIMENSIONS, OPENAI_EMBEDDERS_MAX_TOKENS

__all__ = ["BaseEmbedder", "LiteLLMEmbedder", "OpenAIEmbedder", "SentenceTransformerEmbedder"]

_MAX_REQUEST_TOKENS = 300_000
_FILLER = "."  # Hosted models refuse an empty text.


class BaseEmbedder(Model):
    """The base of embedders. A subclass defines `__wrapped__`. It takes the options of `pw.UDF`."""

    def get_embedding_dimension(self, **kwargs: Any) -> int:
        """The length of its vectors, which is found by embedding a short text."""
        return sample_length(self, **kwargs)

    def __call__(self, input: object, *args: object, **kwargs: object) -> Any:  # type: ignore[override]
        """The vector for each row's text. Keywords, which may be columns, are passed to the model."""
        return super().__call__(input, *args, **kwargs)


class SentenceTransformerEmbedder(BaseEmbedder):
    """Runs a model of the sentence-transformers package in this process. It needs `thalweg[local-models]`.

    Args:
        model: Its folder, or its name on the Hugging Face Hub, from where it is downloaded once.
        call_kwargs: For `SentenceTransformer.encode`.
        device: Where it runs, such as "cuda".
        batch_size: The most texts in one call.
        sentencetransformer_kwargs: For `SentenceTransformer`.
    """

    def __init__(
        self,
        model: str,
        call_kwargs: Mapping[str, Any] | None = None,
        device: str = "cpu",
        batch_size: int = 1024,
        **sentencetransformer_kwargs: Any,
    ) -> None:
        super().__init__(max_batch_size=batch_size)
        self._configure({"show_progress_bar": False, **(call_kwargs or {})}, model=model, **sentencetransformer_kwargs)
        library = import_hugging_face("sentence_transformers")
        self.model = library.SentenceTransformer(model, device=device, **sentencetransformer_kwargs)

    def __wrapped__(self, input: list[str], **kwargs: Any) -> list[np.ndarray]:
        return self._by_batch(self.model.encode, input, kwargs)


class OpenAIEmbedder(BaseEmbedder):
    """Calls OpenAI's embeddings, or those of a server with the same API. It needs `thalweg[openai]`.

    Args:
        capacity: The most batches under way at once.
        retry_strategy: When to try a failed request again.
        cache_strategy: Keeps each text's vector.
        model: Its name.
        truncation_keep_strategy: Which of "start" and "end" is kept of a text that is too long for one of OpenAI's
            models. With None, the request fails.
        batch_size: The most texts in one request.
        openai_kwargs: For the client, such as `api_key` and `base_url`, or for each request, such as `dimensions`.
    """

    def __init__(
        self,
        *,
        capacity: int | None = None,
        retry_strategy: AsyncRetryStrategy | None = RETRIES,
        cache_strategy: CacheStrategy | None = None,
        model: str | None = "text-embedding-3-small",
        truncation_keep_strategy: Literal["start", "end"] | None = "start",
        batch_size: int = 128,
        **openai_kwargs: Any,
    ) -> None:
        executor = async_executor(capacity=capacity, retry_strategy=retry_strategy)
        super().__init__(executor=executor, cache_strategy=cache_strategy, max_batch_size=batch_size)
        if truncation_keep_strategy is not None:
            choose("truncation_keep_strategy", truncation_keep_strategy, dict.fromkeys(["start", "end"]))
        self.truncation_keep_strategy = truncation_keep_strategy
        base_url = openai_kwargs.get("base_url")
        self._clients = OpenAIClients(openai_kwargs)
        self._configure(openai_kwargs | ({"model": model} if model else {}), base_url=base_url)
        function = executor._wrap(halving(self.__wrapped__, import_extra("openai", "openai").BadRequestError))
        self.func = reporting(cached_by_row(function, cache_strategy) if cache_strategy else function)

    async def __wrapped__(self, inputs: list[str], **kwargs: Any) -> list[np.ndarray]:
        vectors: dict[int, np.ndarray] = {}
        for rows, options in self._batches(len(inputs), kwargs):
            if "model" not in options:
                raise ValueError("OpenAIEmbedder needs a model, when it is made or when it is called")
            client, texts = await self._clients.current(options), [inputs[row] or _FILLER for row in rows]
            if strategy := self.truncation_keep_strategy:
                texts = [self.truncate_context(options["model"], text, strategy) for text in texts]
            items = []
            for request in _requests(texts):
                response = await client.embeddings.create(input=request, **options)
                items += sorted(response.data, key=lambda item: item.index or 0)
            vectors.update(zip(rows, (np.array(item.embedding) for item in items), strict=True))
        return [vectors[row] for row in range(len(inputs))]

    @staticmethod
    def truncate_context(model: str, text: str, strategy: Literal["start", "end"]) -> str:
        """As much of the text's start or end as the model takes. For a model that is not OpenAI's, all of it."""
        limit = OPENAI_EMBEDDERS_MAX_TOKENS.get(model)
        if limit is None or len(text.encode()) <= limit:  # A token has at least one byte.
            return text
        encoding = import_extra("tiktoken", "openai").encoding_for_model(model)
        tokens = encoding.encode_ordinary(text)
        return str(encoding.decode(tokens[:limit] if strategy == "start" else tokens[-limit:], errors="ignore"))

    def get_embedding_dimension(self, **kwargs: Any) -> int:
        """The length of its vectors. For OpenAI's own models that takes no request."""
        options = self._options(kwargs)
        known = OPENAI_EMBEDDERS_DIMENSIONS.get(options.get("model", ""))
        return int(options.get("dimensions") or known) if known else super().get_embedding_dimension(**kwargs)


def _requests(texts: list[str]) -> Iterator[list[str]]:
    request: list[str] = []
    most_tokens = 0
    for text in texts:
        size = len(text.encode())
        if request and most_tokens + size > _MAX_REQUEST_TOKENS:
            yield request
            request, most_tokens = [], 0
        request.append(text)
        most_tokens += size
    yield request


class LiteLLMEmbedder(BaseEmbedder):
    """Calls any provider's embeddings through LiteLLM, a text at a time. It needs `thalweg[litellm]`.

    Args:
        capacity: The most requests under way at once.
        retry_strategy: When to try a failed request again.
        cache_strategy: Keeps each text's vector.
        model: Its name, such as "ollama/nomic-embed-text".
        llmlite_kwargs: For `litellm.aembedding`, such as `api_key` and `api_base`.
    """

    def __init__(
        self,
        *,
        capacity: int | None = None,
        retry_strategy: AsyncRetryStrategy | None = RETRIES,
        cache_strategy: CacheStrategy | None = None,
        model: str | None = None,
        **llmlite_kwargs: Any,
    ) -> None:
        executor = async_executor(capacity=capacity, retry_strategy=retry_strategy)
        super().__init__(executor=executor, cache_strategy=cache_strategy)
        self._litellm = import_litellm()
        self._configure(llmlite_kwargs | ({"model": model} if model else {}))

    async def __wrapped__(self, input: str, **kwargs: Any) -> np.ndarray:
        response = await self._litellm.aembedding(input=[input or _FILLER], **self._options(kwargs))
        return np.array(response.data[0]["embedding"], dtype=float)


__getattr__ = absent(
    "BedrockEmbedder GeminiEmbedder MarengoEmbedder",
    "LiteLLMEmbedder reaches most providers, and any UDF from a str to an ndarray is an embedder",
)
