"""Filters as a listing applies them. Unlike in a search, the `*` of a glob stops at `/`."""

from __future__ import annotations

import fnmatch
import functools
import itertools
import operator
from collections.abc import Callable

import jmespath
from jmespath import functions

from thalweg.stdlib.indexing._jmespath import Interpreter


class _Functions(functions.Functions):
    @functions.signature({"types": ["string"]}, {"types": ["string"]})
    def _func_globmatch(self, pattern: str, path: str) -> bool:
        names = path.split("/")
        matches = [True] + [False] * len(names)  # Whether the steps so far match that many of the names.
        for step in _steps(pattern):
            if step == "**":
                matches = list(itertools.accumulate(matches, operator.or_))
            else:
                matches = [
                    False,
                    *(so_far and fnmatch.fnmatchcase(name, step) for so_far, name in zip(matches, names, strict=False)),
                ]
            if not any(matches):
                return False
        return matches[-1]


@functools.lru_cache(maxsize=64)
def _steps(pattern: str) -> list[str]:
    return [step for step, run in itertools.groupby(pattern.split("/")) for _ in ([step] if step == "**" else run)]


_interpreter = Interpreter(jmespath.Options(custom_functions=_Functions()))


def compile_condition(checked_filter: str) -> Callable[[object], bool]:
    tree = jmespath.compile(checked_filter).parsed
    return lambda metadata: _interpreter.visit(tree, metadata) is True
