/* The SQLite sink's side of the commit protocol. Closing a sink stands for a crash at that point. */
#include "connect/sqlite/database.h"
#include "connect/sqlite/sqlite.h"
#include "files/folder.h"

typedef struct {
    tw_memory *memory;
    tw_workers *workers;
    tw_arena arena;
    tw_sink *sink;
    tw_sink_history history;
} writer;

static const tw_sql_output LOG = {"t", TW_SQL_REPLACE, .max_transaction_rows = 1};
static const tw_sql_output SNAPSHOT = {"t", TW_SQL_REPLACE, (const uint32_t[]){1}, 1, .max_transaction_rows = 1};

static tw_error *error_of(const writer *self) { return &tw_workers_lead(self->workers)->error; }

static tw_status open_writer(writer *self, const tw_sql_output *output, tw_sink_history history) {
    static const tw_field fields[] = {{"k", {.kind = TW_INT}}, {"v", {.kind = TW_INT}}};
    *self = (writer){.memory = tw_memory_create(), .history = history};
    self->workers = tw_workers_create(self->memory, &(tw_run_options){.thread_count = 1});
    self->arena = tw_arena_make(self->memory);
    assert_ok(tw_sqlite_sink_create("db", output, fields, 2, &self->arena, &self->sink, error_of(self)));
    self->sink->history = &self->history;
    assert_ok(self->sink->class->check(self->sink, NULL, 0, tw_workers_lead(self->workers)));
    return self->sink->class->open(self->sink, self->memory, self->workers, error_of(self));
}

static void close_writer(writer *self) {
    self->sink->class->close(self->sink);
    tw_arena_free(&self->arena);
    tw_workers_destroy(self->workers);
    assert_int_equal(tw_memory_used_bytes(self->memory), 0);
    tw_memory_destroy(self->memory);
}

/* In one chunk, the value of key 1 goes from `time` - 2 to `time`. At time 2 it is new. */
static void publish(writer *self, int64_t time) {
    uint32_t first = time == 2;
    tw_id ids[] = {{1, 1}, {1, 1}};
    int64_t keys[] = {1, 1};
    int64_t values[] = {time - 2, time};
    int64_t weights[] = {-1, 1};
    tw_column columns[] = {{TW_POINTER, ids, NULL}, {TW_INT, keys, NULL}, {TW_INT, values + first, NULL}};
    tw_chunk chunk = {2 - first, 3, columns, weights + first};
    assert_ok(self->sink->class->write(self->sink, &chunk, time, tw_workers_lead(self->workers)));
    assert_ok(self->sink->class->publish(self->sink, time, error_of(self)));
}

static uint64_t settle(writer *self) {
    tw_buffer position = tw_buffer_make(self->memory);
    assert_ok(self->sink->class->settle(self->sink, &position, error_of(self)));
    assert_int_equal(position.size, sizeof(uint64_t));
    uint64_t word = tw_load_word(position.data);
    tw_buffer_free(&position);
    return word;
}

static tw_sink_history history_at(const uint64_t *position, uint64_t next_time) {
    return (tw_sink_history){.position = {(const char *)position, sizeof *position}, .next_time = next_time};
}

static int64_t ask(const char *sql) {
    tw_memory *memory = tw_memory_create();
    tw_sqlite_database database = {"db", "t", "read", .sql = tw_buffer_make(memory)};
    tw_error error;
    int64_t answer = 0;
    assert_ok(tw_sqlite_open(&database, false, &error));
    assert_ok(tw_sqlite_ask(&database, sql, &answer, &error));
    tw_sqlite_close(&database);
    tw_memory_destroy(memory);
    return answer;
}

/* Leaves time 2 settled, and returns the position after it. */
static uint64_t run_first(const tw_sql_output *output) {
    writer self;
    assert_ok(open_writer(&self, output, (tw_sink_history){.is_new = true}));
    settle(&self);
    publish(&self, 2);
    uint64_t position = settle(&self);
    close_writer(&self);
    return position;
}

static void crash_before_and_after_settling(const tw_sql_output *output) {
    uint64_t position = run_first(output);
    writer self;
    assert_ok(open_writer(&self, output, history_at(&position, 3)));
    publish(&self, 4);
    close_writer(&self);
    assert_int_equal(ask("SELECT sum(v) FROM t"), 2);

    assert_ok(open_writer(&self, output, history_at(&position, 3)));
    assert_int_equal(self.history.next_time, 3);
    publish(&self, 4);
    publish(&self, 6);
    settle(&self);
    close_writer(&self);

    /* The journal never heard of that position. */
    assert_ok(open_writer(&self, output, history_at(&position, 3)));
    assert_int_equal(self.history.next_time, 7);
    close_writer(&self);
}

static void a_change_log_gets_each_commit_once(void **state) {
    (void)state;
    crash_before_and_after_settling(&LOG);
    assert_int_equal(ask("SELECT count(*) FROM t"), 5);
    assert_int_equal(ask("SELECT sum(v * diff) FROM t"), 6);
}

static void a_snapshot_gets_each_commit_once(void **state) {
    (void)state;
    crash_before_and_after_settling(&SNAPSHOT);
    assert_int_equal(ask("SELECT sum(v) FROM t"), 6);
}

static void another_sink_does_not_inherit_the_time(void **state) {
    (void)state;
    tw_sink_history others[] = {{.is_new = true}, {.serial = 1}, {.pipeline = {0, 1}}};
    for (size_t index = 0; index < TW_COUNT_OF(others); index++) {
        run_first(&LOG);
        writer self;
        assert_ok(open_writer(&self, &LOG, others[index]));
        assert_int_equal(self.history.next_time, 0);
        close_writer(&self);
        assert_int_equal(ask("SELECT count(*) FROM t"), 0);
    }
}

static void only_a_change_log_goes_on_without_its_rows(void **state) {
    (void)state;
    writer self;
    uint64_t position = run_first(&SNAPSHOT);
    ask("DROP TABLE t");
    assert_int_equal(open_writer(&self, &SNAPSHOT, history_at(&position, 3)), TW_BAD_STATE);
    close_writer(&self);
    remove_all("db");
    assert_int_equal(open_writer(&self, &SNAPSHOT, history_at(&position, 3)), TW_BAD_STATE);
    close_writer(&self);

    assert_ok(open_writer(&self, &LOG, history_at(&position, 3)));
    assert_int_equal(self.history.next_time, 3);
    publish(&self, 4);
    settle(&self);
    close_writer(&self);
    assert_int_equal(ask("SELECT count(*) FROM t"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(a_change_log_gets_each_commit_once),
        folder_test(a_snapshot_gets_each_commit_once),
        folder_test(another_sink_does_not_inherit_the_time),
        folder_test(only_a_change_log_goes_on_without_its_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
