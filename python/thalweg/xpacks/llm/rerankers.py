"""Rerankers, which score how well a document answers a query. A higher score is better."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from thalweg._json import Json
from thalweg.udfs import UDF, CacheStrategy, udf
from thalweg.xpacks.llm import prompts
from thalweg.xpacks.llm._absent import absent
from thalweg.xpacks.llm._asking import prompt_function, waiting
from thalweg.xpacks.llm._models import Model, as_udf, import_hugging_face, plain
from thalweg.xpacks.llm.llms import prompt_chat_single_qa

__all__ = ["CrossEncoderReranker", "EncoderReranker", "LLMReranker", "rerank_topk_filter"]


@udf(deterministic=True)
def rerank_topk_filter(docs: Sequence[Any], scores: Sequence[float], k: int = 5) -> tuple[list[Json], list[float]]:
    """The `k` documents with the highest scores, best first, and those scores."""
    best = sorted(zip(plain(docs), plain(scores), strict=True), key=lambda pair: -pair[1])[:k]
    return [doc for doc, _ in best], [score for _, score in best]


def _text_of(doc: Any) -> str:
    doc = plain(doc)
    return str(doc["text"] if isinstance(doc, dict) else doc)


class LLMReranker:
    """Has a chat grade each document, by default from 1 to 5.

    Args:
        llm: The chat.
        prompt_template: A str with `{context}` and `{query}`, or a function of those.
        response_parser: Gives the score in a reply.
    """

    def __init__(
        self,
        llm: UDF,
        *,
        prompt_template: str | Callable[..., Any] = prompts.prompt_rerank,
        response_parser: Callable[..., Any] = prompts.parse_score_json,
    ) -> None:
        self.llm = llm
        self.prompt_udf = prompt_function(prompt_template)
        self.parse_response_udf = as_udf(response_parser, return_type=float)

    def __call__(self, doc: object, query: object) -> Any:
        """The score for each row."""
        prompt = self.prompt_udf(context=udf(_text_of, deterministic=True)(doc), query=query)
        return self.parse_response_udf(waiting(self.llm)(prompt_chat_single_qa(prompt)))


class _LocalReranker(Model):
    _library_class: str

    def __init__(self, model_name: str, *, cache_strategy: CacheStrategy | None = None, **init_kwargs: Any) -> None:
        super().__init__(cache_strategy=cache_strategy)
        self._configure({"show_progress_bar": False}, model=model_name, **init_kwargs)
        library = import_hugging_face("sentence_transformers")
        self.model = getattr(library, self._library_class)(model_name, **init_kwargs)


class CrossEncoderReranker(_LocalReranker):
    """Scores with a model that reads the query and the document together. It needs `thalweg[local-models]`.

    Args:
        model_name: Its folder, or its name on the Hugging Face Hub, such as "cross-encoder/ms-marco-MiniLM-L6-v2".
        cache_strategy: Keeps scores by their arguments.
        init_kwargs: For `sentence_transformers.CrossEncoder`.
    """

    _library_class = "CrossEncoder"

    def __wrapped__(self, doc: Any, query: str, **kwargs: Any) -> float:
        return float(self.model.predict([(query, _text_of(doc))], **self._options(kwargs))[0])


class EncoderReranker(_LocalReranker):
    """Scores by the cosine between the vectors of the query and the document. It needs `thalweg[local-models]`.

    Args:
        model_name: Its folder, or its name on the Hugging Face Hub.
        cache_strategy: Keeps scores by their arguments.
        init_kwargs: For `sentence_transformers.SentenceTransformer`.
    """

    _library_class = "SentenceTransformer"

    def __wrapped__(self, doc: Any, query: str, **kwargs: Any) -> float:
        first, second = self.model.encode([query, _text_of(doc)], normalize_embeddings=True, **self._options(kwargs))
        return float(first @ second)


__getattr__ = absent("FlashRankReranker", "There are CrossEncoderReranker, EncoderReranker and LLMReranker")
