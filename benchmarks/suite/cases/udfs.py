"""Python functions. Their rival is Polars calling the same function."""

import numpy as np

import pathway as pw

from ..case import CHANGING, STATIC, Case, expression, pl


def _there_and_back(column: str) -> Case:
    def ours(t):
        return pw.udf(lambda value: value, return_type=t.typehints()[column], deterministic=True)(t[column]).is_none()

    return expression(f"identity.{column}", column, ours, f"{column} IS NULL", share=0.1, is_race=False)


def _on_numpy(name: str, function) -> Case:
    def polars(c):
        return pl.map_batches([c.x, c.y], lambda xy: pl.Series(function(*(each.to_numpy() for each in xy))), pl.Float64)

    return expression(
        f"numpy_{name}", "x y", lambda t: pw.udf(function, batch="numpy", return_type=float)(t.x, t.y), None, polars
    )


def _mixed(value: int) -> int:
    return value * value % 7 + len(str(value))


def _initials(text: str) -> str:
    return "".join(sorted(text)[:2])


def _all_mixed(values: list[int]) -> list[int]:
    return list(map(_mixed, values))


async def _mixed_later(value: int) -> int:
    return _mixed(value)


def _mixed_by_polars(c):
    return c.i.map_elements(_mixed, pl.Int64)


CASES = [
    *map(_there_and_back, ("i", "word", "numbers", "doc", "vector", "utc")),
    expression("int", "i", lambda t: pw.apply(_mixed, t.i), None, _mixed_by_polars, share=0.2, modes=STATIC + CHANGING),
    expression(
        "str",
        "word",
        lambda t: pw.apply(_initials, t.word),
        None,
        lambda c: c.word.map_elements(_initials, pl.String),
        share=0.2,
    ),
    expression(
        "batched", "i", lambda t: pw.udf(_all_mixed, max_batch_size=1024)(t.i), None, _mixed_by_polars, share=0.2
    ),
    expression(
        "async", "i", lambda t: pw.apply_async(_mixed_later, t.i), None, _mixed_by_polars, share=0.02, is_race=False
    ),
    _on_numpy("product", lambda x, y: x * y),
    _on_numpy("hypot", lambda x, y: np.sqrt(x * x + y * y)),
    _on_numpy("sin_exp", lambda x, y: np.sin(x) * np.exp(-y)),
]
