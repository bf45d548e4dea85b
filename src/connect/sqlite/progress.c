#include "connect/sqlite/progress.h"

#define KEY TW_SQL_SINK_FORMAT ", ?1"

static tw_status take_progress(void *found, sqlite3_stmt *row) {
    *(tw_sql_progress *)found = (tw_sql_progress){true, (uint64_t)tw_sqlite.column_int64(row, 0)};
    return TW_OK;
}

tw_status tw_sqlite_load_progress(tw_sqlite_database *database, const tw_sink_history *history, tw_sql_progress *found,
                                  tw_error *err) {
    TW_TRY(tw_sqlite_run(database,
                         "CREATE TABLE IF NOT EXISTS " TW_SQL_PROGRESS " (pipeline TEXT, serial INTEGER,"
                         " table_name TEXT COLLATE NOCASE, next_time INTEGER NOT NULL,"
                         " PRIMARY KEY " TW_SQL_PROGRESS_KEY ") WITHOUT ROWID",
                         err));
    database->sql.size = 0;
    TW_TRY(tw_buffer_print(&database->sql,
                           "SELECT next_time FROM " TW_SQL_PROGRESS " WHERE " TW_SQL_PROGRESS_KEY " = (" KEY ")",
                           TW_SQL_SINK_OF(history)));
    return tw_sqlite_query(database, database->sql.data, take_progress, found, err);
}

tw_status tw_sqlite_store_progress(tw_sqlite_database *database, const tw_sink_history *history, uint64_t next_time,
                                   tw_error *err) {
    database->sql.size = 0;
    TW_TRY(tw_buffer_print(&database->sql, "REPLACE INTO " TW_SQL_PROGRESS " VALUES (" KEY ", %" PRId64 ")",
                           TW_SQL_SINK_OF(history), (int64_t)next_time));
    return tw_sqlite_query(database, database->sql.data, NULL, NULL, err);
}
