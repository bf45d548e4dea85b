#include "connect/postgres/slot.h"

#include <stdlib.h>

#include "base/os_durable.h"
#include "base/os_thread.h"
#include "connect/postgres/binary.h"

#define LSN_FORMAT "%" PRIX32 "/%" PRIX32
#define LSN_OF(lsn) (uint32_t)((lsn) >> 32), (uint32_t)(lsn)

tw_status tw_pg_draw_slot(uint64_t *slot, tw_error *err) {
    TW_TRY(tw_random_bytes(slot, sizeof *slot) ? TW_OK : tw_fail_errno(err, "cannot get random bytes"));
    *slot |= 1;
    return TW_OK;
}

tw_status tw_pg_create_slot(tw_pg_connection *connection, uint64_t slot, uint64_t *lsn, tw_error *err) {
    TW_TRY(tw_pg_run_text(connection, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ", err));
    TW_TRY(tw_buffer_print(&connection->sql,
                           "CREATE_REPLICATION_SLOT " TW_PG_SLOT_FORMAT " TEMPORARY LOGICAL pgoutput USE_SNAPSHOT",
                           slot));
    TW_TRY(tw_pg_run(connection, err));
    char *slash = NULL;
    *lsn = strtoull(tw_pg_text_at(connection, 0, 1), &slash, 16) << 32;
    *lsn |= strtoull(slash + (*slash == '/'), NULL, 16);
    return TW_OK;
}

tw_status tw_pg_keep_slot(tw_pg_connection *connection, uint64_t temporary, uint64_t lasting, tw_error *err) {
    TW_TRY(tw_buffer_print(&connection->sql,
                           "SELECT pg_copy_logical_replication_slot('" TW_PG_SLOT_FORMAT "', '" TW_PG_SLOT_FORMAT
                           "', false); ",
                           temporary, lasting));
    return tw_pg_drop_slot(connection, temporary, err);
}

tw_status tw_pg_drop_slot(tw_pg_connection *connection, uint64_t slot, tw_error *err) {
    TW_TRY(tw_buffer_print(&connection->sql,
                           "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"
                           " WHERE slot_name = '" TW_PG_SLOT_FORMAT "'",
                           slot));
    return tw_pg_run(connection, err);
}

tw_status tw_pg_check_slot(tw_pg_connection *connection, uint64_t slot, uint64_t lsn, bool *is_usable, tw_error *err) {
    /* From a slot that is further on, the server would silently start there. One whose log ends earlier has been
     * restored. */
    TW_TRY(tw_buffer_print(&connection->sql,
                           "SELECT FROM pg_replication_slots WHERE slot_name = '" TW_PG_SLOT_FORMAT "'"
                           " AND database = current_database() AND wal_status <> 'lost'"
                           " AND '" LSN_FORMAT "' BETWEEN confirmed_flush_lsn AND"
                           " CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END",
                           slot, LSN_OF(lsn)));
    TW_TRY(tw_pg_run(connection, err));
    *is_usable = tw_pg_row_count(connection) > 0;
    return TW_OK;
}

tw_status tw_pg_start_slot(tw_pg_connection *connection, uint64_t slot, uint64_t lsn, const char *publication_name,
                           tw_error *err) {
    TW_TRY(tw_buffer_print(&connection->sql,
                           "START_REPLICATION SLOT " TW_PG_SLOT_FORMAT " LOGICAL " LSN_FORMAT
                           " (proto_version '1', publication_names '\"",
                           slot, LSN_OF(lsn)));
    /* It is a name in quotes, within a string that has no escapes. */
    for (const char *at = publication_name; *at; at++) {
        TW_TRY(tw_buffer_append(&connection->sql, (char[]){*at, *at}, *at == '\'' || *at == '"' ? 2 : 1));
    }
    return tw_pg_run_text(connection, "\"')", err);
}

tw_status tw_pg_report_to_slot(tw_pg_connection *connection, uint64_t received_lsn, uint64_t safe_lsn, bool wants_reply,
                               tw_error *err) {
    /* What is written, flushed and applied, and our clock. */
    uint64_t numbers[] = {received_lsn, safe_lsn, safe_lsn, (tw_wall_ms() * 1000) - TW_PG_EPOCH_MICROSECONDS};
    char message[1 + sizeof numbers + 1] = {'r'};
    for (size_t index = 0; index < TW_COUNT_OF(numbers); index++) {
        tw_pg_put_number(message + 1 + (8 * index), numbers[index], 8);
    }
    message[sizeof message - 1] = (char)wants_reply;
    return tw_pg_put(connection, (tw_bytes){message, sizeof message}, err);
}
