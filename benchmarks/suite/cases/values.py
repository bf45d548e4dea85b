"""Pointers, tuples, Json and arrays."""

import pathway as pw

from ..case import STATIC, Case, expression, pl


def _json(name: str, ours, path: str, kind: str) -> Case:
    def polars(c):
        text = c.doc.str.json_path_match(path)
        return text == "true" if kind == "BOOLEAN" else text

    return expression(f"json_{name}", "doc", ours, f"(doc ->> '{path}')::{kind}", polars, share=0.2)


CASES = [
    expression(
        "pointer_from_int",
        "g g2",
        lambda t: t.pointer_from(t.g) == t.pointer_from(t.g2),
        "hash(g) = hash(g2)",
        lambda c: c.g.hash() == c.g2.hash(),
    ),
    expression(
        "pointer_from_int_str",
        "g g2 word",
        lambda t: t.pointer_from(t.g, t.word) == t.pointer_from(t.g2, t.word),
        "hash(g, word) = hash(g2, word)",
    ),
    expression("pointer_to_string", "n", lambda t: t.pointer_from(t.n).to_string()),
    expression("make_tuple", "i word", lambda t: pw.make_tuple(t.i, t.word), """{'[0]': i, '[1]': word}"""),
    expression("list_item", "numbers", lambda t: t.numbers[2], "numbers[3]", lambda c: c.numbers.list.get(2)),
    expression("list_get", "numbers j", lambda t: t.numbers.get(t.j, -1), "coalesce(numbers[j + 1], -1)"),
    expression(
        "list_equal",
        "numbers numbers2",
        lambda t: t.numbers == t.numbers2,
        "numbers = numbers2",
        lambda c: c.numbers == c.numbers2,
    ),
    expression("list_less", "numbers numbers2", lambda t: t.numbers < t.numbers2, "numbers < numbers2"),
    expression(
        "list_cast",
        "numbers",
        lambda t: pw.cast(list[float], t.numbers),
        "numbers::DOUBLE[]",
        lambda c: c.numbers.cast(pl.List(float)),
    ),
    expression(
        "list_to_string", "numbers", lambda t: t.numbers.to_string().str.len(), "length(numbers::VARCHAR)", share=0.3
    ),
    _json("first_key", lambda t: t.doc["id"].as_int(), "$.id", "BIGINT"),
    _json("last_key", lambda t: t.doc["price"].as_float(), "$.price", "DOUBLE"),
    _json("nested", lambda t: t.doc["user"]["address"]["zip"].as_int(), "$.user.address.zip", "BIGINT"),
    _json("item", lambda t: t.doc["tags"][0].as_str(), "$.tags[0]", "VARCHAR"),
    _json("get", lambda t: t.doc.get("paid").as_bool(), "$.paid", "BOOLEAN"),
    expression("json_equal", "doc doc2", lambda t: t.doc == t.doc2, "doc = doc2", share=0.2, is_race=False),
    expression(
        "array_item",
        "vector",
        lambda t: pw.declare_type(float, t.vector[2]),
        "vector[3]",
        lambda c: c.vector.arr.get(2),
        share=0.05,
    ),
    expression(
        "array_dot",
        "vector vector2",
        lambda t: t.vector @ t.vector2,
        "{'shape': []::BIGINT[], 'elements': [array_inner_product(vector, vector2)]}",
        share=0.05,
    ),
    Case(
        "flatten_list",
        "numbers",
        lambda t: t.flatten(t.numbers),
        "SELECT unnest(numbers) FROM t",
        lambda t: t.explode("numbers"),
        share=0.5,
    ),
    Case(
        "flatten_text",
        "word",
        lambda t: t.flatten(t.word),
        "SELECT unnest(split(word, '')) FROM t",
        modes=STATIC,
        share=0.2,
    ),
]
