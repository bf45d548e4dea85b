/* connection.h: a connection to a server, whose waits end with the run. One thread uses it at a time.
 *
 * A failure is TW_IO_FAILED if, and only if, trying again on a new connection may help. Its message gives only the
 * cause, and tw_pg_blame() adds the place. */
#ifndef TW_CONNECT_POSTGRES_CONNECTION_H
#define TW_CONNECT_POSTGRES_CONNECTION_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/os_wait.h"
#include "base/workers.h"
#include "connect/postgres/library.h"
#include "connect/postgres/place.h"

/* How another thread cuts a wait short, and perhaps ends all further ones with TW_CANCELLED. */
typedef struct {
    tw_bell bell;
    atomic_bool is_stopped;
} tw_pg_alarm;

typedef struct {
    const tw_pg_place *place;
    tw_buffer sql;      /* The statements to run next. Its owner sets its memory. */
    tw_worker *lead;    /* Whose run's end cuts waits short. May be NULL. */
    tw_pg_alarm *alarm; /* Instead, for a thread of its own. */
    bool is_replication;

    PGconn *link;
    PGresult *rows; /* The last that the last statements gave. */
    char *message;  /* The last that a COPY gave. */
    char state[6];  /* The SQLSTATE of the last failure, or empty. */
} tw_pg_connection;

/* Does nothing if it is open. */
TW_MUST_CHECK tw_status tw_pg_connect(tw_pg_connection *connection, tw_error *err);
/* Rolls back what is not committed. It need not be open, and can be opened again. */
void tw_pg_close(tw_pg_connection *connection);

/* Appends `before`, and then `text` as a string constant. */
TW_MUST_CHECK tw_status tw_pg_add_text(tw_buffer *sql, const char *before, const char *text);

/* Runs `connection->sql`, and empties it. Returns when all statements have ended, or the last has begun a COPY. */
TW_MUST_CHECK tw_status tw_pg_run(tw_pg_connection *connection, tw_error *err);
/* The same, after appending `text`. */
TW_MUST_CHECK tw_status tw_pg_run_text(tw_pg_connection *connection, const char *text, tw_error *err);
/* The same, for one statement whose parameters are in binary form. NULL is a null pointer. */
TW_MUST_CHECK tw_status tw_pg_run_with(tw_pg_connection *connection, int count, const char *const *values,
                                       const int *sizes, const int *formats, tw_error *err);

static inline int tw_pg_row_count(const tw_pg_connection *connection) { return tw_pq.ntuples(connection->rows); }
/* NULL is empty, 0 or false. */
static inline const char *tw_pg_text_at(const tw_pg_connection *connection, int row, int column) {
    return tw_pq.getvalue(connection->rows, row, column);
}
int64_t tw_pg_int_at(const tw_pg_connection *connection, int row, int column);
static inline bool tw_pg_bool_at(const tw_pg_connection *connection, int row, int column) {
    return tw_pg_text_at(connection, row, column)[0] == 't';
}

/* Within a COPY. */

TW_MUST_CHECK tw_status tw_pg_put(tw_pg_connection *connection, tw_bytes bytes, tw_error *err);
TW_MUST_CHECK tw_status tw_pg_put_end(tw_pg_connection *connection, tw_error *err);
/* Takes a message that has come, which lasts until the next call. Gives TW_WOULD_BLOCK if none has, and TW_CLOSED once
 * the COPY has ended well. */
TW_MUST_CHECK tw_status tw_pg_take(tw_pg_connection *connection, tw_bytes *message, tw_error *err);
/* Waits until more may have come, or at most until tw_steady_ms() is `until_ms`. */
TW_MUST_CHECK tw_status tw_pg_await_input(tw_pg_connection *connection, uint64_t until_ms, tw_error *err);
/* Only waits, and perhaps less long. */
TW_MUST_CHECK tw_status tw_pg_rest(tw_pg_connection *connection, uint64_t until_ms);

#endif
