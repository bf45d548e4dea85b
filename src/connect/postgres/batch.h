/* batch.h: a transaction's changes, in the form of a binary COPY, and the statements that apply them.
 *
 * They are kept until the transaction has been committed, so that it can be made again. */
#ifndef TW_CONNECT_POSTGRES_BATCH_H
#define TW_CONNECT_POSTGRES_BATCH_H

#include "column/chunk.h"
#include "connect/postgres/connection.h"
#include "connect/postgres/types.h"
#include "connect/sql/output.h"

typedef struct {
    const tw_sql_table *table;
    const tw_pg_type *types; /* Of the table's columns on the server. */
    tw_buffer bytes;
    tw_buffer steps; /* Each is a run of rows for one statement. */
} tw_pg_batch;

static inline bool tw_pg_batch_is_empty(const tw_pg_batch *batch) { return batch->steps.size == 0; }
void tw_pg_batch_clear(tw_pg_batch *batch);
void tw_pg_batch_free(tw_pg_batch *batch);

/* Adds the listed rows, which have one sign. */
TW_MUST_CHECK tw_status tw_pg_batch_add(tw_pg_batch *batch, const tw_chunk *chunk, const tw_row *rows, uint32_t count,
                                        uint64_t time, tw_worker *lead);
/* Within a transaction. With `may_skip_staging`, many rows for a snapshot that is empty are copied straight into it,
 * which fails if another writer has just added one of their keys. */
TW_MUST_CHECK tw_status tw_pg_batch_apply(const tw_pg_batch *batch, tw_pg_connection *connection, bool may_skip_staging,
                                          tw_error *err);

#endif
