"""The C engine. The headers in include/thalweg state what each call does."""

from collections.abc import Callable, Iterable
from types import GenericAlias
from typing import Any, Final, NewType, TypeAlias, final

from typing_extensions import disjoint_base

_Type: TypeAlias = tuple[int, bool, bool, bool, int, tuple[_Type, ...] | None]  # The members of tw_type.
_Table = NewType("_Table", object)
_Expr = NewType("_Expr", object)
_Udf = NewType("_Udf", object)
_Question = NewType("_Question", object)
_Readable = NewType("_Readable", object)
_Stepped = NewType("_Stepped", object)
_Ordered: TypeAlias = tuple[_Table, list[int], list[int]]  # The members of tw_ordered_table.
_Dialect: TypeAlias = tuple[bytes, bytes, bytes, bytes, bool, bool, bytes]  # The members of tw_csv_dialect.
_Pairing: TypeAlias = tuple[_Table, _Table, int, list[int], list[int], bool]  # The sides, kind, keys and has_instance.
_Reducer: TypeAlias = tuple[str, int, bool, _Udf | None, bool]  # The members of tw_reducer, less the arguments.
_Threshold: TypeAlias = tuple[int, object, int, int]  # The members of tw_threshold.
_Behavior: TypeAlias = tuple[object, object, bool, bool, int]  # The members of tw_behavior.
_Shape: TypeAlias = tuple[object, object, int, object]  # The members of tw_window_shape.
_SqlOutput: TypeAlias = tuple[str, int, list[int], int, bool]  # The members of tw_sql_output.
_Callback: TypeAlias = Callable[..., object] | None

NONE: Final[int]
BOOL: Final[int]
INT: Final[int]
FLOAT: Final[int]
POINTER: Final[int]
STR: Final[int]
BYTES: Final[int]
TUPLE: Final[int]
INT_ARRAY: Final[int]
FLOAT_ARRAY: Final[int]
NAIVE_TIME: Final[int]
UTC_TIME: Final[int]
DURATION: Final[int]
JSON: Final[int]
OBJECT: Final[int]
ANY: Final[int]
ANY_ARRAY: Final[int]

MAX_RANK: Final[int]

JOIN_INNER: Final[int]
JOIN_LEFT: Final[int]
JOIN_RIGHT: Final[int]
JOIN_OUTER: Final[int]

BACKWARD: Final[int]
FORWARD: Final[int]
NEAREST: Final[int]

FORMAT_CSV: Final[int]
FORMAT_JSON_LINES: Final[int]
FORMAT_TEXT_LINES: Final[int]
FORMAT_TEXT_FILE: Final[int]
FORMAT_BINARY: Final[int]
FORMAT_PARQUET: Final[int]
SQL_MUST_EXIST: Final[int]
SQL_CREATE: Final[int]
DEFAULT_PATIENCE_MS: int
PAYLOAD_JSON: int
PAYLOAD_DSV: int
PAYLOAD_VALUE: int
KAFKA_RAW: int
KAFKA_TEXT: int
KAFKA_JSON: int
KAFKA_DEBEZIUM: int
SQL_REPLACE: Final[int]

PASS_ALL: Final[int]

RESUME: Final[int]
RESUME_POSITIONS: Final[int]
RECORD: Final[int]
REPLAY_AS_BATCH: Final[int]
REPLAY_AS_RECORDED: Final[int]

NAME_GUESSED: Final[int]
NAME_GIVEN: Final[int]
NAME_INTERNAL: Final[int]

@final
class Error: ...

ERROR: Final[Error]

@final
class Pending: ...

PENDING: Final[Pending]

class RunEnded(BaseException): ...
class MemoryLimitError(MemoryError): ...

@final
class Pointer:
    def __new__(cls, value: str | int, /) -> Pointer: ...
    def __class_getitem__(cls, key_types: Any, /) -> GenericAlias: ...
    def __int__(self) -> int: ...
    def __lt__(self, other: Pointer, /) -> bool: ...
    def __le__(self, other: Pointer, /) -> bool: ...
    def __gt__(self, other: Pointer, /) -> bool: ...
    def __ge__(self, other: Pointer, /) -> bool: ...

# The members of tw_message_output, with lists for its arrays.
_MessageOutput: TypeAlias = tuple[str | None, int, int, bytes, int, int, list[int], list[int]]
# The topic, the key, the payload and the headers.
_Message: TypeAlias = tuple[str, bytes | None, bytes | None, dict[str, str | bytes | None]]

def function_type(function: str, arguments: list[_Type], constants: dict[int, object] = ..., /) -> _Type: ...
def reducer_type(function: str, arguments: list[_Type], /) -> _Type: ...
def common_type(left: _Type, right: _Type, /) -> _Type: ...
def flatten_type(sequence: _Type, /) -> _Type: ...
def widens(narrow: _Type, wide: _Type, /) -> bool: ...
def type_name(type: _Type, /) -> str: ...
def type_of(value: object, declared: _Type = ..., /) -> _Type: ...
def pointer_from(values: Iterable[Any], /) -> Pointer: ...
def retry_delay_ms(failure_count: int, /) -> int: ...
def use_library(name: str, path: bytes, /) -> None: ...

@final
class Input:
    def push(self, fields: dict[str, Any], is_retraction: bool, /) -> None: ...
    def push_scripted(self, changes: Iterable[tuple[Any, ...]], /) -> None:
        """Each change is the id, 1 or -1, and a value for each field."""

    def push_with_blanks(self, fields: dict[str, Any], unread_names: tuple[str, ...], /) -> None: ...
    def push_or_raise(self, fields: dict[str, Any], /) -> None: ...
    def hurry(self) -> None: ...
    def hold(self, is_held: bool, /) -> None: ...
    def commit(self) -> None: ...
    def commit_at(self, time: int, /) -> None: ...
    def close(self) -> None: ...
    def abort(self) -> None: ...
    def adopt_thread(self) -> None: ...
    def set_offset(self, offset: bytes, /) -> None: ...
    def stored_offset(self) -> bytes | None: ...
    def await_safe(self, known_count: int, timeout_ms: int, /) -> int: ...
    def report(self, message: str, record: bytes, /) -> None: ...
    def report_call(self, message: str, /) -> None: ...

@disjoint_base
class Subject:
    _direct_input: Input | None
    def next(self, /, **kwargs: Any) -> None: ...
    def commit(self) -> None: ...

@final
class Plan:
    def set_origin(self, origin: str, /) -> None: ...

    # Expressions
    def column(self, table: _Table, position: int, /) -> _Expr: ...
    def constant(self, value: object, /) -> _Expr: ...
    def call(self, function: str, arguments: list[_Expr], /) -> _Expr: ...
    def cast(self, value: _Expr, type: _Type, /) -> _Expr: ...
    def declare(self, value: _Expr, type: _Type, /) -> _Expr: ...
    def udf(
        self,
        function: Callable[..., object],
        type: _Type,
        is_deterministic: bool,
        propagates_none: bool,
        arguments: list[_Expr],
        fingerprint: int,
        name: str | None = ...,
        /,
    ) -> _Expr: ...
    def vector_udf(
        self,
        function: Callable[[Batch, int], None],
        type: _Type,
        is_deterministic: bool,
        propagates_none: bool,
        arguments: list[_Expr],
        fingerprint: int,
        name: str | None,
        batch_rows: int,
        /,
    ) -> _Expr:
        """`function` gets a batch and its number of rows, and sets or fails each."""

    def subscribe_chunks(
        self,
        table: _Table,
        function: Callable[[tuple[list[Any], ...], bytes | None, int], bool],
        sort_by: list[int],
        waits_for_end: bool,
        /,
    ) -> None:
        """`function` gets a list for each column, the id first, the memory of any weights, and the time.

        It returns True to be called no more.
        """

    def read_arrow(self, data: ArrowData, fields: list[tuple[str, _Type]], /) -> _Table: ...
    def collect_arrow(self, table: _Table, /) -> Callable[[], ArrowData]:
        """The result gives the table's final rows, once, after the run."""

    def chunk_udf(
        self,
        # Takes a list for each argument. Returns a result for each row, and by position the exceptions of failed ones.
        function: Callable[..., tuple[list[Any], dict[int, BaseException]]],
        type: _Type,
        is_deterministic: bool,
        propagates_none: bool,
        arguments: list[_Expr],
        fingerprint: int,
        name: str | None = ...,
        /,
    ) -> _Expr: ...

    # Tables
    def select(self, table: _Table, columns: list[tuple[str, _Expr]], /) -> _Table: ...
    def with_id(self, table: _Table, id: _Expr, /) -> _Table: ...
    def filter(self, table: _Table, condition: _Expr, /) -> _Table: ...
    def concat(self, tables: list[_Table], /) -> _Table: ...
    def flatten(self, table: _Table, column: int, /) -> _Table: ...
    def join(self, pairing: _Pairing, matches_once: tuple[bool, bool] = ..., is_as_of_now: bool = ..., /) -> _Table: ...
    def unique_ids(
        self, table: _Table, subject: str, drops_rows: bool, first_kept: int, kept_count: int, /
    ) -> _Table: ...
    def reducer_udf(self, function: Callable[..., object], type: _Type, fingerprint: int, /) -> _Udf: ...
    def group(
        self,
        table: _Table,
        keys: list[int],
        has_instance: bool,
        spreads_errors: bool,
        reducers: list[_Reducer],
        arguments: list[_Expr],  # Of all the reducers, in order.
        /,
    ) -> _Table: ...
    def neighbours(self, skipped_count: int, rows: _Ordered, candidates: _Ordered = ..., /) -> _Table: ...
    def search(
        self,
        measure: int,
        dimensions: int,
        data: tuple[Any, ...],  # A table, its item and its metadata.
        queries: tuple[Any, ...],  # A table, its query, its count and its filter.
        sieve: Callable[[str, list[bytes]], bytes] | None,
        guide: object,
        revises: bool,
        /,
    ) -> _Table: ...
    def top_k(
        self, table: _Table, count: int, order: list[tuple[int, bool, bool]], instance: list[int], /
    ) -> _Table: ...
    def loop_variable(self, initial: _Table, /) -> _Table: ...
    def loop(self, variables: list[_Table], nexts: list[_Table], round_limit: int, /) -> list[_Table]: ...
    def changes(self, table: _Table, merges_updates: bool, /) -> _Table: ...
    def additions(self, table: _Table, /) -> _Table: ...
    def upserts(self, stream: _Table, is_upsert: int, /) -> _Table: ...
    def snapshots(self, table: _Table, /) -> _Table: ...
    def rejected_rows(self) -> _Table: ...

    # Event time
    def delay_rows(self, table: _Table, threshold: _Threshold, /) -> _Table: ...
    def ignore_late(self, table: _Table, threshold: _Threshold, /) -> _Table: ...
    def forget(self, table: _Table, threshold: _Threshold, is_marked: bool, /) -> _Table: ...
    def hide_forgetting(self, table: _Table, remembers_ids: bool, /) -> _Table: ...
    def windows(self, table: _Table, time: int, shape: _Shape, /) -> _Table: ...
    def sessions(
        self,
        table: _Table,
        time: int,
        instance: list[int],
        max_gap: object,
        predicate: _Udf | None,
        behavior: _Behavior,
        /,
    ) -> _Table: ...
    def reduce_windows(
        self,
        table: _Table,
        shape: _Shape | None,
        columns: list[int],  # The start, end, session, time and instance.
        has_instance: bool,
        behavior: _Behavior,
        reducers: list[_Reducer],
        arguments: list[_Expr],
        /,
    ) -> _Table: ...
    def interval_join(
        self, pairing: _Pairing, times: list[int], lower: object, upper: object, behavior: _Behavior, /
    ) -> _Table: ...
    def asof_join(self, pairing: _Pairing, times: list[int], direction: int, behavior: _Behavior, /) -> _Table: ...

    # Sources and sinks
    def read_files(
        self,
        path: bytes,
        name_pattern: str | None,
        format: int,
        dialect: _Dialect,
        encoding: str | None,
        read_parquet: object,
        fields: list[tuple[Any, ...]],  # The name, the type, a JSON pointer or None, is_key, and any default.
        is_watched: bool,
        is_append_only: bool,
        max_backlog_rows: int,
        has_metadata: bool,
        skips_contents: bool,
        autocommit_ms: int,
        /,
    ) -> _Table: ...
    def read_input(
        self,
        fields: list[tuple[Any, ...]],  # The name, the type, and any default.
        is_append_only: bool,
        is_scripted: bool,  # Scripted rows bring their own ids.
        autocommit_ms: int,
        max_backlog_rows: int,
        is_log: bool = False,
        message_fields: list[tuple[Any, ...]] = ...,  # As for `read_files`. The last of `fields` is decoded to them.
        is_prompt: bool = False,
        has_text_messages: bool = False,
        /,
    ) -> tuple[_Table, Input]: ...
    def publish(
        self,
        table: _Table,
        output: _MessageOutput,
        send: Callable[[list[_Message]], object],
        flush: Callable[[], object],
        /,
    ) -> None: ...
    def check_message_output(self, fields: list[tuple[str, _Type]], output: _MessageOutput, /) -> None: ...
    def read_kafka(
        self,
        settings: list[tuple[str, str]],
        topic: str,
        format: int,
        fields: list[tuple[Any, ...]],  # As for `read_files`.
        key_field_count: int,
        is_framed: bool,
        has_metadata: bool,
        is_static: bool,
        start_time_ms: int,  # Negative for none.
        autocommit_ms: int,
        max_backlog_rows: int,
        /,
    ) -> _Table: ...
    def write_kafka(
        self,
        table: _Table,
        settings: list[tuple[str, str]],
        output: _MessageOutput,
        schema_id: int,  # Negative for none.
        /,
    ) -> None: ...
    def synchronize(
        self,
        members: list[tuple[_Table, int, int, int, bool]],  # The members of tw_synchronized.
        max_difference: object,
        /,
    ) -> list[_Table]: ...
    def write_file(
        self,
        table: _Table,
        path: bytes,
        format: int,
        is_snapshot: bool,
        interval_ms: int,
        parquet: object,
        sort_by: list[int],
        /,
    ) -> None: ...
    def read_sqlite(
        self,
        path: bytes,
        table_name: str,
        fields: list[tuple[str, _Type]],
        key: list[int],
        is_append_only: bool,
        autocommit_ms: int,
        /,
    ) -> _Table: ...
    def write_sqlite(self, table: _Table, path: bytes, output: _SqlOutput, /) -> None: ...
    def check_sqlite_output(self, fields: list[tuple[str, _Type]], output: _SqlOutput, /) -> None: ...
    def subscribe(
        self,
        table: _Table,
        callbacks: tuple[_Callback, _Callback, _Callback],  # on_change, on_time_end and on_end, called by position.
        wants_errors: bool,
        sort_by: list[int],
        message_name: str | None = ...,  # Under this, each row also has its change as JSON.
        /,
    ) -> None: ...

    # Persistence
    def persist(
        self,
        folder: bytes,
        mode: int,
        drops_history: bool,
        needs_names: bool,
        is_read_only: bool,
        stops_after_replay: bool,
        checkpoint_interval_ms: int,
        checkpoint_bytes: int,
        mirror: object,  # None, or an object with the functions of tw_mirror as methods.
        mirror_address: bytes,
        /,
    ) -> None: ...
    def set_name(self, name: str | None, naming: int, /) -> None: ...
    def rows_on_resume(self, table: _Table, /) -> _Table: ...

    # The run
    def start(
        self,
        thread_count: int,
        chunk_rows: int,
        disabled_passes: int,
        on_error: Callable[[str, str], object] | None,  # Gets the message and the origin. None ends the run instead.
        interrupt_descriptor: int,  # Negative for none.
        on_interrupt: Callable[[], object],
        on_warning: Callable[[str, str], object] = ...,
        patience_ms: int = ...,
        memory_limit: int = ...,
        has_still_clock: bool = ...,
        bad_rows: int = ...,
        watch: int = ...,  # A tw_watch.
        /,
    ) -> None: ...
    def share_with_team(self) -> None: ...
    def wait(self) -> None: ...
    def blame_source(self, exception: BaseException, origin: str, /) -> None: ...
    def explain(self) -> str: ...  # Before `start`, it uses the plan up.
    def report(self) -> tuple[Any, ...] | None: ...
    def close(self) -> None: ...

    # For a handle. `check` is called now and then during a wait, and ends it by raising.
    def keep_readable(self, table: _Table, /) -> _Readable: ...
    def read_steps(
        self, fields: list[tuple[Any, ...]], key: list[int], is_append_only: bool, /
    ) -> tuple[_Table, _Stepped]: ...
    def ask_when_awaited(self, source: _Table, ask: Callable[[], object], /) -> _Question: ...
    def answer(self, question: _Question, /) -> None: ...
    def catch_up(self, check: Callable[[], None] | None, timeout_ms: int, /) -> int: ...
    def step(
        self, changes: list[tuple[_Stepped, Any, bool]], elapsed_ms: int | None, check: Callable[[], None] | None, /
    ) -> int: ...
    def read(self, tables: list[_Readable], /) -> list[Snapshot]: ...
    def stop(self) -> None: ...
    def state(self) -> str: ...

@final
class Snapshot:
    def time(self) -> int: ...
    def row_count(self) -> int: ...
    def columns(self, field_count: int, is_by_id: bool, has_ids: bool, row_count: int, /) -> list[list[Any]]: ...
    def arrow_stream(self) -> object: ...

# Arrow

ARROW_NATIVE: int
ARROW_LAKE: int

_ArrowChanges: TypeAlias = tuple[object, bool] | tuple[object, bool, str | None] | tuple[object, bool, str | None, int]

class ArrowData:
    """A schema and its batches, which can be taken any number of times."""

    def __len__(self) -> int: ...
    def __arrow_c_schema__(self) -> object: ...
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...
    def _column_names(self) -> list[str]: ...
    def _column_type(self, position: int, trusts_nullable: bool, /) -> _Type: ...

class ArrowArray(ArrowData):
    """A single batch or column."""

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]: ...

class Batch:
    """The rows of one call of a vectorised function. `where` is an argument's position, the first row and a count.

    A method that sets results raises RunEnded if a row's failure ends the run.
    """

    def as_objects(self, *where: int) -> list[Any]: ...
    def as_bytes(self, *where: int) -> bytes:
        """Of a bool, a number, a time or a duration."""

    def as_matrix(self, *where: int) -> tuple[bytes, int, int] | None:
        """The elements, kind and length of arrays that have one axis, if they agree in those."""

    def as_arrow(self, *where: int) -> ArrowArray: ...
    def set_arrow(self, first: int, results: ArrowData, /) -> None: ...
    def set_memory(
        self, first: int, count: int, format: str, address: int, validity: bytes | None, length: int = ..., /
    ) -> None:
        """Takes the buffers of an Arrow array. With `length`, each row has that many of its values."""

    def set_objects(self, first: int, results: tuple[Any, ...], /) -> None: ...
    def fail(self, row: int, failure: BaseException, /) -> None: ...

def take_arrow(capsules: object, /) -> ArrowData:
    """Consumes what one of the three methods of the PyCapsule interface gave."""

def arrow_schema(fields: list[tuple[str, _Type]], style: int, /) -> ArrowData: ...
def push_arrow(input: Input, changes: _ArrowChanges, style: int, /) -> None:
    """`changes` are (batch, is_retraction, place, first_row)."""

def push_feed(
    table: _Table,
    input: Input,
    changes: Iterable[_ArrowChanges],
    style: int,
    may_retract: bool,
    row_guess: int = 0,
    offset: bytes = ...,
    /,
) -> None: ...
def subscribe_arrow(
    table: _Table,
    sink: object,
    style: int,
    id_time_and_diff_names: tuple[str | None, str | None, str | None],
    sort_by: list[int],
    destination: str | None,
    /,
) -> None:
    """`sink` has open(history) -> next_time, write(batch, time), publish(time), settle() -> bytes and end().

    `history` is None, or (pipeline, serial, is_new, position, next_time).
    """

def fail_run(table: _Table, failure: BaseException, /) -> None: ...

# Objects in a store

class Download:
    def append(self, block: bytes, /) -> None: ...

class Objects:
    def recall(self) -> dict[bytes, bytes]: ...
    def start_download(self) -> Download: ...
    def put(self, name: bytes, version: bytes, metadata: str | None, download: Download, /) -> None: ...
    def remove(self, name: bytes, /) -> None: ...
    def commit(self) -> None: ...
    def abort(self) -> None: ...

def read_objects(plan: Plan, file_options: tuple[Any, ...], has_name_ids: bool, /) -> tuple[_Table, Objects]: ...

# Several processes

def join_team(silence_seconds: int, /) -> None: ...
def core_count() -> int: ...
def leave_team() -> None: ...
def describe_team() -> tuple[int, int, int, int, int]: ...  # A tw_team_facts.

# Postgres

def read_postgres(
    plan: Plan,
    settings: list[tuple[str, str]],
    schema_name: str,
    table_name: str,
    publication_name: str | None,
    fields: list[tuple[str, _Type]],
    key: list[int],
    is_append_only: bool,
    autocommit_ms: int,
    max_backlog_rows: int,
    /,
) -> _Table: ...
def write_postgres(
    plan: Plan,
    table: _Table,
    settings: list[tuple[str, str]],
    schema_name: str,
    output: _SqlOutput,
    sort_by: list[int],
    /,
) -> None: ...
def check_postgres_output(fields: list[tuple[str, _Type]], output: _SqlOutput, /) -> None: ...
