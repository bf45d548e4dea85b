/* progress.h: Postgres' statements for the table of sql/progress.h, which lies in the schema of the sink's table.
 *
 * Both run within a transaction, and lock the sink's row. So they wait for the end of any earlier transaction of the
 * sink's, whose connection or process was lost. */
#ifndef TW_CONNECT_POSTGRES_PROGRESS_H
#define TW_CONNECT_POSTGRES_PROGRESS_H

#include "connect/postgres/connection.h"
#include "connect/sql/progress.h"

/* Makes the table if it is missing. */
TW_MUST_CHECK tw_status tw_pg_load_progress(tw_pg_connection *connection, const tw_sink_history *history,
                                            tw_sql_progress *found, tw_error *err);
/* Also gives what was stored before. */
TW_MUST_CHECK tw_status tw_pg_store_progress(tw_pg_connection *connection, const tw_sink_history *history,
                                             uint64_t next_time, tw_sql_progress *found, tw_error *err);

#endif
