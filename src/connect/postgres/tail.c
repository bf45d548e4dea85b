/* The slot is confirmed only as far as the engine has settled. While only other tables change, an empty unit now and
 * then moves the position on. So a slot that is ahead of the stored position has been used by someone else. */
#include "connect/postgres/tail.h"

#include "connect/postgres/events.h"
#include "connect/postgres/slot.h"

enum {
    BEATS_PER_TIMEOUT = 6,
    BEATS_PER_AUDIT = 3,
    MANY_CHANGES = 256,
    FEW_BYTES = 4096,
    ASKING_MS = 5,
    RETRY_MS = 1000
};

typedef struct {
    const tw_pg_tail *tail;
    tw_pg_translator translator;
    bool is_in_transaction;
    uint64_t change_count;
    size_t taken_bytes;    /* Since the last wait. */
    uint64_t received_lsn; /* Every transaction that committed before it has come. */
    uint64_t server_lsn, confirmed_lsn;
    uint64_t heard_at_ms, beat_at_ms, beat_count;
    uint64_t noted_lsn; /* Someone waits until `received_lsn` is there, unless it is 0. */
    uint64_t ask_at_ms; /* When to ask the server again on that account. */
} stream;

static tw_status queue_unit(stream *self) {
    const tw_pg_tail *tail = self->tail;
    tail->position->lsn = self->received_lsn;
    return tw_pg_queue_add(tail->queue, tail->events, self->change_count, tail->position, false);
}

/* A server that shuts down waits for what it sent to be flushed or, if no flush is reported, only to be received. The
 * engine may be waiting for that very server, so a flush is reported only once. */
static tw_status report(stream *self, uint64_t safe_lsn, bool wants_reply, tw_error *err) {
    return tw_pg_report_to_slot(self->tail->connection, TW_MAX(self->server_lsn, self->received_lsn), safe_lsn,
                                wants_reply, err);
}

static tw_status take_message(stream *self, tw_bytes bytes, tw_error *err) {
    tw_buffer *events = self->tail->events;
    tw_pgoutput_message message;
    if (!tw_pgoutput_parse(bytes, &message)) {
        return tw_fail(err, TW_BAD_INPUT, "the server sent a malformed replication message");
    }
    if (message.kind == TW_PGOUTPUT_KEEPALIVE) {
        self->server_lsn = message.lsn;
        self->received_lsn = TW_MAX(self->received_lsn, self->is_in_transaction ? 0 : message.lsn);
        return message.wants_reply ? report(self, 0, false, err) : TW_OK;
    }
    if (message.kind == TW_PGOUTPUT_COMMIT) {
        self->is_in_transaction = false;
        self->received_lsn = TW_MAX(self->received_lsn, message.lsn);
        TW_TRY(events->size ? queue_unit(self) : TW_OK);
        self->change_count = 0;
        return TW_OK;
    }
    self->is_in_transaction |= message.kind == TW_PGOUTPUT_BEGIN;
    size_t former_size = events->size;
    TW_TRY(tw_pg_translate(&self->translator, &message, events, err));
    self->change_count += events->size > former_size;
    return TW_OK;
}

/* Takes the messages that have come, up to the end of a transaction. Gives TW_WOULD_BLOCK if there are no more. */
static tw_status take_messages(stream *self, tw_error *err) {
    do {
        tw_bytes bytes;
        tw_status status = tw_pg_take(self->tail->connection, &bytes, err);
        TW_TRY(status == TW_CLOSED ? tw_fail(err, TW_IO_FAILED, "the server has ended the stream") : status);
        self->heard_at_ms = 0;
        self->taken_bytes += bytes.size;
        TW_TRY(take_message(self, bytes, err));
    } while (self->is_in_transaction);
    return TW_OK;
}

/* The stream is silent about a table that is dropped, rewritten or taken out of the publication. */
static tw_status audit(const tw_pg_tail *tail, tw_error *err) {
    tw_memory *memory = tail->events->memory;
    tw_pg_connection second = {&tail->input->place, tw_buffer_make(memory), .alarm = &tail->queue->alarm};
    tw_arena arena = tw_arena_make(memory);
    tw_pg_survey now = {0};
    tw_status status = tw_pg_connect(&second, err);
    status = status == TW_OK ? tw_pg_survey_input(&second, tail->input, &arena, &now, err) : status;
    tw_pg_close(&second);
    tw_arena_free(&arena);
    TW_TRY(status);
    return now.definition == tail->survey->definition ? TW_OK
                                                      : tw_fail(err, TW_BAD_STATE, "its definition has changed");
}

static tw_status beat(stream *self, bool is_paused, tw_error *err) {
    const tw_pg_tail *tail = self->tail;
    if (tw_steady_ms() - self->heard_at_ms > tail->timeout_ms) {
        return tw_fail(err, TW_IO_FAILED, "the server has been silent for %.0f s", (double)tail->timeout_ms / 1000);
    }
    TW_TRY(!self->is_in_transaction && self->received_lsn > tail->position->lsn ? queue_unit(self) : TW_OK);
    TW_TRY(report(self, 0, !is_paused, err));
    if (++self->beat_count % BEATS_PER_AUDIT == 0) {
        uint64_t start_ms = tw_steady_ms();
        tw_status status = audit(tail, err);
        /* A server that takes no connections may be shutting down, which a stream that is not read would hold up. */
        TW_TRY(status == TW_IO_FAILED && !is_paused ? TW_OK : status);
        self->heard_at_ms += tw_steady_ms() - start_ms;
    }
    self->beat_at_ms = tw_steady_ms() + (tail->timeout_ms / BEATS_PER_TIMEOUT);
    return TW_OK;
}

/* A stream takes no queries. What is not flushed yet would not be sent, so that is not waited for. */
static tw_status find_server_position(stream *self, tw_error *err) {
    const tw_pg_tail *tail = self->tail;
    tw_pg_connection second = {&tail->input->place, tw_buffer_make(tail->events->memory), .alarm = &tail->queue->alarm};
    tw_status status = tw_pg_connect(&second, err);
    status = status == TW_OK ? tw_pg_run_text(&second,
                                              "SELECT (CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() "
                                              "ELSE pg_current_wal_flush_lsn() END - '0/0')::int8",
                                              err)
                             : status;
    self->noted_lsn = status == TW_OK ? (uint64_t)tw_pg_int_at(&second, 0, 0) : 0;
    tw_pg_close(&second);
    return status == TW_IO_FAILED ? TW_OK : status;
}

/* Where other tables have changed, only a keepalive tells how far the server has got. */
static tw_status serve_wait(stream *self, tw_error *err) {
    if (tw_steady_ms() >= self->ask_at_ms) {
        TW_TRY(self->noted_lsn ? TW_OK : find_server_position(self, err));
        TW_TRY(report(self, 0, true, err));
        self->ask_at_ms = tw_steady_ms() + (self->noted_lsn ? ASKING_MS : RETRY_MS);
    }
    if (self->noted_lsn && self->received_lsn >= self->noted_lsn) {
        self->noted_lsn = self->ask_at_ms = 0;
        tw_pg_queue_answer(self->tail->queue);
    }
    return TW_OK;
}

/* The server sends each change by itself. Within a large transaction, waking for each would slow both ends. */
static tw_status await_messages(stream *self, tw_error *err) {
    tw_pg_connection *connection = self->tail->connection;
    bool lets_more_gather =
        self->change_count >= MANY_CHANGES && self->taken_bytes > 0 && self->taken_bytes < FEW_BYTES;
    self->taken_bytes = 0;
    if (lets_more_gather) {
        tw_wait(NULL, 0, tw_steady_ms() + 1);
    }
    return tw_pg_await_input(connection, self->ask_at_ms ? TW_MIN(self->ask_at_ms, self->beat_at_ms) : self->beat_at_ms,
                             err);
}

static tw_status take_turn(stream *self, tw_error *err) {
    const tw_pg_tail *tail = self->tail;
    tw_pg_queue_state queue = tw_pg_queue_look(tail->queue);
    if (queue.wants_scan) {
        return tw_fail(err, TW_BAD_STATE, "a change was of a row that had not been read");
    }
    /* One beyond the position is of an earlier stream, from a server that has since been restored from a backup. */
    if (queue.safe_lsn > self->confirmed_lsn && queue.safe_lsn <= tail->position->lsn) {
        self->confirmed_lsn = queue.safe_lsn;
        TW_TRY(report(self, queue.safe_lsn, false, err));
    }
    bool is_paused = queue.is_full && !self->is_in_transaction;
    tw_status status = is_paused ? TW_WOULD_BLOCK : take_messages(self, err);
    TW_TRY(status == TW_WOULD_BLOCK ? TW_OK : status);
    uint64_t now_ms = tw_steady_ms();
    if (self->heard_at_ms == 0 || is_paused) {
        self->heard_at_ms = now_ms;
        tw_retry_note_success(tail->retry);
    }
    if (now_ms >= self->beat_at_ms) {
        /* That may use up a wake, so the queue is looked at again before any wait. */
        return beat(self, is_paused, err);
    }
    if (queue.is_awaited && !is_paused) {
        bool asks = tw_steady_ms() >= self->ask_at_ms;
        TW_TRY(serve_wait(self, err));
        status = asks ? TW_OK : status; /* That too may use up a wake. */
    }
    if (status == TW_OK) {
        return TW_OK;
    }
    return is_paused ? tw_pg_rest(tail->connection, self->beat_at_ms) : await_messages(self, err);
}

tw_status tw_pg_follow_tail(const tw_pg_tail *tail, tw_arena *arena, tw_error *err) {
    uint64_t now_ms = tw_steady_ms();
    stream self = {tail, .received_lsn = tail->position->lsn, .confirmed_lsn = tail->position->lsn - 1,
                   .heard_at_ms = now_ms, .beat_at_ms = now_ms + (tail->timeout_ms / BEATS_PER_TIMEOUT)};
    tw_status status = tw_pg_translator_init(&self.translator, tail->input, tail->survey, arena);
    while (status == TW_OK) {
        status = take_turn(&self, err);
    }
    return status;
}
