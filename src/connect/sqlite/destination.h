/* destination.h: getting a sink's table ready, and finding out whether it can take the rows. */
#ifndef TW_CONNECT_SQLITE_DESTINATION_H
#define TW_CONNECT_SQLITE_DESTINATION_H

#include "connect/sql/sink.h"
#include "connect/sqlite/database.h"

/* Changes nothing, and makes no file. The database is closed before and after. */
TW_MUST_CHECK tw_status tw_sqlite_check_destination(tw_sqlite_database *database, const tw_sql_table *table,
                                                    tw_arena *arena, tw_error *err);

/* Within a transaction: creates or replaces the table, as its options and `history` say. That may be NULL. */
TW_MUST_CHECK tw_status tw_sqlite_prepare_destination(tw_sqlite_database *database, const tw_sql_table *table,
                                                      const tw_sink_history *history, tw_arena *arena,
                                                      tw_sql_destination *out, tw_error *err);

#endif
