/* progress.h: SQLite's statements for the table of sql/progress.h. */
#ifndef TW_CONNECT_SQLITE_PROGRESS_H
#define TW_CONNECT_SQLITE_PROGRESS_H

#include "connect/sql/progress.h"
#include "connect/sqlite/database.h"

/* Makes the table if it is missing. */
TW_MUST_CHECK tw_status tw_sqlite_load_progress(tw_sqlite_database *database, const tw_sink_history *history,
                                                tw_sql_progress *found, tw_error *err);
/* The sink's table has every commit before `next_time`. */
TW_MUST_CHECK tw_status tw_sqlite_store_progress(tw_sqlite_database *database, const tw_sink_history *history,
                                                 uint64_t next_time, tw_error *err);

#endif
