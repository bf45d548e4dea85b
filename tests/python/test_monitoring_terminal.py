"""What a run shows in a terminal, and what it writes without one."""

import textwrap

import pytest

import thalweg as pw
from helpers import start_program
from terminals import Terminal

# It goes on, a step at a time, when a line is typed.
STREAM = """\
import logging, sys
import thalweg as pw
from thalweg._monitoring import observer
observer.PATIENCE_SECONDS = 0
logging.basicConfig(format="log: %(message)s")

class Orders(pw.io.python.ConnectorSubject):
    def run(self):
        self.next(item="tea")
        self.commit()
        for word in iter(lambda: input("? "), "end"):
            if word == "fail":
                raise ValueError("as asked")
            print("\\n".join(f"[b]{word} {number}" for number in range(40)))
            logging.warning(word)

orders = pw.io.python.read(Orders(), schema=pw.schema_from_types(item=str), name="[red]a\\x1b[2Jb")
prices = pw.debug.table_from_markdown("item | price\\nTEA | 1")
priced = orders.join(prices, orders.item == prices.item).select(prices.price)
pw.io.null.write(priced.groupby(priced.price).reduce(), name="totals")
pw.run(monitoring_level=pw.MonitoringLevel[sys.argv[1]])
print("done")
"""


@pytest.fixture
def program(tmp_path):
    def write(source):
        (tmp_path / "app.py").write_text(textwrap.dedent(source))
        return tmp_path / "app.py"

    return write


def test_the_panel_stays_under_what_is_printed_and_leaves_only_its_warnings(program):
    with Terminal(program(STREAM), "AUTO", columns=130) as terminal:
        terminal.await_line("The join at app.py:19 has matched nothing")
        terminal.await_line("source", "[red]a [2Jb", "app.py:17", " 1 ")
        terminal.await_line("sink", "totals", "app.py:20", " 0 ")
        assert not any("groupby" in line for line in terminal.lines())
        terminal.type("hello\n")
        terminal.await_line("log: hello")
        terminal.await_line("thalweg app.py")
        terminal.type("end\n")
        *printed, warning, last = terminal.last_lines()
    assert printed[-12:] == [*(f"[b]hello {number}" for number in range(30, 40)), "log: hello", "? end"]
    assert all(line.startswith("[b]hello") for line in printed[:-2])
    assert warning.startswith("log: The join at app.py:19 has matched nothing") and last == "done"


@pytest.mark.parametrize(("typed", "last_line"), [("\x03", "KeyboardInterrupt"), ("fail\n", "ValueError: as asked")])
def test_all_steps_are_shown_and_a_bad_end_leaves_the_terminal_clean(program, typed, last_line):
    with Terminal(program(STREAM), "ALL", columns=60, lines=60) as terminal:
        terminal.await_line("groupby", "%")
        terminal.type(typed)
        lines = terminal.last_lines()
    assert any(line.startswith(last_line) for line in lines) and not set("│╭╰") & set("".join(lines))
    assert not terminal.screen.cursor.hidden and terminal.screen.margins is None


def test_a_long_read_has_a_progress_bar(program, tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n" + f"1,{'x' * 100}\n" * 60_000)
    source = f"""
        import itertools
        import thalweg as pw
        numbers = itertools.count()
        table = pw.io.csv.read("{tmp_path}/in.csv", schema=pw.schema_from_types(a=int), mode="static")
        pw.io.subscribe(table.select(b=pw.apply(lambda a: next(numbers) == 30_000 and input(), table.a)), lambda **_: 0)
        pw.run()
    """
    with Terminal(program(source), PATHWAY_THREADS="1") as terminal:
        percent = terminal.await_line("Reading", "k rows", "/s", "left").partition("%")[0].split()[-1]
        assert 20 < int(percent) < 80
        terminal.type("\n")
        assert terminal.last_lines() == []


def test_nothing_is_drawn_by_debug_calls_handles_and_short_runs_or_when_asked_not_to(program):
    source = """
        import time
        import thalweg as pw
        from thalweg._monitoring import displays
        slow = pw.debug.table_from_markdown("a\\n1").select(b=pw.apply(lambda a: time.sleep(0.3), pw.this.a))
        displays._FIRST_TICK_SECONDS = 0
        pw.debug.table_to_dicts(slow)
        with pw.start(slow) as run:
            run.wait()
        pw.io.subscribe(slow, lambda **_: 0)
        pw.run(monitoring_level=pw.MonitoringLevel.NONE)
        displays._FIRST_TICK_SECONDS = 60
        pw.run()
    """
    with Terminal(program(source)) as terminal:
        terminal.last_lines()
    assert (terminal.sent, terminal.process.returncode) == (b"", 0)


def test_without_a_terminal_only_the_programs_own_log_is_written():
    with start_program("""
        import logging, threading
        import thalweg as pw
        table = pw.debug.table_from_markdown("a\\n1")
        pw.io.subscribe(table, lambda **_: logging.getLogger("app").info(threading.active_count()))
        pw.run(monitoring_level=pw.MonitoringLevel.ALL)
        pw.run(default_logging=False)
        assert not logging.root.handlers and logging.root.level == logging.WARNING
    """) as process:
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (0, "")
    assert errors.startswith("[20") and errors.endswith("]:INFO:1\n") and errors.count("\n") == 1


def test_a_level_of_the_wrong_type():
    with pytest.raises(TypeError, match=r"monitoring_level must be a pw\.MonitoringLevel"):
        pw.run(monitoring_level="none")
