/* destination.h: getting a sink's table ready, and finding out whether it can take the rows. */
#ifndef TW_CONNECT_POSTGRES_DESTINATION_H
#define TW_CONNECT_POSTGRES_DESTINATION_H

#include "connect/postgres/connection.h"
#include "connect/postgres/types.h"
#include "connect/sql/sink.h"

/* Changes nothing. */
TW_MUST_CHECK tw_status tw_pg_check_destination(tw_pg_connection *connection, const tw_sql_table *table,
                                                tw_arena *arena, tw_error *err);

/* Creates or replaces the table, as its options and `history` say. That may be NULL. Fills in `types`, which has an
 * entry for each of the table's columns. */
TW_MUST_CHECK tw_status tw_pg_prepare_destination(tw_pg_connection *connection, const tw_sql_table *table,
                                                  const tw_sink_history *history, tw_arena *arena, tw_pg_type *types,
                                                  tw_sql_destination *out, tw_error *err);

#endif
