"""`read`, and the node that brings a subject into a plan."""

from __future__ import annotations

from thalweg import _dtype
from thalweg._caller import choose, warn
from thalweg._context import context_of
from thalweg._schema import schema_from_types
from thalweg.io import _options, _sources
from thalweg.io.python._contract import IS_UPSERT_FIELD, KEY_FIELD, Contract
from thalweg.io.python._feed import feed_of
from thalweg.io.python._hooks import KEYED_HOOKS, mentions
from thalweg.io.python._subject import ConnectorSubject, session_upserts
from thalweg.io.python._thread import Connection, SubjectThread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    import pandas as pd

    from thalweg._engine import Input, Plan, _Table
    from thalweg._graph.lower import Lowering
    from thalweg._schema import Schema
    from thalweg._table.table import Table

_SECONDS_TO_UNWIND = 5


def read(
    subject: ConnectorSubject,
    *,
    schema: type | None = None,
    format: str | None = None,
    autocommit_duration_ms: int | None = 1500,
    debug_data: pd.DataFrame | None = None,
    name: str | None = None,
    max_backlog_size: int | None = None,
    **kwargs: Any,
) -> Table:
    """A table of the rows that `subject` sends. Each run calls its `run` method.

    Args:
        subject: The source, which can feed only this table.
        schema: The columns.
        format: Deprecated. How messages are decoded: "json", or "raw" or "binary" for one column named `data`.
        autocommit_duration_ms: The longest that a row waits for a commit. With None, only `commit()` makes one.
        debug_data: A frame whose rows replace the subject's under `pw.run(debug=True)`, and in `pw.debug`.
        name: A name for the source, which no other connector in the run may have.
        max_backlog_size: Sending waits while this many rows have yet to go through the pipeline.
    """
    name = _options.connector_name(name, kwargs)
    if not isinstance(subject, ConnectorSubject):
        raise TypeError(f"expected an instance of a subclass of ConnectorSubject, got {subject!r}")
    columns = _schema_for(format, schema, subject._with_metadata)
    limits = _options.timer_ms(autocommit_duration_ms), _options.backlog_rows(max_backlog_size)
    return SubjectSource(subject, columns, *limits, format=format or "json", name=name, debug_data=debug_data).table()


def _schema_for(format: str | None, schema: type | None, has_metadata: bool) -> type[Schema]:
    if format is not None:
        warn("format is deprecated: give a schema, and send rows with next()", DeprecationWarning)
    data_type = choose("format", format or "json", {"json": None, "raw": str, "binary": bytes})
    if not data_type:
        return _sources.checked_schema(schema)
    if schema is not None:
        raise ValueError(f"schema does not apply to format {format!r}")
    schema = schema_from_types(data=data_type)
    return _sources.with_metadata_column(schema) if has_metadata else schema


def _contract_for(subject: ConnectorSubject, schema: type[Schema], format: str) -> Contract:
    upserts = session_upserts(subject._session_type)
    names_keys = mentions(type(subject), KEYED_HOOKS)
    is_append_only = _sources.is_append_only(schema)
    if upserts and not (schema.primary_key_columns() or names_keys):
        raise ValueError("an upserting subject replaces rows by their key, so its schema needs a primary key")
    if upserts and is_append_only:
        raise ValueError("an upserting subject replaces rows, so its schema cannot be append_only")
    may_delete = subject._deletions_enabled
    return Contract(schema, format, may_delete or names_keys, upserts or (may_delete and not is_append_only), upserts)


class SubjectSource(_sources.Connector):
    def __init__(
        self,
        subject: ConnectorSubject,
        schema: type[Schema],
        timer_ms: int,
        max_backlog_rows: int = 0,
        *,
        format: str = "json",
        name: str | None = None,
        debug_data: pd.DataFrame | None = None,
        label: str | None = None,
    ) -> None:
        self.guessed_name = label or type(subject).__name__
        super().__init__(schema, self.guessed_name, name, debug_data)
        self._subject = subject
        self._limits = timer_ms, max_backlog_rows
        self._contract = contract = _contract_for(subject, schema, format)
        self.is_append_only = not contract.takes_deletions
        self._input_fields = _sources.pushed_fields(schema)
        if contract.takes_keys:
            self._input_fields.append((KEY_FIELD, _dtype.POINTER.optional().for_engine, None))
        if contract.upserts:
            self._input_fields.append((IS_UPSERT_FIELD, _dtype.BOOL.for_engine, True))

        feed = feed_of(subject)
        if feed.is_read:
            raise ValueError("this subject already feeds a table; make another for this one")
        feed.contract, feed.is_read = contract, True

    def read(self, lowering: Lowering) -> _Table:
        feed = feed_of(self._subject)
        if feed.thread and feed.thread.ident and not context_of(lowering.plan).is_dry:
            # What is left of the last run's thread must not send its rows to this one.
            feed.thread.join(_SECONDS_TO_UNWIND)
            if feed.thread.is_alive():
                raise RuntimeError(f"the subject read at {self.origin} has not returned from its last run")
            feed.disconnect()
        plan = lowering.plan
        rows, input = self.open_input(plan)
        storage = context_of(plan).storage
        if context_of(plan).reads_sources:
            is_persisted = storage is not None and (self.name is not None or not storage.needs_names)
            connection = Connection(self._subject, input, rows, plan, self.origin, is_persisted)
            feed.thread = SubjectThread(self._subject, connection)
            lowering.producers.append(connection)
            context_of(plan).on_dismissal(feed.thread.dismiss)
        return self._keyed(plan, self.without_bad_keys(plan, rows))

    def open_input(self, plan: Plan) -> tuple[_Table, Input]:
        only_adds = self._contract.upserts or not self._contract.takes_deletions
        return plan.read_input(self._input_fields, only_adds, False, *self._limits)

    def _keyed(self, plan: Plan, rows: _Table) -> _Table:
        names = [field[0] for field in self._input_fields]
        key = self.primary_key(plan, rows)
        if self._contract.takes_keys:
            given = plan.column(rows, 1 + names.index(KEY_FIELD))
            key = plan.call("coalesce", [given, plan.column(rows, 0) if key is None else key])
        if key is None:
            return rows
        rows = plan.with_id(rows, key)
        if self._contract.upserts:
            return self.select_fields(plan, plan.upserts(rows, 1 + names.index(IS_UPSERT_FIELD)), names)
        return self.require_unique_ids(plan, self.select_fields(plan, rows, names))
