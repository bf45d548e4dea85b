"""Names for annotations."""

from collections.abc import Callable, Iterable
from typing import Any

from thalweg.udfs import UDF

Doc = dict[str, str | dict[str, Any]]
DocTransformerCallable = Callable[[Iterable[Doc]], Iterable[Doc]] | Callable[[Iterable[Doc], float], Iterable[Doc]]
DocTransformer = UDF | DocTransformerCallable

Parts = list[tuple[str, dict[str, Any]]]  # What a parser or a splitter gives: texts, each with metadata.
