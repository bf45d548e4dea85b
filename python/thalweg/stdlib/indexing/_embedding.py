"""Turns the texts of an index, and of its queries, into vectors."""

from __future__ import annotations

import asyncio
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

import thalweg as pw
from thalweg import _dtype, _engine
from thalweg.stdlib.indexing._checks import dtype_of
from thalweg.udfs._call import UdfCall
from thalweg.udfs._chunks import one_for_each_row
from thalweg.udfs._executors import FullyAsyncExecutor

_MAX_DEPARTED_BYTES = 64 << 20
_NO_UDF = "an embedder must be a UDF; make a function into one with pw.udf"


def dimensions_of(embedder: pw.UDF) -> int:
    if hasattr(embedder, "get_embedding_dimension"):
        return int(embedder.get_embedding_dimension())
    if not isinstance(embedder, pw.UDF):
        raise TypeError(_NO_UDF)
    return sample_length(embedder)


def sample_length(embedder: pw.UDF, **options: Any) -> int:
    """Embeds a full stop."""
    texts: Any = ["."]
    if embedder._batch_form == "numpy":
        texts = np.array(texts, object)
    is_batched = embedder._batch_form or embedder.max_batch_size is not None
    result = embedder.__wrapped__(texts if is_batched else ".", **options)
    if inspect.iscoroutine(result):
        with ThreadPoolExecutor(1) as pool:  # In a notebook, this thread has a loop already.
            result = pool.submit(asyncio.run, result).result()
    return len(result[0] if is_batched else result)


def embed_queries(embedder: pw.UDF, texts: pw.ColumnReference) -> pw.ColumnReference:
    return _as_column(embedder(texts), texts)


def embed_data(embedder: pw.UDF, texts: pw.ColumnReference) -> pw.ColumnReference:
    call = embedder(texts)
    if isinstance(call, UdfCall) and _can_be_reused(call, texts):
        reuse = _Reuse(call._callable, call._max_batch_size is not None)
        call._callable, call._dtype = reuse.embed_async if call._is_async else reuse.embed, _dtype.BYTES.optional()
        call = pw.udf(reuse.unpack, deterministic=True, propagate_none=True, return_type=NDArray[np.float64])(
            texts, call
        )
    return _as_column(call, texts)


def _as_column(vectors: pw.ColumnExpression, texts: pw.ColumnReference) -> pw.ColumnReference:
    if not isinstance(vectors, pw.ColumnExpression):
        raise TypeError(_NO_UDF)
    if dtype_of(texts.table, texts).holds_none:
        vectors = pw.require(vectors, texts)
    return texts.table.with_columns(_pw_vector=vectors)["_pw_vector"]  # type: ignore[no-any-return]


def _can_be_reused(call: UdfCall, texts: pw.ColumnReference) -> bool:
    """Whether the engine remembers the call's results, and they depend on a str alone."""
    is_plain = not (call._is_deterministic or call._form or isinstance(call._executor, FullyAsyncExecutor))
    takes_only_texts = len(call._arguments) == 1 and call._arguments[0] is texts
    gives_vectors = call._dtype.is_array or call._dtype.kind in (_engine.TUPLE, _engine.ANY)
    return is_plain and takes_only_texts and gives_vectors and dtype_of(texts.table, texts).required() == _dtype.STR


class _Reuse:
    """Stands on both sides of the engine's memo of an embedder, which it halves by packing the vectors.

    A commit's retractions leave the memo before its insertions reach the embedder. So a vector that comes to `unpack`
    unannounced is departing, and is kept for a text that returns under another id, as most do when a file is edited.
    """

    def __init__(self, function: Callable[[Any], Any], is_batched: bool) -> None:
        self._function = function
        self._is_batched = is_batched
        self._announced: Counter[str] = Counter()
        self._departed: dict[str, bytes] = {}
        self._departed_bytes = 0
        self._has_arrivals = False

    def embed(self, argument: Any) -> Any:
        vectors, missing = self._known(argument)
        return self._complete(argument, vectors, missing, self._call(missing) if missing else None)

    async def embed_async(self, argument: Any) -> Any:
        vectors, missing = self._known(argument)
        pending: Awaitable[Any] | None = self._call(missing) if missing else None
        return self._complete(argument, vectors, missing, pending and await pending)

    def unpack(self, text: str, packed: bytes) -> NDArray[np.float64]:
        if text in self._announced:
            self._announced[text] -= 1
            if not self._announced[text]:
                del self._announced[text]
            self._has_arrivals = True
        else:
            self._note_departure(text, packed)
        return _unpack(packed)

    def _known(self, argument: Any) -> tuple[dict[str, bytes | None], list[str]]:
        vectors = {text: self._departed.get(text) for text in (argument if self._is_batched else [argument])}
        return vectors, [text for text, packed in vectors.items() if packed is None]

    def _call(self, texts: list[str]) -> Any:
        return self._function(list(texts) if self._is_batched else texts[0])

    def _complete(self, argument: Any, vectors: dict[str, bytes | None], missing: list[str], result: Any) -> Any:
        if missing:
            results = one_for_each_row(result, len(missing), self._function) if self._is_batched else [result]
            vectors.update(zip(missing, map(_pack, results), strict=True))
        texts = argument if self._is_batched else [argument]
        self._announced.update(text for text in texts if vectors[text] is not None)
        return [vectors[text] for text in texts] if self._is_batched else vectors[argument]

    def _note_departure(self, text: str, packed: bytes) -> None:
        if self._has_arrivals or self._departed_bytes > _MAX_DEPARTED_BYTES:
            self._departed, self._departed_bytes, self._has_arrivals = {}, 0, False
        self._departed[text] = packed
        self._departed_bytes += len(text) + len(packed)


def _pack(vector: Any) -> bytes | None:
    """As float32 if that loses nothing, which holds for most models. Otherwise an odd length marks float64."""
    if vector is None:
        return None
    wide = np.asarray(vector, np.float64)
    with np.errstate(over="ignore"):
        narrow = wide.astype(np.float32)
    return narrow.tobytes() if (narrow == wide).all() else wide.tobytes() + b"\0"


def _unpack(packed: bytes) -> NDArray[np.float64]:
    if len(packed) % 2:
        return np.frombuffer(packed[:-1], np.float64)
    return np.frombuffer(packed, np.float32).astype(np.float64)
