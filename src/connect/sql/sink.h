/* sink.h: what the sinks of all SQL databases do alike: cutting changes into transactions, and counting their progress.
 *
 * The runtime holds each commit until it is complete. A transaction ends with the commit, or after as many rows as the
 * options allow, or, in a run that resumes, at settle(). */
#ifndef TW_CONNECT_SQL_SINK_H
#define TW_CONNECT_SQL_SINK_H

#include "connect/sink.h"
#include "connect/sql/updates.h"

typedef struct tw_sql_sink tw_sql_sink;

typedef struct {
    /* Adds the listed rows, which have one sign, to the transaction. A change log gets a row for each. */
    tw_status (*write)(tw_sql_sink *sink, const tw_chunk *chunk, const tw_row *rows, uint32_t count, tw_worker *lead);
    /* Ends the transaction, if there is one. With a history it stores `next_time` in it. */
    tw_status (*commit)(tw_sql_sink *sink, tw_error *err);
    /* Puts the table and the database before a failure's message, and returns `status`. */
    tw_status (*blame)(const tw_sql_sink *sink, tw_status status, tw_error *err);
} tw_sql_driver;

struct tw_sql_sink {
    tw_sink sink;
    const tw_sql_driver *driver;
    tw_sql_table table;
    tw_arena *arena;
    bool is_sorted; /* So retractions need not come first. */

    tw_worker *lead;
    tw_sql_updates updates;
    uint64_t time;      /* Of the commit that is being written. */
    uint64_t next_time; /* Follows the last that was published. */
    uint64_t row_count; /* In the transaction. */
};

/* What open() has found out about the table. */
typedef struct {
    uint64_t next_time; /* With a history: the table has every commit before it. */
    /* The table has a second unique constraint, which rows that trade values would break if they were updated one by
     * one. Since every column is written, they lose nothing by being deleted first. */
    bool deletes_to_update;
} tw_sql_destination;

/* Sets `sink.destination`, once the table is set. `system` and `database` say where that is. */
TW_MUST_CHECK tw_status tw_sql_sink_describe(tw_sql_sink *self, const char *system, const char *database);
/* For two sinks that write one table. */
TW_MUST_CHECK tw_status tw_sql_sink_check_sharing(const tw_sql_sink *self, const tw_sql_sink *other, tw_error *err);
/* Ends an open(). */
TW_MUST_CHECK tw_status tw_sql_sink_start(tw_sql_sink *self, const tw_sql_destination *found, tw_worker *lead);

/* For a tw_sink_class. */
TW_MUST_CHECK tw_status tw_sql_sink_write(tw_sink *sink, const tw_chunk *chunk, uint64_t time, tw_worker *lead);
TW_MUST_CHECK tw_status tw_sql_sink_publish(tw_sink *sink, uint64_t time, tw_error *err);
TW_MUST_CHECK tw_status tw_sql_sink_settle(tw_sink *sink, tw_buffer *position, tw_error *err);

#endif
