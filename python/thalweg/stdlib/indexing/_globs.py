"""The patterns of `globmatch`."""

from __future__ import annotations

import fnmatch
import functools
import re

_TOKEN = re.compile(r"(?P<folders>(?<![^/])\*\*+/)|(?P<star>\*+)|\[!?.[^\]]*\]|.", re.DOTALL)
_START_OF_A_NAME = "(?<![^/])"


@functools.lru_cache(maxsize=64)
def compile_glob(pattern: str) -> re.Pattern[str]:
    """For `fullmatch`. `*` is any text, even with `/`. `**/` is any folders or none, `?` or `[ab]` a character."""
    pieces = [""]
    for token in _TOKEN.finditer(pattern):
        if token.lastgroup:
            pieces.append(_START_OF_A_NAME if token.lastgroup == "folders" else "")
        else:
            pieces[-1] += fnmatch.translate(token[0])[: -len(r"\Z")]
    first, *middle = pieces
    last = f".*{middle.pop()}" if middle else ""
    # A piece has a fixed length, so its first match will do. A lookahead keeps that from being tried again.
    settled = "".join(f"(?=(?P<p{index}>.*?{piece}))(?P=p{index})" for index, piece in enumerate(middle))
    return re.compile(first + settled + last, re.DOTALL)
