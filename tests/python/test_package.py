import inspect
import pickle

import pytest

import thalweg as pw
from helpers import output_of


def test_alias_gives_the_same_objects():
    assert output_of("""
        import pathway, thalweg
        import pathway.io.csv
        from pathway.internals.parse_graph import G
        from pathway.io.python import ConnectorSubject
        from thalweg.internals import parse_graph

        print(pathway is thalweg, G is parse_graph.G, ConnectorSubject is thalweg.io.python.ConnectorSubject)
        print(pathway.io.csv.__name__, pathway.io.csv.__spec__.name)
        try:
            import pathway.nothing
        except ModuleNotFoundError as error:
            print(error.name)
    """).split() == ["True", "True", "True", "thalweg.io.csv", "thalweg.io.csv", "pathway.nothing"]


def test_a_plain_pipeline_imports_nothing_heavy_and_leaves_nothing_open(tmp_path):
    (tmp_path / "in.csv").write_text("k,v\na,1\na,2\n")
    assert (
        output_of(f"""
        import os, sys

        def in_use():
            return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))

        modules, resources = set(sys.modules), in_use()
        import pathway as pw

        class Row(pw.Schema):
            k: str
            v: int | None

        t = pw.io.csv.read("{tmp_path}/in.csv", schema=Row, mode="static")
        pw.io.csv.write(t.groupby(t.k).reduce(t.k, n=pw.reducers.count()), "{tmp_path}/out.csv")
        assert in_use() == resources
        pw.run()
        assert in_use() == resources
        heavy = {{"dataclasses", "inspect", "json", "logging", "numpy", "pandas", "re", "threading", "typing"}}
        print(sorted(heavy & (set(sys.modules) - modules)))
    """)
        == "[]\n"
    )
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("a,2,")


def public_names(owner, path):
    names = getattr(owner, "__all__", None) if inspect.ismodule(owner) else dir(owner) + dir(type(owner))
    for name in names:
        value = inspect.getattr_static(owner, name) if inspect.isclass(owner) else getattr(owner, name)
        is_code = inspect.isroutine(value) or inspect.isclass(value) or isinstance(value, property)
        if not name.startswith("_") and name != "mro" and (is_code or inspect.ismodule(value)):
            yield f"{path}.{name}", value
            if inspect.ismodule(value) or (inspect.isclass(value) and not hasattr(value, "__members__")):
                yield from public_names(value, f"{path}.{name}")


def test_every_public_name_has_a_docstring():
    found = dict(public_names(pw, "pw"))
    assert {"pw.Table.select", "pw.io.python.ConnectorSubject.next", "pw.Schema.typehints"} <= found.keys()
    texts = {path: inspect.getdoc(each) if inspect.isfunction(each) else each.__doc__ for path, each in found.items()}
    assert [path for path, text in texts.items() if not text] == []


def test_pointer():
    one = pw.Pointer("^YYY4HABTRW7T8VX2Q429ZYV70W")
    assert int(one) == 0x0767FB9F04B9A26FA40FC77AA948BCF7
    assert repr(one) == 'Pointer("^YYY4HABTRW7T8VX2Q429ZYV70W")'
    assert {one, pw.Pointer(int(one)), pickle.loads(pickle.dumps(one))} == {one}
    assert pw.Pointer(255) < pw.Pointer(256) < pw.Pointer(2**64) < one
    assert one != str(one)
    with pytest.raises(ValueError, match="not a row id"):
        pw.Pointer("^short")
    for number in (-1, 2**128):
        with pytest.raises(OverflowError):
            pw.Pointer(number)
