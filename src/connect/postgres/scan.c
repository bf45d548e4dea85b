#include "connect/postgres/scan.h"

#include "base/os_thread.h"
#include "connect/postgres/text.h"
#include "connect/sql/statements.h"

enum { BATCH_BYTES = 1 << 20 };

tw_status tw_pg_prepare_reading(tw_pg_connection *connection, tw_error *err) {
    /* With the last two, a second scan of the same rows gives them in the same order. */
    TW_TRY(tw_buffer_print(&connection->sql,
                           "SELECT set_config(name, value, %s) FROM (VALUES " TW_PG_SPELLING ","
                           " ('statement_timeout', '0'), ('idle_in_transaction_session_timeout', '0'),"
                           " ('synchronize_seqscans', 'off'), ('max_parallel_workers_per_gather', '0'))"
                           " AS settings (name, value)",
                           connection->is_replication ? "false" : "true"));
    return tw_pg_run(connection, err);
}

tw_status tw_pg_begin_scan(tw_pg_connection *connection, const tw_pg_input *input, const tw_pg_table *table,
                           tw_error *err) {
    for (uint32_t index = 0; index < input->field_count; index++) {
        TW_TRY(tw_sql_add_name(&connection->sql, index ? ", " : "COPY (SELECT ", input->fields[index].name));
    }
    /* The changes of tables that inherit from it are their own. */
    TW_TRY(tw_buffer_print(&connection->sql, " FROM %s%s) TO STDOUT",
                           input->publication_name && table->kind == 'r' ? "ONLY " : "", input->place.quoted_name));
    return tw_pg_run(connection, err);
}

static char unescaped(char letter) {
    static const char letters[] = "bfnrtv";
    const char *found = strchr(letters, letter);
    return found && letter ? "\b\f\n\r\t\v"[found - letters] : letter;
}

/* A tab or the line's end follows each cell. Within one, those are escaped. */
static tw_status add_row(tw_bytes line, uint32_t cell_count, tw_buffer *rows, tw_error *err) {
    TW_TRY(tw_buffer_reserve(rows, line.size + ((size_t)cell_count * TW_SQL_CELL_HEADER_BYTES)));
    const char *at = line.data;
    const char *last = line.data + line.size - 1;
    char *out = rows->data + rows->size;
    uint32_t cell = 0;
    for (; cell < cell_count && at <= last; cell++, at++) {
        if (last - at >= 2 && at[0] == '\\' && at[1] == 'N') {
            *out++ = TW_NONE;
            at += 2;
            continue;
        }
        char *header = out;
        for (out += TW_SQL_CELL_HEADER_BYTES; at < last && *at != '\t'; at++) {
            *out++ = *at == '\\' && at + 1 < last ? unescaped(*++at) : *at;
        }
        tw_sql_put_cell_header(header, TW_STR, (uint32_t)(out - header - TW_SQL_CELL_HEADER_BYTES));
    }
    rows->size = out - rows->data;
    return cell == cell_count && at > last ? TW_OK : tw_fail(err, TW_BAD_INPUT, "the server sent a malformed row");
}

tw_status tw_pg_scan_rows(tw_pg_connection *connection, uint32_t cell_count, uint32_t most, tw_buffer *rows,
                          tw_error *err) {
    size_t full_size = rows->size + BATCH_BYTES;
    for (uint32_t count = 0; count < most && rows->size < full_size;) {
        tw_bytes line;
        tw_status status = tw_pg_take(connection, &line, err);
        if (status == TW_WOULD_BLOCK) {
            TW_TRY(tw_pg_await_input(connection, TW_NEVER, err));
            continue;
        }
        TW_TRY(status);
        TW_TRY(add_row(line, cell_count, rows, err));
        count++;
    }
    return TW_OK;
}
