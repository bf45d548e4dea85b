"""Parsers, which turn a file's bytes into a list of texts, each with its own metadata."""

from __future__ import annotations

import io
import re
from typing import Any

from thalweg._caller import warn
from thalweg._optional import import_extra
from thalweg.udfs import UDF, CacheStrategy
from thalweg.xpacks.llm._absent import absent
from thalweg.xpacks.llm._typing import Parts

__all__ = ["ParseUtf8", "PypdfParser", "Utf8Parser"]


class Utf8Parser(UDF):
    """Gives the whole file as one text. A str is passed on as it is. It takes the options of `pw.UDF`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"deterministic": type(self).__wrapped__ is Utf8Parser.__wrapped__, **options})

    def __wrapped__(self, contents: bytes | str) -> Parts:
        return [(contents if isinstance(contents, str) else contents.decode(), {})]


class ParseUtf8(Utf8Parser):
    """The deprecated name of `Utf8Parser`."""

    def __init__(self, **options: Any) -> None:
        warn("ParseUtf8 is deprecated: use Utf8Parser", DeprecationWarning)
        super().__init__(**options)


class PypdfParser(UDF):
    """Gives a text for each page of a PDF, with a `page_number` from 0. It needs `thalweg[documents]`.

    Args:
        apply_text_cleanup: Whether to drop blank lines and repeated spaces, and to join a line that starts in lower
            case to the one before.
        cache_strategy: Keeps results by the file's bytes.
    """

    def __init__(self, apply_text_cleanup: bool = True, cache_strategy: CacheStrategy | None = None) -> None:
        super().__init__(cache_strategy=cache_strategy)
        self._pypdf = import_extra("pypdf", "documents")
        self.apply_text_cleanup = apply_text_cleanup

    def __wrapped__(self, contents: bytes) -> Parts:
        pages = self._pypdf.PdfReader(io.BytesIO(contents)).pages
        # A font can map a glyph to half of a surrogate pair, which is no text.
        texts = (page.extract_text().encode(errors="replace").decode() for page in pages)
        return [
            (_tidied(text) if self.apply_text_cleanup else text, {"page_number": number})
            for number, text in enumerate(texts)
        ]


def _tidied(text: str) -> str:
    lines = [re.sub(" +", " ", line) for line in text.split("\n") if line.strip()]
    return "".join((" " if line[0].islower() else "\n") + line for line in lines)[1:]


__getattr__ = absent(
    """AudioParser DoclingParser ImageParser PaddleOCRParser ParseUnstructured SlideParser TwelveLabsVideoParser
    UnstructuredParser default_vision_llm""",
    "There are Utf8Parser and PypdfParser, and any function from bytes to a list of (text, metadata) is a parser",
)
