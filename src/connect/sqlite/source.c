/* A table or a view that is followed. SQLite does not say what another connection has changed, only that one has. So
 * the source asks that at intervals, and if so compares the whole table with its replica. */
#include "connect/sqlite/sqlite.h"

#include <inttypes.h>

#include "base/os_place.h"
#include "connect/sql/statements.h"
#include "connect/sqlite/catalog.h"
#include "connect/sqlite/cells.h"
#include "connect/sqlite/scan.h"

enum {
    LOOK_INTERVAL_MS = 50,
    RETRY_MS = 2,      /* A busy writer leaves only short gaps between its locks. */
    REST_PER_SCAN = 3, /* A scan can lock writers out, so scans take at most a quarter of the time. */
    ROW_GUESS_BYTES = 100,
};

typedef struct {
    tw_source source;
    tw_sqlite_read_options options;
    tw_sql_emitter emitter;
    tw_sql_replica replica;
    tw_sqlite_database database;
    tw_stamp file; /* That is open. */
    sqlite3_stmt *get_version, *get_rows;
    int64_t version; /* Of the database, before the last scan. */
    bool has_scanned;
    uint64_t look_at_ms;
    bool owes_look, owes_read; /* To someone who waits. */
} sqlite_source;

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)err;
    const tw_sqlite_read_options *options = &((sqlite_source *)source)->options;
    tw_stamp file;
    *facts =
        (tw_source_facts){.is_append_only = options->is_append_only,
                          .has_unique_ids = options->key_count == 0,
                          .timer_ms = options->autocommit_ms,
                          .row_guess = tw_path_stamp(options->path, &file, NULL) ? file.size / ROW_GUESS_BYTES : 0};
    return TW_OK;
}

/* Connecting */

/* NULL if there is none that no column hides. */
static const char *name_of_rowid(const tw_sqlite_entry *entry) {
    static const char *const names[] = {"_rowid_", "rowid", "oid"};
    for (size_t index = 0; entry->kind == TW_ENTRY_TABLE && index < TW_COUNT_OF(names); index++) {
        if (!tw_sqlite_has_column(entry, names[index])) {
            return names[index];
        }
    }
    return NULL;
}

static tw_status prepare_query(sqlite_source *self, const tw_sqlite_entry *entry, tw_error *err) {
    const tw_sqlite_read_options *options = &self->options;
    tw_buffer *sql = &self->database.sql;
    sql->size = 0;
    /* With no table before it, the name of a column that has gone would be taken for a string. */
    const char *before = "SELECT t.";
    for (uint32_t index = 0; index < options->field_count; index++, before = ", t.") {
        const char *name = options->fields[index].name;
        if (!tw_sqlite_has_column(entry, name)) {
            return tw_fail(err, TW_BAD_VALUE, "it has no column '%s', which the schema asks for", name);
        }
        TW_TRY(tw_sql_add_name(sql, before, name));
    }
    const char *rowid = options->key_count ? NULL : name_of_rowid(entry);
    TW_TRY(rowid ? tw_sql_add_name(sql, before, rowid) : TW_OK);
    TW_TRY(tw_sql_add_name(sql, " FROM ", options->table_name));
    TW_TRY(tw_buffer_print(sql, " AS t"));
    tw_status status = options->key_count || rowid ? tw_sqlite_prepare(&self->database, sql->data, &self->get_rows, err)
                                                   : TW_BAD_VALUE;
    if (status == TW_BAD_VALUE && !options->key_count) {
        return tw_fail(err, TW_BAD_VALUE,
                       "it has no rowid to tell its rows apart. Give the schema a key, with "
                       "pw.column_definition(primary_key=True)");
    }
    return status;
}

static void disconnect(sqlite_source *self) {
    tw_sqlite_discard(&self->get_version);
    tw_sqlite_discard(&self->get_rows);
    tw_sqlite_close(&self->database);
    self->file = (tw_stamp){0};
    self->has_scanned = false;
}

static tw_status connect_to(sqlite_source *self, const tw_stamp *file, tw_worker *lead) {
    tw_error *err = &lead->error;
    disconnect(self);
    /* A connection that was opened only for reading could not recover from a writer's crash. */
    TW_TRY(tw_sqlite_open(&self->database, false, err));
    TW_TRY(tw_sqlite_run(&self->database, "PRAGMA query_only = ON", err));
    tw_sqlite_entry entry;
    TW_TRY(tw_sqlite_look_up(&self->database, &lead->scratch, &entry, err));
    if (entry.kind != TW_ENTRY_TABLE && entry.kind != TW_ENTRY_VIEW) {
        return tw_sqlite_refuse_entry(&entry, err);
    }
    TW_TRY(prepare_query(self, &entry, err));
    TW_TRY(tw_sqlite_prepare(&self->database, "PRAGMA data_version", &self->get_version, err));
    self->file = *file;
    return TW_OK;
}

/* Looking */

static tw_status scan_if_changed(sqlite_source *self, tw_worker *lead) {
    tw_status status = tw_sqlite_check(&self->database, tw_sqlite.step(self->get_version), &lead->error);
    int64_t version = status == TW_OK ? tw_sqlite.column_int64(self->get_version, 0) : 0;
    /* Until it is reset, that statement holds its lock, so the scan is of this version. */
    if (status == TW_OK && (!self->has_scanned || version != self->version)) {
        uint32_t column_count = self->options.field_count + (self->options.key_count == 0);
        status = tw_sqlite_scan(&self->replica, &self->database, self->get_rows, column_count, lead);
        self->has_scanned = status == TW_OK;
        self->version = version;
    }
    tw_sqlite.reset(self->get_version);
    return status;
}

static tw_status look(sqlite_source *self, tw_worker *lead) {
    tw_stamp file;
    if (!tw_path_stamp(self->options.path, &file, NULL)) {
        return tw_fail_errno(&lead->error, "the file cannot be reached");
    }
    if (file.kind != TW_PATH_FILE) {
        /* One that goes during the run is probably being replaced. */
        return self->database.is_impatient ? TW_OK : tw_fail(&lead->error, TW_NOT_FOUND, "there is no such file");
    }
    TW_TRY(tw_is_same_file(&file, &self->file) ? TW_OK : connect_to(self, &file, lead));
    TW_TRY(scan_if_changed(self, lead));
    if (self->options.is_append_only && self->replica.removed_count) {
        return tw_fail(&lead->error, TW_BAD_INPUT,
                       "the schema is append-only, but %" PRIu64 " of the rows were changed or deleted",
                       self->replica.removed_count);
    }
    return TW_OK;
}

static tw_status look_and_schedule(sqlite_source *self, tw_error *err) {
    tw_worker *lead = self->database.lead;
    uint64_t start_ms = tw_steady_ms();
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    tw_status status = look(self, lead);
    tw_arena_rewind(&lead->scratch, mark);
    uint64_t now_ms = tw_steady_ms();
    if (status == TW_WOULD_BLOCK) {
        self->look_at_ms = now_ms + RETRY_MS;
        return TW_OK;
    }
    self->owes_look = false;
    /* The first look may have spent its time waiting for a lock. */
    uint64_t rest_ms = self->database.is_impatient ? REST_PER_SCAN * (now_ms - start_ms) : 0;
    self->look_at_ms = now_ms + TW_MAX(LOOK_INTERVAL_MS, rest_ms);
    if (status != TW_OK) {
        *err = lead->error;
    }
    return tw_sqlite_blame(&self->database, status, err);
}

/* The initial snapshot is taken here, since a poll may not wait for a lock. */
static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    sqlite_source *self = (sqlite_source *)source;
    const tw_sqlite_read_options *options = &self->options;
    self->emitter = (tw_sql_emitter){&tw_sqlite_cells,
                                     options->path,
                                     options->table_name,
                                     options->fields,
                                     options->field_count,
                                     {options->key, options->key_count},
                                     .has_rowid = options->key_count == 0,
                                     .source = source,
                                     .wants_ids = is_observed[0]};
    self->database = (tw_sqlite_database){options->path, options->table_name, "read", tw_workers_lead(host->workers),
                                          .sql = tw_buffer_make(host->memory)};
    tw_sql_replica_init(&self->replica, TW_SQL_BY_ROW, (tw_column_list){0}, host->memory);
    TW_TRY(look_and_schedule(self, err));
    self->database.is_impatient = true;
    return TW_OK;
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled;
    sqlite_source *self = (sqlite_source *)source;
    if (!tw_sql_replica_has_changes(&self->replica) && tw_steady_ms() >= self->look_at_ms) {
        TW_TRY(look_and_schedule(self, err));
    }
    offer->has_unit = tw_sql_replica_has_changes(&self->replica);
    self->owes_read &= self->owes_look || offer->has_unit;
    offer->lags = self->owes_read;
    offer->may_retract = self->replica.removed_count > 0;
    offer->poll_at_ms = offer->has_unit ? TW_NEVER : self->look_at_ms;
    return TW_OK;
}

static tw_status note(tw_source *source, tw_error *err) {
    (void)err;
    sqlite_source *self = (sqlite_source *)source;
    self->owes_look = self->owes_read = true;
    self->look_at_ms = 0;
    return TW_OK;
}

static tw_status read_source(tw_source *source, tw_receiver out, tw_worker *lead) {
    sqlite_source *self = (sqlite_source *)source;
    self->emitter.out = out;
    self->owes_read &= self->owes_look;
    return tw_sql_replica_drain(&self->replica, tw_sql_emit, &self->emitter, lead);
}

static void close_source(tw_source *source) {
    sqlite_source *self = (sqlite_source *)source;
    disconnect(self);
    tw_sql_replica_free(&self->replica);
}

static tw_status check_output(tw_source *source, const tw_sink *sink, tw_error *err) {
    const sqlite_source *self = (sqlite_source *)source;
    tw_place output;
    if (!tw_path_place(sink->path, &output) || !tw_is_same_file(&output.file, &self->file) ||
        (sink->table_name && tw_sqlite_compare_names(sink->table_name, self->options.table_name) != 0)) {
        return TW_OK;
    }
    return tw_fail(err, TW_BAD_VALUE, "cannot write to %s: that would change its table '%s', which is also an input",
                   sink->path, self->options.table_name);
}

static tw_status check_options(const tw_sqlite_read_options *options, tw_error *err) {
    if (!options->path || !options->table_name) {
        return tw_fail(err, TW_BAD_VALUE, "a path and the name of a table are needed");
    }
    return tw_sql_check_input(options->fields, options->field_count, (tw_column_list){options->key, options->key_count},
                              err);
}

tw_status tw_sqlite_source_create(const tw_sqlite_read_options *options, tw_arena *arena, tw_source **out,
                                  tw_error *err) {
    static const tw_source_class class = {.describe = describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_source,
                                          .note = note,
                                          .close = close_source,
                                          .check_output = check_output};
    TW_TRY(check_options(options, err));
    sqlite_source *self = TW_ZEROS(arena, sqlite_source, 1);
    TW_TRY_ALLOC(self);
    self->source = (tw_source){.class = &class, .descriptor = -1};
    self->options = *options;
    self->options.path = tw_arena_copy_text(arena, options->path);
    self->options.table_name = tw_arena_copy_text(arena, options->table_name);
    self->options.key = TW_COPY(arena, uint32_t, options->key, options->key_count);
    *out = &self->source;
    return self->options.path && self->options.table_name && self->options.key ? TW_OK : TW_OUT_OF_MEMORY;
}
