"""JMESPath as a filter's language: a fault is found before any row is tried, and no row's metadata can make one."""

from __future__ import annotations

import functools
import json
import math
import reprlib

import jmespath
from jmespath import exceptions, functions, visitor

from thalweg.stdlib.indexing._globs import compile_glob

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    _Tree = Any  # A dict with "type", "children" and "value".

_MAX_LENGTH = 1_000_000
_MAX_GLOB_LENGTH = 4096
_MAX_DEPTH = 300  # The interpreter takes two of Python's 1,000 frames for each level.
_MAX_VALUES = 100_000

# Those in which a part works on what the part before it gave.
_CHAINS = {"pipe", "subexpression", "index_expression", "projection", "value_projection", "filter_projection"}
_MULTIPLYING_FUNCTIONS = {"join", "map"}
_NEVER_BOOLEAN = {"multi_select_dict", "multi_select_list", "projection", "value_projection", "filter_projection"}
_LOGIC = {"and_expression", "or_expression", "not_expression"}
_PREDICATES = {"contains", "ends_with", "globmatch", "starts_with"}
_MISFITS = (TypeError, ValueError, ArithmeticError)

_brief = reprlib.Repr()
_brief.maxstring = 200


class _Functions(functions.Functions):
    @functions.signature({"types": ["string"]}, {"types": ["string"]})
    def _func_globmatch(self, pattern: str, path: str) -> bool:
        return compile_glob(pattern).fullmatch(path) is not None


class Interpreter(visitor.TreeInterpreter):
    """A function or a comparison gives null for values that it does not apply to, such as those of missing keys."""

    def visit_function_expression(self, node: Any, value: Any) -> Any:
        try:
            return super().visit_function_expression(node, value)
        except _MISFITS:
            return None

    def visit_comparator(self, node: Any, value: Any) -> Any:
        try:
            return super().visit_comparator(node, value)
        except _MISFITS:
            return None


_interpreter = Interpreter(jmespath.Options(custom_functions=_Functions()))


@functools.lru_cache(maxsize=64)
def compile_condition(text: str) -> Callable[[object], bool]:
    """Tells whether the filter gives true for a value."""
    try:
        tree = _parse(text)
    except ValueError as error:
        raise ValueError(f"bad metadata filter {_brief.repr(text)}: {error}") from None
    return _as_test(tree)


def _as_test(tree: _Tree) -> Callable[[object], bool]:
    """Whether `tree` gives true. The commonest forms skip the interpreter, which takes ten times as long."""
    kind, children = tree["type"], tree["children"]
    if kind in _LOGIC and _is_boolean(tree):
        first = _as_test(children[0])
        if kind == "not_expression":
            return lambda value: not first(value)
        last = _as_test(children[1])
        if kind == "and_expression":
            return lambda value: first(value) and last(value)
        return lambda value: first(value) or last(value)
    match tree.get("value"), children:
        case "eq", [{"type": "field", "value": key}, {"type": "literal", "value": str(text)}]:
            return lambda value: type(value) is dict and value.get(key) == text
        case "contains", [{"type": "field", "value": key}, {"type": "literal", "value": str(text)}]:
            return lambda value: (
                type(value) is dict and isinstance(found := value.get(key), (str, list)) and text in found
            )
        case "globmatch", [{"type": "literal", "value": str(pattern)}, {"type": "field", "value": key}]:
            matches = compile_glob(pattern).fullmatch
            return lambda value: type(value) is dict and type(path := value.get(key)) is str and bool(matches(path))
    return lambda value: _interpreter.visit(tree, value) is True


def _is_boolean(tree: _Tree) -> bool:
    """Whether it gives only true, false or null. Logic on other values has rules of its own."""
    if tree["type"] in _LOGIC:
        return all(map(_is_boolean, tree["children"]))
    return tree["type"] == "comparator" or (tree["type"] == "function_expression" and tree["value"] in _PREDICATES)


def _parse(text: str) -> _Tree:
    if not text.strip():
        raise ValueError("it is empty; None stands for no filter")
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"it has more than {_MAX_LENGTH:,} characters")
    try:
        tree: _Tree = jmespath.compile(text).parsed
    except exceptions.ParseError as error:
        problem = "it ends too soon" if error.lex_position >= len(text) else "its syntax is wrong"
        raise ValueError(f"{problem}, at character {error.lex_position + 1}. Write text as 'a', and 1 as `1`") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if tree["type"] in _NEVER_BOOLEAN or (tree["type"] == "literal" and not isinstance(tree["value"], bool)):
        raise ValueError("it is no condition, since it never gives true or false")
    _weigh(tree, 1)
    return tree


def _weigh(tree: _Tree, depth: int) -> int:
    """Checks the tree, and bounds how many values it makes from one. A short filter could otherwise fill the memory."""
    kind = tree["type"]
    if depth > _MAX_DEPTH:
        raise ValueError(f"it has more than {_MAX_DEPTH} levels; for many choices, write contains(['a', 'b'], key)")
    if kind == "slice":
        if tree["children"][2] == 0:
            raise ValueError("the step of a slice cannot be 0")
        return 1
    function = tree["value"] if kind == "function_expression" else None
    if function is not None:
        _check_call(function, len(tree["children"]))
    if function == "globmatch" and len(str(tree["children"][0].get("value"))) > _MAX_GLOB_LENGTH:
        raise ValueError(f"a glob has more than {_MAX_GLOB_LENGTH:,} characters")
    weights = [_weigh(child, depth + 1) for child in tree["children"]]
    if kind == "literal":
        weight = 1 + json.dumps(tree["value"]).count(",")
    elif kind in _CHAINS or function in _MULTIPLYING_FUNCTIONS:
        weight = math.prod(weights)
    else:
        weight = max(sum(weights), 1) * (2 if function == "to_string" else 1)  # Each pass doubles the backslashes.
    if weight > _MAX_VALUES:
        raise ValueError(f"it could make more than {_MAX_VALUES:,} values")
    return weight


def _check_call(function: str, argument_count: int) -> None:
    if function not in _Functions.FUNCTION_TABLE:
        raise ValueError(f"there is no function {function}()")
    parameters = _Functions.FUNCTION_TABLE[function]["signature"]
    takes_more = bool(parameters and parameters[-1].get("variadic"))
    if argument_count < len(parameters) or (argument_count > len(parameters) and not takes_more):
        raise ValueError(
            f"{function}() takes {len(parameters)} argument{'s' * (len(parameters) > 1)}, not {argument_count}"
        )
