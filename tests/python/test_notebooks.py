"""Tables and snapshots in a notebook: as HTML, as live tables, and as Panel's widgets."""

import gc
from pathlib import Path

import pytest

import thalweg as pw
from helpers import T
from servers import wait_until

pytestmark = [
    pytest.mark.usefixtures("in_fresh_folder"),
    pytest.mark.filterwarnings("ignore:The inplace keyword"),  # Bokeh uses it.
]

Number = pw.schema_from_types(n=int)


def test_text_stays_text():
    table = pw.debug.table_from_rows(pw.schema_from_dict({"<i>": str}), [("<script>&\x1b[2J",)])
    page = table._repr_html_()
    assert ("<th>&lt;i&gt;" in page, "<td>&lt;script&gt;&amp;" in page, "<script>" in page) == (True, True, False)
    assert repr(table.live()).splitlines()[1] == r"'<script>&\x1b[2J'"


def test_a_long_table_shows_its_first_rows_and_feeds_no_sink():
    table = pw.debug.table_from_rows(Number, [(n,) for n in range(5000)])
    pw.io.csv.write(table, "out.csv")
    page = table._repr_html_()
    assert ("<td>19</td>" in page, "<td>20</td>" in page, "5,000 rows" in page) == (True, False, True)
    assert not Path("out.csv").exists()
    pw.run()
    assert Path("out.csv").exists()


def test_showing_a_stream_does_not_start_it():
    class Subject(pw.io.python.ConnectorSubject):
        def run(self):
            raise AssertionError

    for table in (pw.io.csv.read("in", schema=Number), pw.io.python.read(Subject(), schema=Number)):
        assert "This table changes" in table._repr_html_()


def test_a_live_table_follows_its_source_until_it_is_dropped():
    Path("in").mkdir()
    live = pw.io.csv.read("in", schema=Number).live()
    before = live.frontier()
    Path("in/a.csv").write_text("n\n7\n")
    wait_until(lambda live=live: live.snapshot().data)
    assert ([row for _, row in live.snapshot_at(live.frontier()).data], live.failed()) == ([[7]], False)
    with pytest.raises(ValueError, match="only the latest"):
        live.snapshot_at(before)
    run = live._run
    del live
    gc.collect()
    wait_until(lambda: run.status == "stopped")


def test_widgets_of_a_finite_table_are_filled_at_once():
    from bokeh.plotting import figure

    table, sources = T("n | __time__ | __diff__\n3 | 2 | 1\n1 | 2 | 1\n2 | 2 | 1\n2 | 4 | -1"), []
    assert sorted(table.show(include_id=False)[0].value.to_dict("list")["n"]) == [1, 3]
    assert table.show(snapshot=False)[0].value.iloc[0].tolist()[1:] == [2, 4, -1]
    table.plot(lambda source: sources.append(source) or figure(), sorting_col="n")
    assert list(sources[0].data["n"]) == [1, 3]


def test_a_player_feeds_a_widget_as_its_slider_moves():
    Path("in.csv").write_text("n,word\n1,a\n2,\n,c\n")
    player = pw.io.python.InteractiveCsvPlayer("in.csv")
    widget = pw.io.python.read(player, schema=pw.schema_from_types(n=int | None, word=str | None)).show()[0]
    with pw.start() as run:
        player.slider.value = 2
        wait_until(lambda: len(widget.value) == 2)
        player.slider.value = 3
        wait_until(lambda: run.status == "finished")
    assert sorted(widget.value.n.fillna(0)) == [0, 1, 2]
