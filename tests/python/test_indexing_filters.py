"""Metadata filters, apart from any index."""

import fnmatch
import json
import random

import pytest

from thalweg.stdlib.indexing._filters import check_filter, sieve
from thalweg.stdlib.indexing._globs import compile_glob

METADATA = {
    "a": {"n": 1, "tags": ["x", "y"], "path": "docs/a.txt", "open": True},
    "b": {"n": 2.5, "tags": [], "path": "docs/deep/b.pdf", "open": "yes"},
    "c": {"n": "3", "tags": 7, "path": "c.txt"},
    "d": {},
    "e": None,
    "f": [1],
}


@pytest.mark.parametrize(
    ("condition", "passing"),
    [
        ("n > `1`", "b"),
        ("n == `1`", "a"),
        ("n != `1`", "bcdef"),
        ("n > '2'", "c"),
        ("contains(tags, 'y')", "a"),
        ("!contains(tags, 'y')", "bcdef"),
        ("contains(tags, 'y') || path == 'c.txt'", "ac"),
        ("n >= `1` && length(tags) == `0`", "b"),
        ("to_number(n) > to_number('2')", "bc"),
        ("globmatch('*.txt', path)", "ac"),
        ("globmatch('docs/**', path)", "ab"),
        ("contains(['c.txt', 'docs/a.txt'], path)", "ac"),
        ("open", "a"),
        ("missing", ""),
        ("ceil(to_number('inf')) > n", ""),
        ("tags[::-1] | [0] == 'y'", "a"),
        ("`true`", "abcdef"),
    ],
)
def test_a_row_passes_only_if_the_filter_gives_true(condition, passing):
    verdicts = sieve(condition, [json.dumps(value).encode() for value in METADATA.values()])
    assert verdicts == bytes(name in passing for name in METADATA)


@pytest.mark.parametrize(
    ("condition", "problem"),
    [
        ("", "is empty"),
        ("n == 0", "syntax is wrong, at character 6"),
        ("n == ", "ends too soon"),
        ("n == 'a", "at character 6"),
        ("n = `1`", "at character 3"),
        ("contains(n)", r"contains\(\) takes 2 arguments, not 1"),
        ("`false` && nothing(n)", r"no function nothing\(\)"),
        ("'n == 1'", "no condition"),
        ("tags[?@ == 'x']", "no condition"),
        ("tags[::0] == n", "step of a slice"),
        pytest.param("(" * 5000 + "n" + ")" * 5000, "nested too deeply", id="nested"),
        pytest.param(" || ".join(["n == `1`"] * 400), "more than 300 levels", id="long chain"),
        pytest.param("[@, @] | " * 40 + "to_string(@) == n", "more than 100,000 values", id="doubling"),
        pytest.param("n" * 1_000_001, "more than 1,000,000 characters", id="long"),
        pytest.param(f"globmatch('{'*a' * 3000}', path)", "glob has more than 4,096", id="long glob"),
    ],
)
def test_a_bad_filter_is_refused_before_any_row_is_tried(condition, problem):
    with pytest.raises(ValueError, match=f"bad metadata filter .*{problem}") as caught:
        check_filter(condition)
    assert len(str(caught.value)) < 400


def test_the_shortcuts_agree_with_the_interpreter():
    draw, values = random.Random(2), [json.dumps(value).encode() for value in METADATA.values()]
    tests = ["{} == '3'", "contains({}, 'y')", "globmatch('*t', {})", "{} > `1`", "{}", "{} == `1`"]

    def condition(depth):
        if depth == 0:
            return draw.choice(tests).format(draw.choice(["n", "tags", "path", "open"]))
        return draw.choice(["({} && {})", "({} || {})", "!({})"]).format(condition(depth - 1), condition(depth - 1))

    for text in (condition(draw.randrange(3)) for _ in range(300)):
        assert sieve(text, values) == sieve(f"@ | {text}", values), text


def test_long_filters_within_the_limits_work():
    rows = [b'{"n": 249}', b'{"n": -1}']
    assert sieve(" || ".join(f"n == `{n}`" for n in range(290)), rows) == b"\1\0"
    assert sieve(f"contains(`{list(range(20_000))}`, n)", rows) == b"\1\0"


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("*.txt", ["a.txt", "docs/a.txt", "a\nb.txt"], ["a.txt.gz", "a.txt\n", "atxt"]),
        ("**/a.txt", ["a.txt", "x/a.txt", "/x/y/a.txt"], ["xa.txt", "x/ba.txt"]),
        ("docs/**/a*", ["docs/a", "docs/x/y/ab"], ["docs/ba", "mydocs/a"]),
        ("docs/**", ["docs/a", "docs/x/y"], ["docs"]),
        ("a?[bc][!d][*]", ["axbe*"], ["axbd*", "axbee", "abe*"]),
        ("{a,b}[", ["{a,b}["], ["a["]),
        ("*a" * 40 + "b", ["a" * 200 + "b"], ["a" * 200]),
    ],
)
def test_globs(pattern, matching, others):
    assert [path for path in matching + others if compile_glob(pattern).fullmatch(path)] == matching


def test_a_glob_with_no_folder_wildcard_is_one_of_fnmatch():
    draw = random.Random(1)
    for _ in range(600):
        pattern, path = ("".join(draw.choices(letters, k=draw.randrange(6))) for letters in ("ab/*?[]!", "ab/]!"))
        assert "**/" in pattern or bool(compile_glob(pattern).fullmatch(path)) == fnmatch.fnmatchcase(path, pattern), (
            pattern,
            path,
        )
