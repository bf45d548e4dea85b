"""Splitters, which cut a text into the chunks that are indexed."""

from __future__ import annotations

import abc
import bisect
import unicodedata
from collections.abc import Sequence
from typing import Any

from thalweg._caller import check_positive
from thalweg._optional import import_extra
from thalweg.udfs import UDF
from thalweg.xpacks.llm._models import plain
from thalweg.xpacks.llm._typing import Parts

__all__ = ["BaseSplitter", "NullSplitter", "RecursiveSplitter", "TokenCountSplitter"]

SEPARATORS = ["\n\n", "\n", " ", ""]


class BaseSplitter(UDF):
    """The base of splitters. A subclass defines `chunk`. It takes the options of `pw.UDF`.

    The function's argument is a text, or a pair of a text and its metadata.
    """

    kwargs: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        # So that a run does not keep a second copy of every chunk.
        super().__init__(**{"deterministic": type(self).chunk.__module__ == __name__, **options})

    def __wrapped__(self, inputs: str | tuple[str, Any], **kwargs: Any) -> Parts:
        text, metadata = (inputs, {}) if isinstance(inputs, str) else plain(inputs)
        return self.chunk(text, metadata, **self.kwargs | kwargs)

    @abc.abstractmethod
    def chunk(self, text: str, metadata: dict[str, Any] | None = None, **kwargs: Any) -> Parts:
        """The chunks of `text`, each with its metadata."""
        raise NotImplementedError(f"{type(self).__name__} must define chunk")


class NullSplitter(BaseSplitter):
    """Leaves each text whole."""

    def chunk(self, text: str, metadata: dict[str, Any] | None = None, **kwargs: Any) -> Parts:
        """One chunk."""
        return [(text, metadata or {})]


class RecursiveSplitter(BaseSplitter):
    """Cuts at the first of the separators that makes chunks small enough. It needs `thalweg[documents]`.

    Args:
        chunk_size: The most characters in a chunk, or the most tokens if one of the last three arguments is given.
        chunk_overlap: The most that a chunk repeats of the one before.
        separators: Where to cut, the best place first.
        is_separator_regex: Whether those are regular expressions.
        encoding_name: One of tiktoken's vocabularies.
        model_name: One of OpenAI's models, for its vocabulary.
        hf_tokenizer: A tokenizer from the transformers package.
    """

    def __init__(
        self,
        chunk_size: int = 500,
        chunk_overlap: int = 0,
        separators: Sequence[str] = SEPARATORS,
        is_separator_regex: bool = False,
        encoding_name: str | None = None,
        model_name: str | None = None,
        hf_tokenizer: Any = None,
    ) -> None:
        super().__init__()
        kind = import_extra("langchain_text_splitters", "documents").RecursiveCharacterTextSplitter
        options = {
            "chunk_size": chunk_size,
            "chunk_overlap": chunk_overlap,
            "separators": list(separators),
            "is_separator_regex": is_separator_regex,
        }
        # For the fingerprint, which does not look into a library's objects.
        self._settings = repr([options, encoding_name, model_name, getattr(hf_tokenizer, "name_or_path", None)])
        if encoding_name or model_name:
            import_extra("tiktoken", "documents")
            self._splitter = kind.from_tiktoken_encoder(encoding_name, model_name, disallowed_special=(), **options)
        elif hf_tokenizer is not None:
            self._splitter = kind.from_huggingface_tokenizer(hf_tokenizer, **options)
        else:
            self._splitter = kind(**options)

    def chunk(self, text: str, metadata: dict[str, Any] | None = None, **kwargs: Any) -> Parts:
        """The chunks, stripped of white space. An empty text has none."""
        return [(piece, metadata or {}) for piece in self._splitter.split_text(text)]


class TokenCountSplitter(BaseSplitter):
    """Cuts a text, in Unicode's form NFKC, by its count of tokens. It needs `thalweg[documents]`.

    A chunk ends with its last sentence, unless that would leave it too short. A call may give any of the arguments.

    Args:
        min_tokens: About the fewest in a chunk. They are reckoned at three characters each.
        max_tokens: The most in a chunk.
        encoding_name: The vocabulary, which tiktoken downloads once.
    """

    CHARS_PER_TOKEN = 3
    PUNCTUATION: Sequence[str] = (".", "?", "!", "\n")

    def __init__(self, min_tokens: int = 50, max_tokens: int = 500, encoding_name: str = "cl100k_base") -> None:
        super().__init__()
        check_positive(max_tokens=max_tokens)
        self._tiktoken = import_extra("tiktoken", "documents")
        self._tiktoken.get_encoding(encoding_name)  # A failure belongs here, and not with each file.
        self._settings = min_tokens, max_tokens, encoding_name

    def chunk(self, text: str, metadata: dict[str, Any] | None = None, **kwargs: Any) -> Parts:
        """Chunks that together make up the whole text."""
        defaults = zip(("min_tokens", "max_tokens", "encoding_name"), self._settings, strict=True)
        pieces = self._pieces(unicodedata.normalize("NFKC", text), **dict(defaults) | kwargs)
        return [(piece, metadata or {}) for piece in pieces if piece]

    def _pieces(self, text: str, min_tokens: Any, max_tokens: Any, encoding_name: Any) -> list[str]:
        check_positive(max_tokens=max_tokens)
        encoding = self._tiktoken.get_encoding(encoding_name)
        # Cuts go by these, since a token may hold only part of a character.
        text, starts = encoding.decode_with_offsets(encoding.encode_ordinary(text))
        pieces, start, first_token = [], 0, 0
        while first_token + max_tokens < len(starts):
            end = max(starts[first_token + max_tokens], start + 1)
            stop = max(text.rfind(mark, start, end) for mark in self.PUNCTUATION)
            if stop - start > self.CHARS_PER_TOKEN * min_tokens:
                end = stop + 1
            pieces.append(text[start:end])
            start, first_token = end, bisect.bisect_left(starts, end)
            if first_token < len(starts) and starts[first_token] > end and max_tokens > 1:
                first_token -= 1  # The cut went through it.
        return [*pieces, text[start:]]
