/* kept_table.h: all rows of a sink's table, for a sink that wants snapshots. */
#ifndef TW_RUNTIME_KEPT_TABLE_H
#define TW_RUNTIME_KEPT_TABLE_H

#include "ops/op.h"

typedef struct tw_kept_table tw_kept_table;

/* For the init() of a sink's operator. `*out` needs freeing even if this fails. */
TW_MUST_CHECK tw_status tw_kept_table_create(tw_op *op, tw_kept_table **out);
/* `table` may be NULL. */
void tw_kept_table_free(tw_kept_table *table);

/* Safe in several workers at once. */
TW_MUST_CHECK tw_status tw_kept_table_add(tw_kept_table *table, const tw_chunk *chunk, tw_worker *worker);
/* Ends a commit. */
TW_MUST_CHECK tw_status tw_kept_table_tidy(tw_kept_table *table, tw_worker *lead);
/* Hands on every row, on the lead, in the value order of the sink's `sort_by` and then of all columns. */
TW_MUST_CHECK tw_status tw_kept_table_replay(tw_kept_table *table, tw_receiver to, tw_worker *lead);

#endif
