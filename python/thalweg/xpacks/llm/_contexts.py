"""Context processors, which write the documents that were found into a prompt's `{context}`."""

from __future__ import annotations

import abc
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from thalweg.udfs import UDF, udf
from thalweg.xpacks.llm._models import plain


class BaseContextProcessor(abc.ABC):
    """The base of context processors. A subclass defines `docs_to_context`."""

    def maybe_unwrap_docs(self, docs: Any) -> list[dict[str, Any]]:
        """The documents as a list of dicts, with no Json in it."""
        return list(plain(docs))

    def apply(self, docs: Any) -> str:
        """The context for documents as a column gives them."""
        return self.docs_to_context(self.maybe_unwrap_docs(docs))

    @abc.abstractmethod
    def docs_to_context(self, docs: list[dict[str, Any]]) -> str:
        """The context for dicts of `text` and `metadata`."""

    def as_udf(self) -> UDF:
        """`apply`, as a function on columns."""
        return udf(self.apply)


@dataclass
class SimpleContextProcessor(BaseContextProcessor):
    """Writes each document as a JSON object, of its text and some keys of its metadata.

    >>> processor = pw.xpacks.llm.question_answering.SimpleContextProcessor()
    >>> processor.apply([{"text": "Tea is at four.", "metadata": {"path": "a.txt", "size": 15}}])
    '{"text": "Tea is at four.", "path": "a.txt"}'
    """

    context_metadata_keys: Sequence[str] = ("path",)
    context_joiner: str = "\n\n"

    def simplify_context_metadata(self, docs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """For each document a dict of its text and those keys."""
        return [
            {"text": doc["text"]}
            | {key: doc["metadata"][key] for key in self.context_metadata_keys if key in doc.get("metadata", ())}
            for doc in docs
        ]

    def docs_to_context(self, docs: list[dict[str, Any]]) -> str:
        """The objects, with the joiner between them."""
        return self.context_joiner.join(
            json.dumps(doc, ensure_ascii=False) for doc in self.simplify_context_metadata(docs)
        )


ContextProcessor = BaseContextProcessor | Callable[..., Any]
SIMPLE = SimpleContextProcessor()


def context_function(processor: ContextProcessor) -> UDF:
    if isinstance(processor, BaseContextProcessor):
        return processor.as_udf()
    if not callable(processor):
        raise TypeError(f"context_processor must be a BaseContextProcessor or a function, not {processor!r}")
    return processor if isinstance(processor, UDF) else udf(lambda docs: processor(plain(docs)), return_type=str)
