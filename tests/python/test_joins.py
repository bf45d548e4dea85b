import numpy as np
import numpy.typing as npt
import pytest

import thalweg as pw
from helpers import T, follow, ids, rows


@pytest.fixture
def sides():
    return T("  | name | age\n1 | Alice | 15\n4 | Dan | 30"), T("  | name | pet\n1 | Alice | cat\n2 | Eve | dog")


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("inner", [("Alice", 15, "cat")]),
        ("left", [("Alice", 15, "cat"), ("Dan", 30, None)]),
        ("right", [("Alice", 15, "cat"), ("Eve", None, "dog")]),
        ("outer", [("Alice", 15, "cat"), ("Dan", 30, None), ("Eve", None, "dog")]),
    ],
)
def test_kinds(sides, how, expected):
    people, pets = sides
    assert rows(getattr(people, f"join_{how}")(pets, pw.left.name == pw.right.name).select(*pw.this)) == expected


def test_ids(sides):
    people, pets = sides
    assert ids(people.join_left(pets, people.name == pets.name).select()) == [
        "^5K646P95MGWEHY0EQ50BJ94MHW",
        "^GBS4VCM7RDT73H77JMRPXMBM0W",
    ]
    assert ids(people.join(pets, left_instance=people.name, right_instance=pets.name).select()) == [
        "^GBS4VCM7RDT73H77JMRPXMBM0W"
    ]


def test_a_side_whose_id_is_there_is_not_optional(sides):
    people, pets = sides
    pairs = people.join_outer(pets, people.name == pets.name)
    assert rows(pairs.select(next_age=pw.require(people.age + 1, people.id))) == [(16,), (31,), (None,)]
    assert pairs.filter(pets.id.is_not_none()).select(pets.pet, people.age).typehints() == {
        "pet": str,
        "age": int | None,
    }
    with pytest.raises(TypeError):
        pairs.select(next_age=pw.require(people.age + 1, pets.id))


def test_filter_group_and_join_again(sides):
    people, pets = sides
    pairs = people.join(pets).filter(pw.left.name != pw.right.name)
    assert rows(pairs.groupby(pets.pet).reduce(pets.pet, ages=pw.reducers.sum(people.age))) == [
        ("cat", 30),
        ("dog", 45),
    ]
    assert rows(pairs.reduce(n=pw.reducers.count())) == [(3,)]
    sounds = T("pet | sound\ncat | meow")
    assert rows(pairs.join(sounds, pets.pet == sounds.pet).select(people.name, pw.this.sound)) == [("Dan", "meow")]


def test_a_table_with_its_copy_and_ints_with_floats():
    t = T("a | b\n1 | 2.0\n2 | 2.5")
    other = t.copy()
    assert rows(t.join(other, t.a == other.b).select(t.b, other.a)) == [(2.5, 1)]


@pytest.mark.parametrize(
    ("build", "error", "words"),
    [
        (lambda a, b: a.join(a), ValueError, "copy"),
        (lambda a, b: a.join(b, b.name == a.name), ValueError, "join's left table"),
        (lambda a, b: a.join(b, a.name < b.name), ValueError, "must have the form"),
        (lambda a, b: a.join(b, a.age == b.name), TypeError, "join condition"),
        (lambda a, b: a.join(b, how="left"), ValueError, "JoinMode"),
        (lambda a, b: a.join(b, left_instance=a.name), ValueError, "together"),
        (lambda a, b: a.join(b).select(pw.this.name), KeyError, "both sides"),
        (lambda a, b: pw.io.null.write(a.join(b)), TypeError, "needs select"),
    ],
)
def test_mistakes(sides, build, error, words):
    with pytest.raises(error, match=words):
        build(*sides)


def test_a_row_whose_key_is_an_error_keeps_its_own_shard_despite_an_instance():
    left, right = T("a | i\n0 | 5").with_columns(a=1 // pw.this.a), T("b | j\n1 | 5")
    pairs = left.join_left(right, left.a == right.b, left_instance=left.i, right_instance=right.j)
    ((pair_id, left_id),) = rows(pairs.select(pair=pw.this.id, own=left.id), terminate_on_error=False)
    assert int(pair_id) & 0xFFFF == int(left_id) & 0xFFFF


def test_ints_in_tuples_match_floats_only_if_they_are_equal():
    ints = pw.debug.table_from_rows(pw.schema_from_types(k=list[list[int]]), [(((2**53 + 1,),),), (((3, 0),),)])
    floats = pw.debug.table_from_rows(pw.schema_from_types(k=list[list[float]]), [(((2.0**53,),),), (((3.0, 0.0),),)])
    assert rows(ints.join(floats, ints.k == floats.k).select(ints.k)) == [(((3, 0),),)]


@pytest.mark.parametrize(
    ("hint", "item"),
    [
        (npt.NDArray[int], np.array([1])),
        (npt.NDArray[float], np.array([0.5, 1])),
        (list[np.ndarray], (np.array([[2.0]]), np.array([3]))),
    ],
)
def test_ints_beside_arrays_match_floats_only_if_they_are_equal(hint, item):
    def keyed(kind, numbers):
        schema = pw.schema_from_types(k=tuple[hint, kind], n=kind)
        return pw.debug.table_from_rows(schema, [((item, number), number) for number in numbers])

    ints = keyed(int, [2**53 + 1, 2**63 - 1, 2**60, 3, 0])
    floats = keyed(float, [2.0**53, 2.0**63, 2.0**60, 3.0, 3.5, -0.0])
    for pairs in (ints.join(floats, ints.k == floats.k), floats.join(ints, floats.k == ints.k)):
        assert rows(pairs.select(a=ints.n, b=floats.n)) == [(0, 0.0), (2**60, 2.0**60), (3, 3.0)]


def test_joins_keep_one_copy_of_an_append_only_table():
    edges = T("u | v | __time__\n1 | 2 | 2\n2 | 3 | 2\n3 | 4 | 4\n2 | 5 | 6\n5 | 6 | 6\n4 | 7 | 8\n6 | 7 | 8")
    reached = T("v | __time__ | __diff__\n1 | 2 | 1\n2 | 6 | 1").groupby(pw.this.v).reduce(pw.this.v)
    for _ in range(3):
        onward = edges.join(reached, edges.u == reached.v).select(edges.v)
        reached = onward.groupby(onward.v).reduce(onward.v)
    changes = follow(reached)
    assert pw.explain().count("the rows of both sides") == 1
    pw.run()
    assert sorted(changes) == [((4,), 4, 1), ((6,), 6, 1), ((7,), 8, 1)]
