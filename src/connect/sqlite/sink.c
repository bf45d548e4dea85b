/* A table in a database. The runtime holds each commit until it is complete, so the write lock is taken at the first
 * write(), and given back at publish() or, in a run that resumes, at settle() or when another sink needs it. */
#include "connect/sqlite/sqlite.h"

#include "base/os_place.h"
#include "connect/sqlite/catalog.h"
#include "connect/sqlite/destination.h"
#include "connect/sqlite/progress.h"
#include "connect/sqlite/writer.h"

typedef struct sqlite_sink {
    tw_sql_sink base;
    tw_place place;                   /* Once it has been checked. */
    struct sqlite_sink *next_in_file; /* A ring of the sinks that write this file. */
    tw_sqlite_database database;
    tw_sqlite_writer writer;
    bool is_in_transaction;
} sqlite_sink;

static tw_status check_against(sqlite_sink *self, tw_sink *other, tw_error *err) {
    tw_place place;
    if (!other->path || !tw_path_place(other->path, &place) || !tw_is_same_place(&place, &self->place)) {
        return TW_OK;
    }
    if (other->class != self->base.sink.class) {
        return tw_fail(err, TW_BAD_VALUE, "an earlier output would overwrite that file");
    }
    sqlite_sink *neighbour = (sqlite_sink *)other;
    if (self->next_in_file == self) {
        self->next_in_file = neighbour->next_in_file;
        neighbour->next_in_file = self;
    }
    bool shares_table = tw_sqlite_compare_names(other->table_name, self->base.sink.table_name) == 0;
    return shares_table ? tw_sql_sink_check_sharing(&self->base, &neighbour->base, err) : TW_OK;
}

static tw_status check_all(sqlite_sink *self, tw_sink *const *earlier, uint32_t count, tw_error *err) {
    if (!tw_path_place(self->base.sink.path, &self->place)) {
        return tw_fail_errno(err, "its folder cannot be reached");
    }
    for (uint32_t index = 0; index < count; index++) {
        TW_TRY(check_against(self, earlier[index], err));
    }
    return tw_sqlite_check_destination(&self->database, &self->base.table, self->base.arena, err);
}

static tw_status check_sink(tw_sink *sink, tw_sink *const *earlier, uint32_t count, tw_worker *lead) {
    tw_error *err = &lead->error;
    sqlite_sink *self = (sqlite_sink *)sink;
    self->database.lead = lead;
    return tw_sqlite_blame(&self->database, check_all(self, earlier, count, err), err);
}

static tw_status commit(tw_sql_sink *sink, tw_error *err) {
    sqlite_sink *self = (sqlite_sink *)sink;
    if (!self->is_in_transaction) {
        return TW_OK;
    }
    const tw_sink_history *history = self->base.sink.history;
    TW_TRY(history ? tw_sqlite_store_progress(&self->database, history, self->base.next_time, err) : TW_OK);
    TW_TRY(tw_sqlite_run(&self->database, "COMMIT", err));
    self->is_in_transaction = false;
    return TW_OK;
}

static tw_status begin(sqlite_sink *self, tw_error *err) {
    if (self->is_in_transaction) {
        return TW_OK;
    }
    /* While a journal is replayed, sinks take turns with no settle() in between. The others are between commits. */
    for (sqlite_sink *other = self->next_in_file; other != self; other = other->next_in_file) {
        TW_TRY(commit(&other->base, err));
    }
    self->is_in_transaction = true;
    /* A transaction that began by reading could not wait for the write lock. */
    return tw_sqlite_run(&self->database, "BEGIN IMMEDIATE", err);
}

static tw_status open_table(sqlite_sink *self, tw_error *err) {
    tw_sink_history *history = self->base.sink.history;
    TW_TRY(tw_sqlite_open(&self->database, self->base.table.options.init != TW_SQL_MUST_EXIST, err));
    /* 64 MiB at most. Keys come in any order, and a transaction that outgrows the cache also locks readers out. */
    TW_TRY(tw_sqlite_run(&self->database, "PRAGMA cache_size = -65536", err));
    /* With less, a power cut can bring the rollback journal back, and undo a transaction that was settled. */
    TW_TRY(history ? tw_sqlite_run(&self->database, "PRAGMA synchronous = EXTRA", err) : TW_OK);
    TW_TRY(begin(self, err));
    tw_sql_destination found;
    TW_TRY(tw_sqlite_prepare_destination(&self->database, &self->base.table, history, self->base.arena, &found, err));
    TW_TRY(tw_sqlite_writer_open(&self->writer, &self->database, &self->base.table, err));
    TW_TRY(tw_sql_sink_start(&self->base, &found, self->database.lead));
    return commit(&self->base, err);
}

static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    (void)memory;
    sqlite_sink *self = (sqlite_sink *)sink;
    self->database.lead = tw_workers_lead(workers);
    return tw_sqlite_blame(&self->database, open_table(self, err), err);
}

static tw_status write_rows(tw_sql_sink *sink, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                            tw_worker *lead) {
    sqlite_sink *self = (sqlite_sink *)sink;
    TW_TRY(begin(self, &lead->error));
    return tw_sqlite_write(&self->writer, chunk, rows, count, sink->time, lead);
}

static tw_status blame(const tw_sql_sink *sink, tw_status status, tw_error *err) {
    return tw_sqlite_blame(&((const sqlite_sink *)sink)->database, status, err);
}

static void close_sink(tw_sink *sink) {
    sqlite_sink *self = (sqlite_sink *)sink;
    tw_sql_updates_free(&self->base.updates);
    tw_sqlite_writer_close(&self->writer);
    tw_sqlite_close(&self->database);
}

tw_status tw_sqlite_sink_create(const char *path, const tw_sql_output *output, const tw_field *fields,
                                uint32_t field_count, tw_arena *arena, tw_sink **out, tw_error *err) {
    static const tw_sink_class class = {.check = check_sink,
                                        .open = open_sink,
                                        .write = tw_sql_sink_write,
                                        .publish = tw_sql_sink_publish,
                                        .settle = tw_sql_sink_settle,
                                        .close = close_sink};
    static const tw_sql_driver driver = {write_rows, commit, blame};
    if (!path || !path[0]) {
        return tw_fail(err, TW_BAD_VALUE, "the path of the database is empty");
    }
    TW_TRY(tw_check_sqlite_output(output, fields, field_count, err));
    sqlite_sink *self = TW_ZEROS(arena, sqlite_sink, 1);
    path = tw_arena_copy_text(arena, path);
    TW_TRY_ALLOC(self && path);
    TW_TRY(tw_sql_table_init(&self->base.table, output, fields, field_count, arena));
    const char *table_name = self->base.table.options.table_name;
    self->base.arena = arena;
    self->next_in_file = self;
    self->base.sink = (tw_sink){.class = &class, .path = path, .table_name = table_name};
    self->database = (tw_sqlite_database){path, table_name, "write to", .sql = tw_buffer_make(arena->memory)};
    self->base.driver = &driver;
    *out = &self->base.sink;
    return tw_sql_sink_describe(&self->base, "SQLite", path);
}
