#include "connect/postgres/connection.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/os_thread.h"

enum { NAP_MS = 50, PIECE_BYTES = 64 << 10, OLDEST_SERVER = 130000 };

/* Failures */

/* libpq's messages have several lines. */
static tw_status fail_in_one_line(tw_error *err, tw_status status, const char *message, const char *detail) {
    tw_fail(err, status, "%s%s%s", message, detail ? ": " : "", detail ? detail : "");
    char *end = err->message;
    for (const char *at = err->message; *at; at++) {
        if (!isspace((uint8_t)*at)) {
            *end++ = *at;
        } else if (at[1] && !isspace((uint8_t)at[1])) {
            *end++ = ' ';
        }
    }
    end[end > err->message && end[-1] == '.' ? -1 : 0] = '\0';
    return status;
}

static tw_status fail_as_lost(tw_pg_connection *self, tw_error *err) {
    self->state[0] = '\0';
    return fail_in_one_line(err, TW_IO_FAILED, tw_pq.errorMessage(self->link), NULL);
}

/* A lost connection; a server that is stopping, full, or a standby; a deadlock or a conflict; a slot that is in use. */
static bool may_pass(const char *state) {
    static const char *const starts[] = {"08000", "08003", "08006", "57P0",  "53300",
                                         "25006", "25P03", "40001", "40P01", "55006"};
    for (size_t index = 0; index < TW_COUNT_OF(starts); index++) {
        if (strncmp(state, starts[index], strlen(starts[index])) == 0) {
            return true;
        }
    }
    return false;
}

static tw_status fail_with_result(tw_pg_connection *self, const PGresult *result, tw_error *err) {
    const char *state = tw_pq.resultErrorField(result, TW_PG_DIAG_SQLSTATE);
    if (!state) {
        return fail_as_lost(self, err);
    }
    (void)snprintf(self->state, sizeof self->state, "%s", state);
    return fail_in_one_line(err, may_pass(state) ? TW_IO_FAILED : TW_BAD_VALUE,
                            tw_pq.resultErrorField(result, TW_PG_DIAG_MESSAGE_PRIMARY),
                            tw_pq.resultErrorField(result, TW_PG_DIAG_MESSAGE_DETAIL));
}

/* Waiting */

static tw_status wait_for(tw_pg_connection *self, tw_awaited *socket, uint64_t until_ms) {
    tw_awaited awaited[] = {*socket, tw_await(self->alarm ? self->alarm->bell.read_end : -1)};
    if (self->alarm && self->alarm->is_stopped) {
        return TW_CANCELLED;
    }
    tw_wait(awaited, 2, self->lead ? TW_MIN(until_ms, tw_steady_ms() + NAP_MS) : until_ms);
    *socket = awaited[0];
    if (self->alarm && tw_is_readable(&awaited[1])) {
        tw_bell_silence(&self->alarm->bell);
    }
    if (self->lead) {
        return socket->revents ? tw_check_cancelled(self->lead) : tw_check_cancelled_now(self->lead);
    }
    return TW_OK;
}

tw_status tw_pg_rest(tw_pg_connection *connection, uint64_t until_ms) {
    tw_awaited nothing = tw_await(-1);
    return wait_for(connection, &nothing, until_ms);
}

/* It reads while it waits to write, or both ends could wait for each other. */
static tw_status exchange(tw_pg_connection *self, bool writes, uint64_t until_ms, tw_error *err) {
    tw_awaited socket = tw_await(tw_pq.socket(self->link));
    if (socket.fd < 0) {
        return fail_as_lost(self, err);
    }
    socket.events |= writes ? POLLOUT : 0;
    TW_TRY(wait_for(self, &socket, until_ms));
    return !(socket.revents & ~POLLOUT) || tw_pq.consumeInput(self->link) ? TW_OK : fail_as_lost(self, err);
}

tw_status tw_pg_await_input(tw_pg_connection *connection, uint64_t until_ms, tw_error *err) {
    return exchange(connection, false, until_ms, err);
}

/* `outcome` is that of the call which has queued something. */
static tw_status flush(tw_pg_connection *self, int outcome, tw_error *err) {
    int state = outcome == 1 ? tw_pq.flush(self->link) : -1;
    for (; state == 1; state = tw_pq.flush(self->link)) {
        TW_TRY(exchange(self, true, TW_NEVER, err));
    }
    return state == 0 ? TW_OK : fail_as_lost(self, err);
}

/* Connecting */

static void ignore_notice(void *context, const char *message) { (void)context, (void)message; }

static tw_status shake_hands(tw_pg_connection *self, tw_error *err) {
    uint64_t timeout_ms = self->place->connect_timeout_ms;
    uint64_t until_ms = timeout_ms ? tw_steady_ms() + timeout_ms : TW_NEVER;
    for (unsigned step = TW_PGRES_POLLING_WRITING; step != TW_PGRES_POLLING_OK;) {
        if (step == TW_PGRES_POLLING_FAILED || tw_pq.status(self->link) == TW_CONNECTION_BAD) {
            return fail_as_lost(self, err);
        }
        tw_awaited socket = {.fd = tw_pq.socket(self->link),
                             .events = step == TW_PGRES_POLLING_WRITING ? POLLOUT : POLLIN};
        TW_TRY(wait_for(self, &socket, until_ms));
        if (socket.revents) {
            step = tw_pq.connectPoll(self->link);
        } else if (tw_steady_ms() >= until_ms) {
            return tw_fail(err, TW_IO_FAILED, "the server did not answer within the connect_timeout of %d s",
                           (int)(timeout_ms / 1000));
        }
    }
    if (tw_pq.serverVersion(self->link) < OLDEST_SERVER) {
        return tw_fail(err, TW_BAD_VALUE, "the server is older than PostgreSQL %d", OLDEST_SERVER / 10000);
    }
    return tw_pq.setnonblocking(self->link, true) == 0 ? TW_OK : fail_as_lost(self, err);
}

tw_status tw_pg_connect(tw_pg_connection *connection, tw_error *err) {
    if (connection->link) {
        return TW_OK;
    }
    TW_TRY(tw_pq_load(err));
    const tw_pg_place *place = connection->place;
    size_t first = !connection->is_replication;
    connection->link = tw_pq.connectStartParams(place->keywords + first, place->values + first, false);
    TW_TRY_ALLOC(connection->link);
    tw_pq.setNoticeProcessor(connection->link, ignore_notice, NULL);
    tw_status status = shake_hands(connection, err);
    if (status != TW_OK) {
        tw_pg_close(connection);
    }
    return status;
}

void tw_pg_close(tw_pg_connection *connection) {
    if (connection->link) {
        tw_pq.clear(connection->rows);
        tw_pq.freemem(connection->message);
        tw_pq.finish(connection->link);
        connection->link = NULL;
        connection->rows = NULL;
        connection->message = NULL;
    }
    tw_buffer_free(&connection->sql);
}

/* Statements */

tw_status tw_pg_add_text(tw_buffer *sql, const char *before, const char *text) {
    /* With an E it means the same under any server's settings. */
    TW_TRY(tw_buffer_print(sql, "%sE'", before));
    for (const char *at = text; *at; at++) {
        TW_TRY(tw_buffer_append(sql, (char[]){*at, *at}, *at == '\'' || *at == '\\' ? 2 : 1));
    }
    return tw_buffer_print(sql, "'");
}

static tw_status await_result(tw_pg_connection *self, tw_error *err) {
    while (tw_pq.isBusy(self->link)) {
        TW_TRY(exchange(self, false, TW_NEVER, err));
    }
    return TW_OK;
}

static tw_status take_results(tw_pg_connection *self, tw_error *err) {
    tw_error later;
    for (tw_status status = TW_OK;;) {
        /* A server that ends a session first says why. */
        tw_status waited = await_result(self, status == TW_OK ? err : &later);
        if (waited != TW_OK) {
            return status != TW_OK && waited == TW_IO_FAILED ? status : waited;
        }
        PGresult *result = tw_pq.getResult(self->link);
        if (!result) {
            return status;
        }
        unsigned kind = tw_pq.resultStatus(result);
        status = kind == TW_PGRES_FATAL_ERROR && status == TW_OK ? fail_with_result(self, result, err) : status;
        tw_pq.clear(kind == TW_PGRES_TUPLES_OK ? self->rows : result);
        self->rows = kind == TW_PGRES_TUPLES_OK ? result : self->rows;
        if (kind == TW_PGRES_COPY_IN || kind == TW_PGRES_COPY_OUT || kind == TW_PGRES_COPY_BOTH) {
            return status;
        }
    }
}

static tw_status finish_request(tw_pg_connection *self, int outcome, tw_error *err) {
    self->sql.size = 0;
    TW_TRY(flush(self, outcome, err));
    return take_results(self, err);
}

tw_status tw_pg_run(tw_pg_connection *connection, tw_error *err) {
    return finish_request(connection, tw_pq.sendQuery(connection->link, connection->sql.data), err);
}

tw_status tw_pg_run_text(tw_pg_connection *connection, const char *text, tw_error *err) {
    TW_TRY(tw_buffer_print(&connection->sql, "%s", text));
    return tw_pg_run(connection, err);
}

tw_status tw_pg_run_with(tw_pg_connection *connection, int count, const char *const *values, const int *sizes,
                         const int *formats, tw_error *err) {
    int outcome = tw_pq.sendQueryParams(connection->link, connection->sql.data, count, NULL, values, sizes, formats, 0);
    return finish_request(connection, outcome, err);
}

int64_t tw_pg_int_at(const tw_pg_connection *connection, int row, int column) {
    return strtoll(tw_pg_text_at(connection, row, column), NULL, 10);
}

/* COPY */

tw_status tw_pg_put(tw_pg_connection *connection, tw_bytes bytes, tw_error *err) {
    for (size_t done = 0; done < bytes.size; done += PIECE_BYTES) {
        int size = (int)TW_MIN(bytes.size - done, PIECE_BYTES);
        TW_TRY(flush(connection, tw_pq.putCopyData(connection->link, bytes.data + done, size), err));
    }
    return TW_OK;
}

tw_status tw_pg_put_end(tw_pg_connection *connection, tw_error *err) {
    return finish_request(connection, tw_pq.putCopyEnd(connection->link, NULL), err);
}

tw_status tw_pg_take(tw_pg_connection *connection, tw_bytes *message, tw_error *err) {
    tw_pq.freemem(connection->message);
    connection->message = NULL;
    int size = tw_pq.getCopyData(connection->link, &connection->message, true);
    if (size >= 0) {
        *message = (tw_bytes){connection->message, (size_t)size};
        return size ? TW_OK : TW_WOULD_BLOCK;
    }
    TW_TRY(size == -1 ? take_results(connection, err) : fail_as_lost(connection, err));
    return TW_CLOSED;
}
