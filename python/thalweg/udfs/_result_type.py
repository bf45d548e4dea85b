"""The type of a function's results, from `return_type` and from its annotation."""

from __future__ import annotations

from thalweg import _callables, _dtype, _engine
from thalweg._caller import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from thalweg._dtype import DType


def result_type(function: Callable[..., object], return_type: object, is_batched: bool) -> DType:
    """For one row. `return_type` is `...` if the user gave none."""
    if return_type is ...:
        return _annotated_type(function, is_batched)
    declared = _dtype.of_hint(return_type)
    try:
        annotated = _annotated_type(function, is_batched)
    except (TypeError, ValueError, NameError, AttributeError, SyntaxError):
        return declared  # An annotation that is no column's type is a reason to give `return_type`.
    if not declared.accepts(annotated) and not _is_vaguer(annotated, declared):
        warn(
            f"{_callables.name_of(function)} is annotated as returning {annotated}, "
            f"but its return_type is {declared}. A result of another type will be an error"
        )
    return declared


def vectorised_result_type(function: Callable[..., object], return_type: object) -> DType:
    """An annotation is of the whole batch, and only that of a list says what a row gives."""
    if return_type is not ...:
        return _dtype.of_hint(return_type)
    try:
        return _annotated_type(function, is_batched=True)
    except (TypeError, ValueError):
        name = _callables.name_of(function)
        raise TypeError(
            f"{name} takes arrays, so it needs the type of one row's result, as in return_type=float"
        ) from None


def _is_vaguer(annotated: DType, declared: DType) -> bool:
    """As Any is than int, or a bare list than list[int]."""
    return (
        annotated.kind != _engine.FLOAT
        and annotated.is_optional <= declared.is_optional
        and annotated.accepts(declared)
    )


def _annotated_type(function: Callable[..., object], is_batched: bool) -> DType:
    if isinstance(function, type):
        dtype = _dtype.of_hint(function)
    else:
        dtype = _dtype.of_hint(*_callables.return_annotation(function, default=_dtype.ANY))
    if not is_batched:
        return dtype
    if dtype.kind != _engine.TUPLE or (dtype.items is not None and not dtype.is_list):
        raise ValueError(
            f"with max_batch_size, {_callables.name_of(function)} must return a list with a result for each row, "
            f"not {dtype}. Annotate it as returning list[T], or pass return_type=T"
        )
    return dtype.items[0] if dtype.items else _dtype.ANY
