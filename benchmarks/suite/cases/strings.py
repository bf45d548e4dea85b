"""The `str` methods, each on short, long and non-ASCII text, and conversions to and from text."""

import pathway as pw

from ..case import Case, expression, pl

# In SQL, `$` is the column.
_METHODS = {
    "len": (lambda s: s.str.len(), "length($)", lambda s: s.str.len_chars()),
    "lower": (lambda s: s.str.lower(), "lower($)", lambda s: s.str.to_lowercase()),
    "upper": (lambda s: s.str.upper(), "upper($)", lambda s: s.str.to_uppercase()),
    "title": (lambda s: s.str.title(), None, None),
    "swapcase": (lambda s: s.str.swapcase(), None, None),
    "reversed": (lambda s: s.str.reversed(), "reverse($)", lambda s: s.str.reverse()),
    "strip": (lambda s: s.str.strip("abé"), "trim($, 'abé')", lambda s: s.str.strip_chars("abé")),
    "slice": (lambda s: s.str.slice(1, 5), "$[2:5]", lambda s: s.str.slice(1, 4)),
    "replace": (
        lambda s: s.str.replace("a", "xy"),
        "replace($, 'a', 'xy')",
        lambda s: s.str.replace_all("a", "xy", literal=True),
    ),
    "count": (lambda s: s.str.count("a"), None, lambda s: s.str.count_matches("a", literal=True)),
    "find": (lambda s: s.str.find("ab"), "instr($, 'ab') - 1", None),
    "rfind": (lambda s: s.str.rfind("ab") >= 0, "contains($, 'ab')", lambda s: s.str.contains("ab", literal=True)),
    "startswith": (lambda s: s.str.startswith("a"), "starts_with($, 'a')", lambda s: s.str.starts_with("a")),
    "endswith": (lambda s: s.str.endswith("a"), "suffix($, 'a')", lambda s: s.str.ends_with("a")),
    "removeprefix": (lambda s: s.str.removeprefix("a"), None, lambda s: s.str.strip_prefix("a")),
    "removesuffix": (lambda s: s.str.removesuffix("a"), None, lambda s: s.str.strip_suffix("a")),
    "concat": (lambda s: s + "-" + s, "$ || '-' || $", lambda s: s + "-" + s),
    "compare": (lambda s: s < "m", "$ < 'm'", lambda s: s < "m"),
}


def _method(name: str, column: str, share: float) -> Case:
    ours, sql, polars = _METHODS[name]
    return expression(
        f"{name}.{column}",
        column,
        lambda t: ours(t[column]),
        sql and sql.replace("$", f'"{column}"'),
        polars and (lambda c: polars(c(column))),
        share=share,
    )


CASES = [
    *(_method(name, *shape) for name in _METHODS for shape in (("word", 1), ("long", 0.05), ("foreign", 0.3))),
    expression("equal", "word word2", lambda t: t.word == t.word2, "word = word2", lambda c: c.word == c.word2),
    expression(
        "coalesce",
        "maybe_word",
        lambda t: pw.coalesce(t.maybe_word, "none"),
        "coalesce(maybe_word, 'none')",
        lambda c: c.maybe_word.fill_null("none"),
    ),
    expression(
        "parse_int", "digits", lambda t: t.digits.str.parse_int(), "digits::BIGINT", lambda c: c.digits.cast(int)
    ),
    expression(
        "parse_float",
        "decimals",
        lambda t: t.decimals.str.parse_float(),
        "decimals::DOUBLE",
        lambda c: c.decimals.cast(float),
    ),
    expression("parse_bool", "truth", lambda t: t.truth.str.parse_bool(), "truth::BOOLEAN"),
    expression("from_int", "i", lambda t: t.i.to_string(), "i::VARCHAR", lambda c: c.i.cast(pl.String)),
    expression(
        "from_float", "price", lambda t: t.price.to_string(), "price::VARCHAR", lambda c: c.price.cast(pl.String)
    ),
]
