"""The patterns of `globmatch`."""

from __future__ import annotations

import fnmatch
import functools
import re

_TOKEN = re.compile(r"(?P<folders>(?<![^/])\*\*+/)|(?P<star>\*+)|\[!?.[^\]]*\]|.", re.DOTALL)
_START_OF_A_NAME = "(?<![^/])"


def matches_glob(pattern: str, path: str) -> bool:
    """`*` is any text, even with `/`. `**/` is any folders, or none. `?` and `[ab]` are one character."""
    position = 0
    for piece in _pieces(pattern):
        if not (found := piece.search(path, position)):
            return False
        position = found.end()
    return True


@functools.lru_cache(maxsize=256)
def _pieces(pattern: str) -> list[re.Pattern[str]]:
    """What lies between the wildcards. Each has a fixed length, so its first match will do, with no backtracking."""
    pieces = [r"\A"]
    for token in _TOKEN.finditer(pattern):
        if token.lastgroup:
            pieces.append(_START_OF_A_NAME if token.lastgroup == "folders" else "")
        else:
            pieces[-1] += fnmatch.translate(token[0])[: -len(r"\Z")]
    pieces[-1] += r"\Z"
    return [re.compile(piece) for piece in pieces]
