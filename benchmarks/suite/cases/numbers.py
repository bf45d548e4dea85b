"""Arithmetic, comparisons, conditions and casts."""

import pathway as pw

from ..case import expression, pl

CASES = [
    expression("int_add", "i j", lambda t: t.i + t.j, "i + j", lambda c: c.i + c.j),
    expression("int_multiply", "i j", lambda t: t.i * t.j, "i * j", lambda c: c.i * c.j),
    expression("int_floor_divide", "i j", lambda t: t.i // t.j, "i // j", lambda c: c.i // c.j),
    expression("int_modulo_constant", "i", lambda t: t.i % 7, "i % 7", lambda c: c.i % 7),
    expression("int_divide", "i j", lambda t: t.i / t.j, "i / j", lambda c: c.i / c.j),
    expression("int_power", "j", lambda t: t.j**3, "j ** 3", lambda c: c.j**3),
    expression("int_bits", "i j", lambda t: (t.i & t.j) | t.i, "(i & j) | i", lambda c: (c.i & c.j) | c.i),
    expression("float_formula", "x y", lambda t: t.x * t.y + t.x / 3, "x * y + x / 3", lambda c: c.x * c.y + c.x / 3),
    expression("float_power", "x y", lambda t: t.x**t.y, "x ** y", lambda c: c.x**c.y),
    expression("float_modulo", "x", lambda t: t.x % 0.25, "x % 0.25", lambda c: c.x % 0.25),
    expression("abs", "x", lambda t: (-t.x).num.abs(), "abs(-x)", lambda c: (-c.x).abs()),
    expression("round", "x", lambda t: t.x.num.round(2), "round(x, 2)", lambda c: c.x.round(2)),
    expression("compare", "x y", lambda t: t.x < t.y, "x < y", lambda c: c.x < c.y),
    expression("logic", "flag flag2", lambda t: t.flag & ~t.flag2, "flag AND NOT flag2", lambda c: c.flag & ~c.flag2),
    expression(
        "if_else",
        "flag x y",
        lambda t: pw.if_else(t.flag, t.x, t.y),
        "if(flag, x, y)",
        lambda c: pl.when(c.flag).then(c.x).otherwise(c.y),
    ),
    expression("cast_to_float", "i", lambda t: pw.cast(float, t.i), "i::DOUBLE", lambda c: c.i.cast(float)),
    expression(
        "cast_to_int", "price", lambda t: pw.cast(int, t.price), "trunc(price)::BIGINT", lambda c: c.price.cast(int)
    ),
    expression("is_none", "maybe_x", lambda t: t.maybe_x.is_none(), "maybe_x IS NULL", lambda c: c.maybe_x.is_null()),
    expression(
        "coalesce",
        "maybe_x y",
        lambda t: pw.coalesce(t.maybe_x, t.y),
        "coalesce(maybe_x, y)",
        lambda c: c.maybe_x.fill_null(c.y),
    ),
    expression(
        "fill_na",
        "maybe_x",
        lambda t: t.maybe_x.num.fill_na(0.0),
        "coalesce(maybe_x, 0)",
        lambda c: c.maybe_x.fill_null(0),
    ),
    expression(
        "require", "maybe_x", lambda t: pw.require(t.maybe_x * 2, t.maybe_x), "maybe_x * 2", lambda c: c.maybe_x * 2
    ),
    expression(
        "unwrap",
        "maybe_x",
        lambda t: pw.if_else(t.maybe_x.is_none(), 0.0, pw.unwrap(t.maybe_x)),
        "coalesce(maybe_x, 0)",
    ),
    expression(
        "fill_error",
        "i g",
        lambda t: pw.fill_error(t.i // t.g, -1),
        "if(g = 0, -1, i // g)",
        lambda c: (c.i // c.g).fill_null(-1),
    ),
]
