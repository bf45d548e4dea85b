/* slot.h: replication slots, each known by the random number in its name. These need a replication connection.
 *
 * A slot starts as a temporary one, which the server drops with the connection. It is made lasting only when the
 * journal holds its number, so no crash leaves a slot that nothing knows of. */
#ifndef TW_CONNECT_POSTGRES_SLOT_H
#define TW_CONNECT_POSTGRES_SLOT_H

#include <inttypes.h>

#include "connect/postgres/connection.h"

#define TW_PG_SLOT_FORMAT "thalweg_%016" PRIx64

/* Never 0. */
TW_MUST_CHECK tw_status tw_pg_draw_slot(uint64_t *slot, tw_error *err);
/* Makes a temporary slot, and begins a transaction that sees exactly what committed before `*lsn`, where the slot
 * starts. That waits for the transactions that are writing. */
TW_MUST_CHECK tw_status tw_pg_create_slot(tw_pg_connection *connection, uint64_t slot, uint64_t *lsn, tw_error *err);
/* Puts a lasting slot in the place of a temporary one. */
TW_MUST_CHECK tw_status tw_pg_keep_slot(tw_pg_connection *connection, uint64_t temporary, uint64_t lasting,
                                        tw_error *err);
/* It need not exist. */
TW_MUST_CHECK tw_status tw_pg_drop_slot(tw_pg_connection *connection, uint64_t slot, tw_error *err);
/* Finds out whether the slot exists, and still has every transaction from `lsn` on. */
TW_MUST_CHECK tw_status tw_pg_check_slot(tw_pg_connection *connection, uint64_t slot, uint64_t lsn, bool *is_usable,
                                         tw_error *err);

/* Begins the stream of the transactions that committed from `lsn` on. */
TW_MUST_CHECK tw_status tw_pg_start_slot(tw_pg_connection *connection, uint64_t slot, uint64_t lsn,
                                         const char *publication_name, tw_error *err);
/* Within the stream: tells the server what has come, and lets it forget what is before `safe_lsn`, unless that is 0. */
TW_MUST_CHECK tw_status tw_pg_report_to_slot(tw_pg_connection *connection, uint64_t received_lsn, uint64_t safe_lsn,
                                             bool wants_reply, tw_error *err);

#endif
