#include "connect/sqlite/scan.h"

enum { BATCH_BYTES = 64 << 10 };

static tw_status add_cell(tw_buffer *rows, sqlite3_stmt *query, int column) {
    tw_value cell = {.kind = TW_NONE};
    switch (tw_sqlite.column_type(query, column)) {
    case TW_SQLITE_TEXT:
        cell = (tw_value){.kind = TW_STR, .as_bytes.data = (const char *)tw_sqlite.column_text(query, column)};
        break;
    case TW_SQLITE_BLOB:
        cell = (tw_value){.kind = TW_BYTES, .as_bytes.data = tw_sqlite.column_blob(query, column)};
        break;
    case TW_SQLITE_FLOAT:
        cell = (tw_value){.kind = TW_FLOAT, .as_float = tw_sqlite.column_double(query, column)};
        break;
    case TW_SQLITE_INTEGER:
        cell = (tw_value){.kind = TW_INT, .as_int = tw_sqlite.column_int64(query, column)};
        break;
    default:
        break;
    }
    if (tw_is_view(cell.kind)) {
        cell.as_bytes.size = tw_sqlite.column_bytes(query, column);
        TW_TRY_ALLOC(cell.as_bytes.data || (cell.kind == TW_BYTES && cell.as_bytes.size == 0));
    }
    return tw_sql_add_cell(rows, &cell);
}

static tw_status scan_rows(tw_sql_replica *replica, const tw_sqlite_database *database, sqlite3_stmt *query,
                           uint32_t column_count, tw_buffer *rows, tw_worker *lead) {
    tw_sql_replica_begin_scan(replica);
    /* The first step takes the lock, and the whole query then sees one state of the database. */
    int code = tw_sqlite.step(query);
    while (code == TW_SQLITE_ROW) {
        for (rows->size = 0; code == TW_SQLITE_ROW && rows->size < BATCH_BYTES; code = tw_sqlite.step(query)) {
            for (uint32_t column = 0; column < column_count; column++) {
                TW_TRY(add_cell(rows, query, (int)column));
            }
        }
        TW_TRY(tw_sql_replica_see(replica, (tw_bytes){rows->data, rows->size}, column_count, lead));
    }
    return tw_sqlite_check(database, code, &lead->error);
}

tw_status tw_sqlite_scan(tw_sql_replica *replica, tw_sqlite_database *database, sqlite3_stmt *query,
                         uint32_t column_count, tw_worker *lead) {
    tw_buffer rows = tw_buffer_make(lead->scratch.memory);
    tw_status status = scan_rows(replica, database, query, column_count, &rows, lead);
    tw_sqlite.reset(query);
    tw_buffer_free(&rows);
    TW_TRY(status);
    return tw_sql_replica_end_scan(replica, lead);
}
