"""Runs programs on whichever package is `pathway` in this interpreter: one JSON line in, and one out, for each.

A program is the data of its sources, and statements that each define a table. The answer has the changes of as many of
the first tables as could be run, and says what stopped the next.
"""

import json
import logging
import math
import multiprocessing
import os
import sys
import typing
import warnings
import zlib

from pathway.internals.parse_graph import G

import pathway as pw

_SECONDS_TO_HANG = 60
_ERROR = pw.declare_type(typing.Any, "<Error>")
_KEYS = range(-20, 40)  # Every Pointer in a program is the id of one of these.


def keyed_schema(**types):
    key = next(iter(types))
    return pw.schema_builder({n: pw.column_definition(dtype=hint, primary_key=n == key) for n, hint in types.items()})


def show(value) -> str:
    """The same text in both packages. A zero's sign is left out, since either may stand for a group of both."""
    if isinstance(value, tuple | list):
        return f"({', '.join(map(show, value))})"
    if isinstance(value, pw.Json):
        return f"Json({json.dumps(value.value)})"
    return repr(value + 0.0 if isinstance(value, float) else value)


def digest(*arguments) -> int:
    return zlib.crc32(show(arguments).encode()) % 1000


def _names(program: dict) -> dict:
    keys = pw.debug.table_from_rows(keyed_schema(key=int), [(key,) for key in _KEYS])
    pointers = {str(pointer): pointer for pointer in pw.debug.table_to_dicts(keys)[0]}
    names = {"pw": pw, "Any": typing.Any, "Pointer": pointers.__getitem__, "nan": math.nan, "inf": math.inf}
    samples = {eval(hint, names): eval(values, names) for hint, values in program["samples"].items()}

    def scrambler(hint, can_fail):
        def scramble(*arguments):
            if can_fail and digest(*arguments) % 7 == 0:
                raise ValueError("these arguments are unlucky")
            return samples[hint][digest(*arguments) % len(samples[hint])]

        return scramble

    def read(schema, changes):
        return pw.debug.table_from_rows(schema, changes, is_stream=True)

    functions = {"keyed_schema": keyed_schema, "scrambler": scrambler, "read_file": read, "read_stream": read}
    data = {name: eval(changes, names) for name, changes in program["data"].items()}
    return names | functions | data | {"digest": digest, "unsteady": digest, "vectorised": pw.udf}


def _follow(table) -> list:
    changes = []

    def record(key, row, time, is_addition):
        changes.append([time, 1 if is_addition else -1, str(key), {name: show(cell) for name, cell in row.items()}])

    # A subscriber gets no row that holds an Error.
    shown = {name: pw.fill_error(pw.declare_type(typing.Any, table[name]), _ERROR) for name in table.column_names()}
    pw.io.subscribe(table.select(**shown), record)
    return changes


def _run(program: dict, count: int, answer) -> None:
    names, tables, stop = _names(program), [], None
    G.clear()
    for name, code in program["statements"][:count]:
        try:
            exec(f"{name} = {code}", names)
        except Exception as error:
            stop = f"refused: {type(error).__name__}: {error}"
            break
        tables.append(_follow(names[name]))
    try:
        pw.run(terminate_on_error=False, monitoring_level=pw.MonitoringLevel.NONE)
    except BaseException as error:  # A panic is not an Exception.
        answer.send({"count": len(tables), "stop": f"aborted: {type(error).__name__}: {error}"})
    else:
        answer.send({"tables": tables, "stop": stop})


def answer_to(program: dict) -> dict:
    """Each attempt is a process, since a failed run may leave the package unusable."""
    count, stop = len(program["statements"]), None
    while count:
        ours, theirs = multiprocessing.Pipe()
        child = multiprocessing.get_context("fork").Process(target=_run, args=(program, count, theirs))
        child.start()
        theirs.close()
        try:
            answer = ours.recv() if ours.poll(_SECONDS_TO_HANG) else {"count": count, "stop": "aborted: it hung"}
        except EOFError:
            answer = {"count": count, "stop": "aborted: it crashed"}
        child.kill()
        child.join()
        if "tables" in answer:
            return {"tables": answer["tables"], "stop": stop or answer["stop"]}
        count, stop = max(answer["count"] - 1, 0), answer["stop"]
    return {"tables": [], "stop": stop}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    os.environ["PATHWAY_THREADS"] = "1"
    for line in sys.stdin:
        print(json.dumps(answer_to(json.loads(line))), flush=True)
