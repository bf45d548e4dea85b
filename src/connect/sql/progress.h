/* progress.h: our own table in the database, which says how far each sink of each persisted pipeline has got. It
 * changes in the same transactions as the sink's table. A row has a key, and `next_time`: the sink's table has every
 * commit before that. */
#ifndef TW_CONNECT_SQL_PROGRESS_H
#define TW_CONNECT_SQL_PROGRESS_H

#include <inttypes.h>

#include "connect/sink.h"
#include "connect/sql/output.h"

#define TW_SQL_PROGRESS "_thalweg_progress"
/* A sink that is pointed at another table keeps its serial. */
#define TW_SQL_PROGRESS_KEY "(pipeline, serial, table_name)"
/* To print the first two values of the key. */
#define TW_SQL_SINK_FORMAT "'%016" PRIx64 "%016" PRIx64 "', %" PRId64
#define TW_SQL_SINK_OF(history) (history)->pipeline.high, (history)->pipeline.low, (int64_t)(history)->serial

typedef struct {
    bool is_stored;
    uint64_t next_time; /* 0 unless it is. */
} tw_sql_progress;

/* Decides from what a run finds at its start whether the table is to be made anew, and where the sink goes on from.
 * Without a history, `progress` is all zeros. */
TW_MUST_CHECK tw_status tw_sql_resume(const tw_sql_table *table, const tw_sink_history *history, bool has_table,
                                      tw_sql_progress *progress, bool *must_create, tw_error *err);

#endif
