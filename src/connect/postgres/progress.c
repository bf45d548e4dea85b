#include "connect/postgres/progress.h"

#include "connect/sql/statements.h"

static tw_status add_table(tw_pg_connection *connection, const char *before) {
    TW_TRY(tw_sql_add_name(&connection->sql, before, connection->place->schema_name));
    return tw_buffer_print(&connection->sql, "." TW_SQL_PROGRESS);
}

static tw_status add_key(tw_pg_connection *connection, const char *before, const tw_sink_history *history) {
    TW_TRY(tw_buffer_print(&connection->sql, "%s" TW_SQL_SINK_FORMAT, before, TW_SQL_SINK_OF(history)));
    return tw_pg_add_text(&connection->sql, ", ", connection->place->table_name);
}

static tw_status add_select(tw_pg_connection *connection, const tw_sink_history *history) {
    TW_TRY(add_table(connection, "SELECT next_time FROM "));
    TW_TRY(add_key(connection, " WHERE " TW_SQL_PROGRESS_KEY " = (", history));
    return tw_buffer_print(&connection->sql, ") FOR UPDATE; ");
}

static tw_status run_and_take(tw_pg_connection *connection, tw_sql_progress *found, tw_error *err) {
    TW_TRY(tw_pg_run(connection, err));
    bool is_stored = tw_pg_row_count(connection) > 0;
    *found = (tw_sql_progress){is_stored, is_stored ? (uint64_t)tw_pg_int_at(connection, 0, 0) : 0};
    return TW_OK;
}

tw_status tw_pg_load_progress(tw_pg_connection *connection, const tw_sink_history *history, tw_sql_progress *found,
                              tw_error *err) {
    /* IF NOT EXISTS would need the right to create, even where there is no need to. */
    TW_TRY(tw_pg_add_text(&connection->sql,
                          "SELECT FROM pg_tables WHERE tablename = '" TW_SQL_PROGRESS "' AND schemaname = ",
                          connection->place->schema_name));
    TW_TRY(tw_pg_run(connection, err));
    if (tw_pg_row_count(connection) == 0) {
        /* Without the lock, two pipelines that start together would both create it. */
        TW_TRY(add_table(connection,
                         "SELECT pg_advisory_xact_lock(hashtext('" TW_SQL_PROGRESS "')); CREATE TABLE IF NOT EXISTS "));
        TW_TRY(tw_buffer_print(&connection->sql, " (pipeline TEXT, serial BIGINT, table_name TEXT,"
                                                 " next_time BIGINT NOT NULL, PRIMARY KEY " TW_SQL_PROGRESS_KEY "); "));
    }
    TW_TRY(add_select(connection, history));
    return run_and_take(connection, found, err);
}

tw_status tw_pg_store_progress(tw_pg_connection *connection, const tw_sink_history *history, uint64_t next_time,
                               tw_sql_progress *found, tw_error *err) {
    /* The journal is about to rely on this transaction. */
    TW_TRY(tw_buffer_print(&connection->sql, "SELECT set_config('synchronous_commit', 'local', true)"
                                             " WHERE current_setting('synchronous_commit') = 'off'; "));
    TW_TRY(add_select(connection, history));
    TW_TRY(add_table(connection, "INSERT INTO "));
    TW_TRY(add_key(connection, " VALUES (", history));
    TW_TRY(tw_buffer_print(&connection->sql,
                           ", %" PRId64 ") ON CONFLICT " TW_SQL_PROGRESS_KEY
                           " DO UPDATE SET next_time = excluded.next_time",
                           (int64_t)next_time));
    return run_and_take(connection, found, err);
}
