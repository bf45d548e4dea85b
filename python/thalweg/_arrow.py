"""Takes Arrow data from any producer of the PyCapsule interface, and finds the schema that it has by itself."""

from __future__ import annotations

from thalweg import _dtype, _engine
from thalweg._schema import schema_from_dict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg._schema import Schema

_METHODS = ["__arrow_c_stream__", "__arrow_c_array__"]


def is_arrow(data: object) -> bool:
    return any(hasattr(data, method) for method in _METHODS)


def take_arrow(data: object, *, or_schema: bool = False) -> _engine.ArrowData:
    """Consumes a stream or a batch, without copying it."""
    if isinstance(data, _engine.ArrowData):
        return data
    for method in [*_METHODS, "__arrow_c_schema__"] if or_schema else _METHODS:
        if hasattr(data, method):
            return _engine.take_arrow(getattr(data, method)())
    advice = ". Call its collect() first" if hasattr(type(data), "collect") else ""
    raise TypeError(f"expected Arrow data, which has __arrow_c_stream__, got a {type(data).__name__}{advice}")


def schema_from_arrow(source: object, *, trusts_nullable: bool = False) -> type[Schema]:
    """The schema of Arrow data, which this consumes, or of an Arrow schema.

    A column, or a list's item, is optional if it holds a null; or with `trusts_nullable`, if it is declared so.
    """
    data = take_arrow(source, or_schema=True)
    types = {}
    for position, name in enumerate(data._column_names()):
        if name in types:
            raise ValueError(f"there is more than one column {name!r}")
        types[name] = _dtype.from_engine(data._column_type(position, trusts_nullable))
    return schema_from_dict(types)
