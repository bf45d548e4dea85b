/* A session goes on from the slot, if that has everything after the position. Otherwise it makes a new slot, and scans
 * the table as it was where that starts. The replica finds what has changed, so the table is right either way. */
#include "connect/postgres/follower.h"

#include "connect/postgres/events.h"
#include "connect/postgres/scan.h"
#include "connect/postgres/slot.h"
#include "connect/postgres/tail.h"

enum { DEFAULT_TIMEOUT_MS = 60000 };

typedef struct {
    tw_pg_follower *follower;
    tw_pg_connection *connection;
    tw_arena arena;
    tw_pg_survey survey;
    tw_buffer events;
    tw_retry retry;
    tw_error upset; /* Why the table must be scanned again, unless its status is TW_OK. */
} session;

static tw_status prepare(session *self, uint64_t *timeout_ms, tw_error *err) {
    tw_pg_connection *connection = self->connection;
    TW_TRY(tw_pg_connect(connection, err));
    TW_TRY(tw_pg_prepare_reading(connection, err));
    /* Changes ignore row security, so a scan that it would filter had better fail. */
    TW_TRY(tw_pg_run_text(
        connection, "SET row_security = off; SELECT setting FROM pg_settings WHERE name = 'wal_sender_timeout'", err));
    int64_t setting = tw_pg_int_at(connection, 0, 0);
    *timeout_ms = setting > 0 ? setting : DEFAULT_TIMEOUT_MS;
    /* With this, a slot that waits for others' transactions goes when we do. Not every server has it. */
    tw_status status = tw_pg_run_text(connection, "SET client_connection_check_interval = 1000", err);
    TW_TRY(status == TW_BAD_VALUE ? TW_OK : status);
    return tw_pg_survey_input(connection, self->follower->input, &self->arena, &self->survey, err);
}

static tw_status decide_on_resuming(session *self, bool *resumes, tw_error *err) {
    const tw_pg_follower *follower = self->follower;
    const tw_pg_position *position = &follower->position;
    *resumes = follower->keeps_slot && position->slot && self->upset.status == TW_OK;
    if (*resumes && position->definition != self->survey.definition) {
        *resumes = false;
        tw_fail(&self->upset, TW_BAD_STATE, "its definition has changed");
    } else if (*resumes) {
        TW_TRY(tw_pg_check_slot(self->connection, position->slot, position->lsn, resumes, err));
        if (!*resumes) {
            tw_fail(&self->upset, TW_BAD_STATE, "its slot " TW_PG_SLOT_FORMAT " is gone or has lost changes",
                    position->slot);
        }
    }
    return TW_OK;
}

static tw_status scan_table(session *self, tw_error *err) {
    const tw_pg_input *input = self->follower->input;
    size_t start = 0;
    TW_TRY(tw_pg_begin_scan_event(&self->events, self->survey.publishes_removals, &start));
    tw_status status = tw_pg_begin_scan(self->connection, input, &self->survey.table, err);
    while (status == TW_OK) {
        status = tw_pg_scan_rows(self->connection, input->field_count, UINT32_MAX, &self->events, err);
    }
    TW_TRY(status == TW_CLOSED ? TW_OK : status);
    tw_pg_end_scan_event(&self->events, start);
    return tw_pg_run_text(self->connection, "COMMIT", err);
}

/* Gives the slot to follow. */
static tw_status start_afresh(session *self, uint64_t *slot, tw_error *err) {
    tw_pg_follower *follower = self->follower;
    tw_pg_connection *connection = self->connection;
    tw_pg_position position = {.slot = follower->position.slot, .definition = self->survey.definition};
    if (follower->keeps_slot) {
        TW_TRY(position.slot ? tw_pg_drop_slot(connection, position.slot, err) : tw_pg_draw_slot(&position.slot, err));
    }
    TW_TRY(tw_pg_draw_slot(slot, err));
    TW_TRY(tw_pg_create_slot(connection, *slot, &position.lsn, err));
    TW_TRY(scan_table(self, err));
    if (self->upset.status != TW_OK) {
        const tw_pg_place *place = &follower->input->place;
        tw_warn(follower->queue->host->workers, follower->origin, "table '%s.%s' of %s was read again, since %s",
                place->schema_name, place->table_name, place->address, self->upset.message);
        self->upset.status = TW_OK;
    }
    follower->position = position;
    TW_TRY(tw_pg_queue_add(follower->queue, &self->events, 0, &position, true));
    if (!follower->keeps_slot) {
        return TW_OK;
    }
    while (!tw_pg_queue_look(follower->queue).is_all_safe) {
        TW_TRY(tw_pg_rest(connection, TW_NEVER));
    }
    TW_TRY(tw_pg_keep_slot(connection, *slot, position.slot, err));
    *slot = position.slot;
    return TW_OK;
}

static tw_status run_session(session *self, tw_error *err) {
    tw_pg_follower *follower = self->follower;
    tw_pg_connection *connection = self->connection;
    tw_pg_tail tail = {follower->input, &self->survey, connection,          0,
                       follower->queue, &self->events, &follower->position, &self->retry};
    uint64_t slot = follower->position.slot;
    bool resumes = false;
    /* Each scan would add a copy of the table to a queue that is not being taken from. */
    while (tw_pg_queue_look(follower->queue).is_full) {
        TW_TRY(tw_pg_rest(connection, TW_NEVER));
    }
    TW_TRY(prepare(self, &tail.timeout_ms, err));
    TW_TRY(decide_on_resuming(self, &resumes, err));
    TW_TRY(resumes ? TW_OK : start_afresh(self, &slot, err));
    TW_TRY(tw_pg_start_slot(connection, slot, follower->position.lsn, follower->input->publication_name, err));
    tw_status status = tw_pg_follow_tail(&tail, &self->arena, err);
    /* The stream has come to where the publication was dropped. There may be a new one by now. */
    return status == TW_BAD_VALUE && strcmp(connection->state, "42704") == 0 ? TW_BAD_STATE : status;
}

/* Gives TW_OK when it is time for another session. */
static tw_status recover(session *self, tw_status status, tw_error *err) {
    const tw_pg_follower *follower = self->follower;
    if (status == TW_BAD_STATE) {
        tw_fail(&self->upset, status, "%s", err->message);
        return TW_OK;
    }
    tw_pg_blame(&follower->input->place, "read", status, err);
    TW_TRY(status == TW_IO_FAILED ? tw_retry_note_failure(&self->retry, follower->queue->host->workers, err) : status);
    while (tw_steady_ms() < self->retry.due_ms) {
        TW_TRY(tw_pg_rest(self->connection, self->retry.due_ms));
    }
    return TW_OK;
}

void *tw_pg_follow(void *follower) {
    tw_pg_follower *own = follower;
    tw_memory *memory = own->queue->host->memory;
    session self = {own, own->connection, tw_arena_make(memory), .events = tw_buffer_make(memory),
                    .retry = {own->origin, .is_endless = true}};
    self.connection->lead = NULL;
    self.connection->alarm = &own->queue->alarm;
    tw_error failure = {0};
    for (tw_status status = TW_OK; status == TW_OK;) {
        status = run_session(&self, &failure);
        tw_pg_close(self.connection);
        tw_buffer_free(&self.events);
        tw_arena_free(&self.arena);
        status = recover(&self, status, &failure);
        tw_error_complete(&failure, status);
    }
    tw_pg_queue_fail(own->queue, &failure);
    return NULL;
}
