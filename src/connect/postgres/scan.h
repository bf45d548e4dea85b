/* scan.h: all rows of a table, by COPY. */
#ifndef TW_CONNECT_POSTGRES_SCAN_H
#define TW_CONNECT_POSTGRES_SCAN_H

#include "connect/postgres/input.h"

/* Has the server spell values as text.h expects, and let a long scan finish: within the transaction at hand or, on a
 * replication connection, for good. */
TW_MUST_CHECK tw_status tw_pg_prepare_reading(tw_pg_connection *connection, tw_error *err);

TW_MUST_CHECK tw_status tw_pg_begin_scan(tw_pg_connection *connection, const tw_pg_input *input,
                                         const tw_pg_table *table, tw_error *err);
/* Appends up to `most` rows, in the form of sql/rows.h, and fewer if they are large. Gives TW_CLOSED after the last. */
TW_MUST_CHECK tw_status tw_pg_scan_rows(tw_pg_connection *connection, uint32_t cell_count, uint32_t most,
                                        tw_buffer *rows, tw_error *err);

#endif
