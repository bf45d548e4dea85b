/* A connection that is lost during COMMIT leaves its outcome unknown. With a history, the stored progress tells it.
 * Without one, the server is asked about the transaction's id. */
#include "connect/postgres/delivery.h"

#include "connect/postgres/progress.h"
#include "connect/retry.h"

/* This changes when the server restarts or recovers from a crash, after which it may give an id out again. */
#define ERA                                                                                                            \
    "hashtextextended(concat(extract(epoch FROM pg_postmaster_start_time()), ' ',"                                     \
    " extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time())), 0)"

typedef struct {
    const tw_pg_delivery *job;
    tw_pg_connection *connection;
    bool may_skip_staging;
    /* Of the last transaction that was begun. With no id, none may be left on the server. */
    int64_t id, process, era;
    bool may_be_committed;
} attempt;

/* If only our end of the connection has gone, the server still holds the transaction's locks. */
static tw_status end_abandoned(attempt *self, bool *is_same_era, tw_error *err) {
    tw_pg_connection *connection = self->connection;
    TW_TRY(tw_buffer_print(&connection->sql,
                           "SELECT count(pg_terminate_backend(pid)), " ERA " FROM pg_stat_activity"
                           " WHERE pid = %" PRId64 " AND backend_xid = '%" PRIu32 "' AND usename = session_user",
                           self->process, (uint32_t)self->id));
    TW_TRY(tw_pg_run(connection, err));
    *is_same_era = tw_pg_int_at(connection, 0, 1) == self->era;
    return tw_pg_int_at(connection, 0, 0) ? tw_fail(err, TW_IO_FAILED, "the last transaction has not ended yet")
                                          : TW_OK;
}

static tw_status find_outcome(attempt *self, bool is_same_era, bool *is_committed, tw_error *err) {
    tw_pg_connection *connection = self->connection;
    if (is_same_era) {
        TW_TRY(tw_buffer_print(&connection->sql, "SELECT txid_status(%" PRId64 ")", self->id));
        TW_TRY(tw_pg_run(connection, err));
        const char *outcome = tw_pg_text_at(connection, 0, 0);
        *is_committed = strcmp(outcome, "committed") == 0;
        return *is_committed || strcmp(outcome, "aborted") == 0
                   ? TW_OK
                   : tw_fail(err, TW_IO_FAILED, "the outcome of the last transaction is not known yet");
    }
    /* A snapshot comes out the same if one commit's changes are made twice. A change log has the rows to tell by. */
    if (tw_sql_is_snapshot(self->job->batch->table)) {
        return TW_OK;
    }
    TW_TRY(tw_buffer_print(&connection->sql,
                           "SELECT FROM %s WHERE \"time\" = %" PRId64 " AND xmin = '%" PRIu32 "' LIMIT 1",
                           connection->place->quoted_name, (int64_t)self->job->time, (uint32_t)self->id));
    TW_TRY(tw_pg_run(connection, err));
    *is_committed = tw_pg_row_count(connection) > 0;
    return TW_OK;
}

static tw_status recover(attempt *self, bool *is_committed, tw_error *err) {
    bool is_same_era = false;
    TW_TRY(end_abandoned(self, &is_same_era, err));
    TW_TRY(self->may_be_committed && !self->job->history ? find_outcome(self, is_same_era, is_committed, err) : TW_OK);
    self->id = 0;
    return TW_OK;
}

static tw_status begin(attempt *self, tw_error *err) {
    tw_pg_connection *connection = self->connection;
    TW_TRY(tw_pg_run_text(connection,
                          "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT txid_current(), pg_backend_pid(), " ERA, err));
    self->id = tw_pg_int_at(connection, 0, 0);
    self->process = tw_pg_int_at(connection, 0, 1);
    self->era = tw_pg_int_at(connection, 0, 2);
    self->may_be_committed = false;
    return TW_OK;
}

static tw_status move_progress(attempt *self, bool *is_committed, tw_error *err) {
    const tw_pg_delivery *job = self->job;
    tw_sql_progress found;
    TW_TRY(tw_pg_store_progress(self->connection, job->history, job->next_time, &found, err));
    *is_committed = found.next_time == job->next_time;
    if (*is_committed || (found.is_stored && found.next_time == job->stored_time)) {
        return TW_OK;
    }
    return tw_fail(err, TW_BAD_STATE,
                   "its row in " TW_SQL_PROGRESS " is not as this run left it. The server has lost transactions, or "
                   "a run on a copy of the persistence folder writes to it too");
}

static tw_status try_once(attempt *self, tw_error *err) {
    bool is_committed = false;
    TW_TRY(tw_pg_connect(self->connection, err));
    TW_TRY(self->id ? recover(self, &is_committed, err) : TW_OK);
    if (is_committed) {
        return TW_OK;
    }
    TW_TRY(begin(self, err));
    TW_TRY(self->job->history ? move_progress(self, &is_committed, err) : TW_OK);
    TW_TRY(is_committed ? TW_OK : tw_pg_batch_apply(self->job->batch, self->connection, self->may_skip_staging, err));
    self->may_be_committed = true;
    return tw_pg_run_text(self->connection, "COMMIT", err);
}

tw_status tw_pg_deliver(const tw_pg_delivery *delivery, tw_error *err) {
    tw_pg_connection *connection = delivery->connection;
    attempt self = {delivery, connection, .may_skip_staging = tw_sql_is_snapshot(delivery->batch->table)};
    tw_retry retry = {.origin = delivery->origin};
    for (tw_status status; (status = try_once(&self, err)) != TW_OK;) {
        tw_pg_close(connection);
        bool repeats_key = status == TW_BAD_VALUE && strcmp(connection->state, "23505") == 0;
        if (repeats_key && self.may_skip_staging) {
            self.may_skip_staging = false;
            self.id = 0;
            continue;
        }
        tw_pg_blame(connection->place, "write to", status, err);
        TW_TRY(status == TW_IO_FAILED ? tw_retry_note_failure(&retry, connection->lead->all, err) : status);
        TW_TRY(tw_retry_wait(&retry, connection->lead));
    }
    return TW_OK;
}
