/* A table that is followed by logical replication. A thread of its own talks to the server, which expects answers
 * however long a commit takes. It starts at the first poll, when a persisted source knows its position. */
#include "connect/postgres/events.h"
#include "connect/postgres/follower.h"
#include "connect/postgres/postgres.h"

typedef struct {
    tw_pg_reader reader;
    uint32_t autocommit_ms;
    uint64_t max_backlog_rows;
    tw_pg_queue queue;
    tw_pg_follower follower;
    tw_thread thread;
    bool has_thread;
    tw_buffer events;
} streaming_source;

static tw_status describe(tw_source *source, tw_source_facts *facts, tw_error *err) {
    (void)err;
    const streaming_source *self = (streaming_source *)source;
    *facts = (tw_source_facts){
        .is_append_only = self->reader.input.is_append_only, .has_unique_ids = true, .timer_ms = self->autocommit_ms};
    return TW_OK;
}

static tw_status open_source(tw_source *source, tw_host *host, const bool *is_observed, tw_error *err) {
    streaming_source *self = (streaming_source *)source;
    self->events = tw_buffer_make(host->memory);
    TW_TRY(tw_pg_queue_init(&self->queue, host, self->max_backlog_rows, err));
    return tw_pg_reader_open(source, host, is_observed, err);
}

static tw_status start_following(streaming_source *self, tw_error *err) {
    tw_pg_reader *reader = &self->reader;
    const tw_keeper *keeper = reader->source.keeper;
    self->follower = (tw_pg_follower){&reader->input,
                                      &reader->connection,
                                      &self->queue,
                                      reader->source.origin,
                                      keeper && keeper->write && reader->host->resumes_sources,
                                      reader->position};
    self->has_thread = tw_thread_start(&self->thread, tw_pg_follow, &self->follower);
    return self->has_thread ? TW_OK : tw_fail(err, TW_IO_FAILED, "cannot start a thread");
}

static tw_status poll_source(tw_source *source, bool was_signalled, tw_offer *offer, tw_error *err) {
    (void)was_signalled;
    streaming_source *self = (streaming_source *)source;
    TW_TRY(self->has_thread ? TW_OK : start_following(self, err));
    TW_TRY(tw_pg_queue_poll(&self->queue, offer, err));
    /* The first scan belongs to the first commit, so read() waits for it. */
    offer->has_unit |= self->reader.position.lsn == 0;
    offer->may_retract = self->reader.replica.row_count > 0 && !self->reader.input.is_append_only;
    return TW_OK;
}

static tw_status read_source(tw_source *source, tw_receiver out, tw_worker *lead) {
    streaming_source *self = (streaming_source *)source;
    bool is_astray = false;
    TW_TRY(tw_pg_queue_take(&self->queue, &self->events, &self->reader.position, lead));
    TW_TRY(tw_pg_apply_events(&self->reader, (tw_bytes){self->events.data, self->events.size}, &is_astray, lead));
    tw_pg_clear_events(&self->events);
    if (is_astray) {
        self->reader.position.definition = 0; /* So that a later run scans, if this one does not get to. */
        tw_pg_queue_ask_for_scan(&self->queue);
    }
    return tw_pg_reader_emit(&self->reader, out, lead);
}

static tw_status settle(tw_source *source, tw_error *err) {
    (void)err;
    streaming_source *self = (streaming_source *)source;
    tw_pg_queue_settle(&self->queue, self->reader.position.lsn);
    return TW_OK;
}

static tw_status note(tw_source *source, tw_error *err) {
    (void)err;
    tw_pg_queue_note(&((streaming_source *)source)->queue);
    return TW_OK;
}

static void close_source(tw_source *source) {
    streaming_source *self = (streaming_source *)source;
    if (self->has_thread) {
        self->queue.alarm.is_stopped = true;
        tw_bell_ring(&self->queue.alarm.bell);
        tw_thread_join(self->thread);
    }
    tw_pg_queue_free(&self->queue);
    tw_buffer_free(&self->events);
    tw_pg_reader_close(source);
}

tw_status tw_pg_streaming_source_create(const tw_postgres_read_options *options, tw_arena *arena, tw_source **out,
                                        tw_error *err) {
    static const tw_source_class class = {.describe = describe,
                                          .open = open_source,
                                          .poll = poll_source,
                                          .read = read_source,
                                          .settle = settle,
                                          .note = note,
                                          .close = close_source,
                                          .keeping = &tw_pg_keeping};
    streaming_source *self = TW_ZEROS(arena, streaming_source, 1);
    TW_TRY_ALLOC(self);
    self->autocommit_ms = options->autocommit_ms;
    self->max_backlog_rows = options->max_backlog_rows;
    *out = &self->reader.source;
    return tw_pg_reader_init(&self->reader, &class, options, arena, err);
}
