/* A table or a view that is read once, by one statement, and so as it was at one moment.
 *
 * Rows are emitted as they come. If the connection is lost, the scan starts again, and goes on only if it begins with
 * the very rows that were emitted: then all rows are still of one moment. A persisted source scans into its replica
 * instead, and emits how that differs from the last run's. */
#include "connect/postgres/postgres.h"
#include "connect/postgres/reader.h"
#include "connect/postgres/scan.h"
#include "connect/retry.h"

typedef struct {
    uint64_t row_count, hash;
} prefix;

typedef struct {
    tw_pg_reader *reader;
    tw_buffer rows;
    prefix emitted, scanned;
    tw_retry retry;
} reading;

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)err;
    bool is_append_only = !source->keeper || ((tw_pg_reader *)source)->input.is_append_only;
    *facts = (tw_source_facts){.is_finite = !source->keeper, .is_append_only = is_append_only, .has_unique_ids = true};
    return TW_OK;
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled, (void)err;
    const tw_pg_reader *self = (tw_pg_reader *)source;
    offer->has_unit = offer->has_ended = true;
    offer->may_retract = self->replica.row_count > 0 && !self->input.is_append_only;
    return TW_OK;
}

static tw_status refuse_other_rows(tw_error *err) {
    return tw_fail(err, TW_BAD_INPUT,
                   "the connection was lost during the read, and the rows that had been read have changed since");
}

/* A scan that is made again has the same batches, as long as it has the same rows. */
static tw_status emit_batch(reading *job, tw_worker *lead) {
    tw_bytes rest = {job->rows.data, job->rows.size};
    tw_bytes rows[TW_CHUNK_ROWS];
    uint64_t numbers[TW_CHUNK_ROWS];
    uint32_t count = tw_sql_take_rows(&rest, job->reader->input.field_count, TW_CHUNK_ROWS, rows);
    for (uint32_t at = 0; at < count; at++) {
        numbers[at] = job->scanned.row_count++;
    }
    job->scanned.hash = tw_digest(job->scanned.hash, tw_hash_bytes(job->rows.data, job->rows.size));
    if (job->scanned.row_count - count < job->emitted.row_count) {
        bool is_same = job->scanned.row_count < job->emitted.row_count || job->scanned.hash == job->emitted.hash;
        return is_same ? TW_OK : refuse_other_rows(&lead->error);
    }
    job->emitted = job->scanned;
    tw_retry_note_success(&job->retry);
    tw_arena_mark mark = tw_arena_here(&lead->scratch);
    TW_TRY(tw_sql_emit(&job->reader->emitter, &(tw_sql_rows){rows, numbers, count, false}, lead));
    tw_arena_rewind(&lead->scratch, mark);
    return TW_OK;
}

static tw_status begin_scan(reading *job, tw_worker *lead) {
    tw_pg_reader *self = job->reader;
    tw_pg_connection *connection = &self->connection;
    tw_pg_survey found;
    job->scanned = (prefix){0};
    tw_sql_replica_begin_scan(&self->replica);
    TW_TRY(tw_pg_connect(connection, &lead->error));
    TW_TRY(tw_pg_run_text(connection, "BEGIN READ ONLY", &lead->error));
    TW_TRY(tw_pg_prepare_reading(connection, &lead->error));
    TW_TRY(tw_pg_survey_input(connection, &self->input, &lead->scratch, &found, &lead->error));
    return tw_pg_begin_scan(connection, &self->input, &found.table, &lead->error);
}

/* Sets `*outcome` to that of the server's side: TW_CLOSED once it has sent all rows. Fails if the pipeline does. */
static tw_status scan_once(reading *job, tw_status *outcome, tw_worker *lead) {
    tw_pg_reader *self = job->reader;
    uint32_t cell_count = self->input.field_count;
    for (*outcome = begin_scan(job, lead); *outcome == TW_OK;) {
        job->rows.size = 0;
        *outcome =
            tw_pg_scan_rows(&self->connection, cell_count, tw_workers_chunk_rows(lead->all), &job->rows, &lead->error);
        if ((*outcome == TW_OK || *outcome == TW_CLOSED) && job->rows.size > 0) {
            tw_bytes rows = {job->rows.data, job->rows.size};
            TW_TRY(self->source.keeper ? tw_sql_replica_see(&self->replica, rows, cell_count, lead)
                                       : emit_batch(job, lead));
        }
    }
    return TW_OK;
}

static tw_status scan(reading *job, tw_worker *lead) {
    tw_pg_reader *self = job->reader;
    for (tw_status outcome = TW_OK;;) {
        TW_TRY(scan_once(job, &outcome, lead));
        tw_pg_close(&self->connection);
        if (outcome == TW_CLOSED) {
            return job->scanned.row_count < job->emitted.row_count ? refuse_other_rows(&lead->error) : TW_OK;
        }
        tw_pg_blame(&self->input.place, "read", outcome, &lead->error);
        TW_TRY(outcome == TW_IO_FAILED ? tw_retry_note_failure(&job->retry, lead->all, &lead->error) : outcome);
        TW_TRY(tw_retry_wait(&job->retry, lead));
    }
}

static tw_status read_source(tw_source *source, tw_receiver out, tw_worker *lead) {
    tw_pg_reader *self = (tw_pg_reader *)source;
    reading job = {self, tw_buffer_make(self->host->memory), .retry.origin = source->origin};
    self->emitter.out = out;
    tw_status status = scan(&job, lead);
    tw_buffer_free(&job.rows);
    TW_TRY(status);
    TW_TRY(tw_pg_reader_end_scan(self, lead));
    return tw_pg_reader_emit(self, out, lead);
}

tw_status tw_pg_static_source_create(const tw_postgres_read_options *options, tw_arena *arena, tw_source **out,
                                     tw_error *err) {
    static const tw_source_class class = {.describe = describe,
                                          .open = tw_pg_reader_open,
                                          .poll = poll_source,
                                          .read = read_source,
                                          .close = tw_pg_reader_close,
                                          .keeping = &tw_pg_keeping};
    tw_pg_reader *self = TW_ARRAY(arena, tw_pg_reader, 1);
    TW_TRY_ALLOC(self);
    *out = &self->source;
    return tw_pg_reader_init(self, &class, options, arena, err);
}
