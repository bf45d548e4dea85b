/* A table on a server. A transaction is gathered here and then sent whole, so no lock is held between calls, and two
 * sinks of a run never wait for each other. */
#include "connect/postgres/delivery.h"
#include "connect/postgres/destination.h"
#include "connect/postgres/postgres.h"

typedef struct {
    tw_sql_sink base;
    tw_pg_place place;
    tw_pg_connection connection;
    tw_pg_batch batch;
    tw_pg_type *types;
    const char *origin;
    const char *database; /* Once it has been checked: the same for every address of one. */
    uint64_t stored_time;
    bool is_blamed;
} postgres_sink;

static tw_status blame(const tw_sql_sink *sink, tw_status status, tw_error *err) {
    const postgres_sink *self = (const postgres_sink *)sink;
    return self->is_blamed ? status : tw_pg_blame(&self->place, "write to", status, err);
}

static tw_status check_all(postgres_sink *self, tw_sink *const *earlier, uint32_t count, tw_error *err) {
    tw_pg_connection *connection = &self->connection;
    TW_TRY(tw_pg_connect(connection, err));
    TW_TRY(tw_pg_run_text(
        connection, "SELECT concat(extract(epoch FROM pg_postmaster_start_time()), ' ', current_database())", err));
    self->database = tw_arena_copy_text(self->base.arena, tw_pg_text_at(connection, 0, 0));
    TW_TRY_ALLOC(self->database);
    for (uint32_t index = 0; index < count; index++) {
        const postgres_sink *other = (const postgres_sink *)earlier[index];
        if (earlier[index]->class == self->base.sink.class && strcmp(other->database, self->database) == 0 &&
            strcmp(other->place.quoted_name, self->place.quoted_name) == 0) {
            TW_TRY(tw_sql_sink_check_sharing(&self->base, &other->base, err));
        }
    }
    return tw_pg_check_destination(connection, &self->base.table, self->base.arena, err);
}

/* No close() follows if a later check fails. */
static tw_status check_sink(tw_sink *sink, tw_sink *const *earlier, uint32_t count, tw_worker *lead) {
    tw_error *err = &lead->error;
    postgres_sink *self = (postgres_sink *)sink;
    self->connection.lead = lead;
    tw_status status = check_all(self, earlier, count, err);
    tw_pg_close(&self->connection);
    return blame(&self->base, status, err);
}

static tw_status open_table(postgres_sink *self, tw_worker *lead, tw_error *err) {
    tw_sql_destination found;
    self->connection.lead = lead;
    TW_TRY(tw_pg_connect(&self->connection, err));
    TW_TRY(tw_pg_prepare_destination(&self->connection, &self->base.table, self->base.sink.history, self->base.arena,
                                     self->types, &found, err));
    self->stored_time = found.next_time;
    return tw_sql_sink_start(&self->base, &found, lead);
}

static tw_status open_sink(tw_sink *sink, tw_memory *memory, tw_workers *workers, tw_error *err) {
    (void)memory;
    postgres_sink *self = (postgres_sink *)sink;
    return blame(&self->base, open_table(self, tw_workers_lead(workers), err), err);
}

static tw_status write_rows(tw_sql_sink *sink, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                            tw_worker *lead) {
    return tw_pg_batch_add(&((postgres_sink *)sink)->batch, chunk, rows, count, sink->time, lead);
}

static tw_status commit(tw_sql_sink *sink, tw_error *err) {
    postgres_sink *self = (postgres_sink *)sink;
    if (tw_pg_batch_is_empty(&self->batch)) {
        return TW_OK;
    }
    tw_pg_delivery delivery = {&self->batch,       &self->connection, self->origin,   sink->time,
                               sink->sink.history, self->stored_time, sink->next_time};
    tw_status status = tw_pg_deliver(&delivery, err);
    self->is_blamed = status != TW_OK;
    self->stored_time = sink->next_time;
    tw_pg_batch_clear(&self->batch);
    return status;
}

static void close_sink(tw_sink *sink) {
    postgres_sink *self = (postgres_sink *)sink;
    tw_sql_updates_free(&self->base.updates);
    tw_pg_batch_free(&self->batch);
    tw_pg_close(&self->connection);
}

tw_status tw_pg_sink_create(const tw_postgres_write_options *options, const tw_field *fields, uint32_t field_count,
                            const char *origin, tw_arena *arena, tw_sink **out, tw_error *err) {
    static const tw_sink_class class = {.check = check_sink,
                                        .open = open_sink,
                                        .write = tw_sql_sink_write,
                                        .publish = tw_sql_sink_publish,
                                        .settle = tw_sql_sink_settle,
                                        .close = close_sink};
    static const tw_sql_driver driver = {write_rows, commit, blame};
    TW_TRY(tw_check_postgres_output(&options->output, fields, field_count, err));
    postgres_sink *self = TW_ZEROS(arena, postgres_sink, 1);
    TW_TRY_ALLOC(self);
    self->base = (tw_sql_sink){{.class = &class}, &driver, .arena = arena, .is_sorted = options->sort_by_count > 0};
    TW_TRY(tw_sql_table_init(&self->base.table, &options->output, fields, field_count, arena));
    TW_TRY(tw_pg_place_init(&self->place, &options->database, options->output.table_name, arena, err));
    tw_buffer empty = tw_buffer_make(arena->memory);
    self->types = TW_ARRAY(arena, tw_pg_type, self->base.table.column_count);
    TW_TRY_ALLOC(self->types);
    self->origin = origin;
    self->connection = (tw_pg_connection){&self->place, .sql = empty};
    self->batch = (tw_pg_batch){&self->base.table, self->types, empty, empty};
    *out = &self->base.sink;
    return tw_sql_sink_describe(&self->base, self->place.schema_name, self->place.address);
}
